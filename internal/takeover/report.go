package takeover

import (
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/paddock/paddock/internal/ensemble/member"
)

type role string

const (
	standalone role = "a standalone server"
	voter      role = "a voter of an ensemble"
	observer   role = "an observer"
)

// report is what a serving ZooKeeper says of itself. Anyone who holds its port can
// say that, so a report may stop a take-over, and decides nothing else.
type report struct {
	zxid   int64 // the last that it has applied and should log
	role   role
	voters []uint64 // nil if it does not list them
}

// askForReport asks the ZooKeeper on a plain client port.
func askForReport(address string) (report, error) {
	status, askErr := ask(address, "srvr") // the one word that is always allowed
	r, err := parseStatus(status)
	if err != nil {
		return report{}, errors.Join(err, askErr)
	}
	if settings, err := ask(address, "conf"); err == nil {
		r.voters = votersIn(settings)
	}
	return r, nil
}

func parseStatus(status string) (r report, err error) {
	switch field(status, "Mode") {
	case "standalone":
		r.role = standalone
	case "leader", "follower":
		r.role = voter
	case "observer":
		r.role = observer
	default:
		return report{}, errors.New("it does not say that it is serving")
	}
	// An observer need not log, and has no vote that its files could spoil.
	if r.role != observer {
		r.zxid, err = strconv.ParseInt(field(status, "Zxid"), 0, 64)
	}
	return r, err
}

func ask(address, word string) (string, error) {
	const timeout, maxAnswerBytes = 2 * time.Second, 256 << 10
	conn, err := net.DialTimeout("tcp", address, timeout)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	if err := conn.SetDeadline(time.Now().Add(timeout)); err != nil {
		return "", err
	}
	if _, err := io.WriteString(conn, word); err != nil {
		return "", err
	}
	answer, err := io.ReadAll(io.LimitReader(conn, maxAnswerBytes))
	return string(answer), err
}

func field(status, name string) string {
	_, rest, _ := strings.Cut(status, "\n"+name+": ")
	value, _, _ := strings.Cut(rest, "\n")
	return strings.TrimSpace(value)
}

func votersIn(settings string) (voters []uint64) {
	for line := range strings.Lines(settings) {
		if !strings.HasPrefix(line, "server.") {
			continue
		}
		m, err := member.ParseLine(line)
		if err != nil {
			return nil
		}
		if !m.Observer {
			voters = append(voters, m.ID)
		}
	}
	slices.Sort(voters)
	return voters
}

// checkSameQuorums fails if the server with that id would count other quorums than ZooKeeper does.
// Both could then commit writes at once.
func (r report) checkSameQuorums(id uint64, listed member.Set) error {
	const remedy = "take over with the server.N lines that ZooKeeper is running on, and change the members afterwards"
	own := observer
	switch {
	case listed.Standalone():
		own = standalone
	case listed.IsVoter(id):
		own = voter
	}
	if r.role != own {
		return fmt.Errorf("ZooKeeper is %s, but this configuration is for %s: %s", r.role, own, remedy)
	}
	if r.voters != nil && !slices.Equal(r.voters, listed.Voters()) {
		const format = "ZooKeeper has the voters %v, but this configuration has %v: %s"
		return fmt.Errorf(format, r.voters, listed.Voters(), remedy)
	}
	return nil
}
