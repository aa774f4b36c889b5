package shell

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/paddock/paddock/internal/health"
	"github.com/paddock/paddock/internal/znode/txn"
)

// Status is the result of Session.Status.
type Status struct {
	Health  health.State   `json:"health"`
	Reason  string         `json:"reason"`
	Next    string         `json:"next,omitempty"`
	Level   *int64         `json:"level,omitempty"` // the ensemble's feature level
	Servers []ServerStatus `json:"servers"`
}

// ServerStatus is one line of a Status.
type ServerStatus struct {
	ID          *uint64 `json:"id,omitempty"`
	Address     string  `json:"address,omitempty"`
	Role        string  `json:"role,omitempty"`
	Zxid        string  `json:"zxid,omitempty"`
	Lag         *int64  `json:"lag,omitempty"`
	Nodes       *int64  `json:"nodes,omitempty"`
	Connections *int64  `json:"connections,omitempty"`
	Version     string  `json:"version,omitempty"`
	KnownLevel  *int64  `json:"knownLevel,omitempty"` // the highest feature level of its build
	Health      string  `json:"health"`               // ok, unknown, or a health.Cause
	Detail      string  `json:"detail,omitempty"`
	// Verdict is the server's own, or its leader's if it could not be asked. ZooKeeper and the first release give none.
	Verdict *health.Verdict `json:"verdict,omitempty"`
}

// Status prints each server's state and the ensemble's verdict. It fails with ExitDegraded
// or ExitDown unless that is healthy. A member is not if it is over maxLag transactions behind.
func (s *Session) Status(ctx context.Context, maxLag int64) error {
	v, err := s.survey(ctx)
	if err != nil {
		return err
	}
	p, err := s.prober()
	if err != nil {
		return err
	}
	p.askVerdicts(ctx, v.servers, maxLag)
	p.askLevels(ctx, v.servers)
	status, code := v.assess(maxLag)
	if s.JSON {
		err = WriteJSON(s.Out, status)
	} else {
		err = s.printStatus(status)
	}
	if err == nil && code != 0 {
		err = &ExitError{Code: code}
	}
	return err
}

func (v survey) assess(maxLag int64) (status Status, exitCode int) {
	informed := v.bestInformed()
	for _, s := range v.servers {
		status.Servers = append(status.Servers, v.line(s, informed, maxLag))
	}
	// The servers cannot see all that goes wrong between them and a client.
	verdict := v.judgeFromOutside(status.Servers)
	if informed != nil && v.splitReason() == "" && informed.Ensemble.State.Severity() >= verdict.State.Severity() {
		verdict = informed.Ensemble
	}
	status.Health = verdict.State
	status.Reason = verdict.Reason
	status.Next = verdict.Next
	status.Level = v.level()
	return status, [...]int{0, ExitDegraded, ExitDown}[verdict.State.Severity()]
}

func (v survey) line(s serverView, informed *health.Report, maxLag int64) ServerStatus {
	line := ServerStatus{Address: s.address, Role: s.mode, Version: s.version, KnownLevel: s.known, Health: healthOK}
	if s.member != nil {
		line.ID = &s.member.ID
	}
	if s.mode != "" {
		line.Zxid = txn.Hex(s.zxid)
		line.Nodes = &s.nodes
		line.Connections = &s.connections
	}
	if leader, hasLeader := v.leader(); hasLeader && s.inQuorum() {
		line.Lag = new(lag(leader.zxid, s.zxid))
	}
	switch {
	case s.address == "":
		line.Health, line.Detail = "unknown", "its client port is not known: add it to --server"
		line.takeFromRoster(informed)
	case s.err != nil:
		line.Health, line.Detail = string(health.Unreachable), s.err.Error()
	case s.verdicts != nil:
		line.take(&s.verdicts.Facts.Self, s.verdicts.Server)
		if !s.verdicts.Facts.Alone {
			line.ID = &s.verdicts.Facts.Self.ID
		}
	case !s.inQuorum():
		line.Health = string(health.NoQuorum)
	case line.Lag != nil && *line.Lag > maxLag:
		line.Health = string(health.Lagging)
	}
	return line
}

// lag is the least number of transactions by which a follower is behind. Unlike
// txn.Distance it leaves out an epoch's first zxid, which in ZooKeeper is no transaction.
func lag(leader, follower int64) int64 {
	return max(leader-max(follower, txn.FirstZxid(txn.Epoch(leader))), 0)
}

func (s *Session) printStatus(status Status) error {
	number := func(n *int64) string {
		if n == nil {
			return "-"
		}
		return strconv.FormatInt(*n, 10)
	}
	table := tabwriter.NewWriter(s.Out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ID\tADDRESS\tROLE\tZXID\tLAG\tNODES\tCLIENTS\tVERSION\tLEVEL\tHEALTH")
	for _, line := range status.Servers {
		id := "-"
		if line.ID != nil {
			id = strconv.FormatUint(*line.ID, 10)
		}
		address := Escape(cmp.Or(line.Address, "-"))
		role := Escape(cmp.Or(line.Role, "-"))
		zxid := cmp.Or(line.Zxid, "-")
		version := Escape(cmp.Or(line.Version, "-"))
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t", id, address, role, zxid)
		fmt.Fprintf(table, "%s\t%s\t%s\t", number(line.Lag), number(line.Nodes), number(line.Connections))
		fmt.Fprintf(table, "%s\t%s\t%s\n", version, number(line.KnownLevel), Escape(line.summary()))
	}
	fmt.Fprintln(table)
	if status.Level != nil {
		fmt.Fprintf(table, "feature level %d\n", *status.Level)
	}
	for _, line := range status.Servers {
		if v := line.Verdict; v != nil && v.State != health.Healthy && !strings.Contains(status.Reason, v.Reason) {
			fmt.Fprintln(table, Escape(v.Reason))
		}
	}
	fmt.Fprintf(table, "%s: %s\n", Escape(string(status.Health)), Escape(status.Reason))
	if status.Next != "" {
		fmt.Fprintf(table, "next: %s\n", Escape(status.Next))
	}
	return table.Flush()
}

func (line *ServerStatus) summary() string {
	switch {
	case line.Verdict != nil:
		return line.Verdict.Brief()
	case line.Detail != "":
		return line.Health + " (" + line.Detail + ")"
	}
	return line.Health
}
