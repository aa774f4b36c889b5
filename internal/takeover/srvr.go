package takeover

import (
	"errors"
	"io"
	"net"
	"strconv"
	"strings"
	"time"
)

// askZxid asks the ZooKeeper on a plain client port for the last zxid that it has applied and should log.
func askZxid(address string) (int64, error) {
	const timeout, maxAnswerBytes = 2 * time.Second, 4 << 10
	conn, err := net.DialTimeout("tcp", address, timeout)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	if err := conn.SetDeadline(time.Now().Add(timeout)); err != nil {
		return 0, err
	}
	if _, err := io.WriteString(conn, "srvr"); err != nil { // the one word that is always allowed
		return 0, err
	}
	answer, err := io.ReadAll(io.LimitReader(conn, maxAnswerBytes))
	_, rest, found := strings.Cut(string(answer), "\nZxid: 0x")
	if !found {
		return 0, errors.Join(errors.New("it does not say that it is serving"), err)
	}
	if strings.Contains(rest, "\nMode: observer") {
		return 0, nil // an observer need not log, and has no vote that its files could spoil
	}
	digits, _, _ := strings.Cut(rest, "\n")
	return strconv.ParseInt(strings.TrimSpace(digits), 16, 64)
}
