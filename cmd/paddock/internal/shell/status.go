package shell

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"text/tabwriter"

	"github.com/paddock/paddock/internal/znode/txn"
)

// Status is the result of Session.Status.
type Status struct {
	Health  string         `json:"health"` // healthy, degraded or down
	Reason  string         `json:"reason"`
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
	Health      string  `json:"health"`               // ok, lagging, no quorum, unreachable or unknown
	Detail      string  `json:"detail,omitempty"`
}

// Status prints each server's state. It fails with ExitDegraded or ExitDown
// unless all serve and none is more than maxLag transactions behind.
func (s *Session) Status(ctx context.Context, maxLag int64) error {
	v, err := s.survey(ctx)
	if err != nil {
		return err
	}
	p, err := s.prober()
	if err != nil {
		return err
	}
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
	leader, hasLeader := v.leader()
	serving, healthy := 0, 0
	for _, s := range v.servers {
		line := ServerStatus{Address: s.address, Role: s.mode, Health: "ok"}
		line.Version = s.version
		line.KnownLevel = s.known
		if s.member != nil {
			line.ID = &s.member.ID
		}
		if s.mode != "" {
			line.Zxid = txn.Hex(s.zxid)
			line.Nodes = &s.nodes
			line.Connections = &s.connections
		}
		if s.inQuorum() {
			serving++
			if hasLeader {
				line.Lag = new(lag(leader.zxid, s.zxid))
			}
		}
		switch {
		case s.address == "":
			line.Health, line.Detail = "unknown", "its client port is not known: add it to --server"
		case s.err != nil:
			line.Health, line.Detail = "unreachable", s.err.Error()
		case !s.inQuorum():
			line.Health = "no quorum"
		case hasLeader && *line.Lag > maxLag:
			line.Health = "lagging"
		default:
			healthy++
		}
		status.Servers = append(status.Servers, line)
	}
	status.Level = v.level()
	status.Health, exitCode = "degraded", ExitDegraded
	status.Reason = fmt.Sprintf("%d of %d servers are well", healthy, len(v.servers))
	switch {
	case serving == 0:
		status.Health, exitCode = "down", ExitDown
		status.Reason = "no server that was asked has a quorum"
	case v.split() != "":
		status.Reason = v.split()
	case ExitCode(v.membershipErr) == ExitUnreachable:
		status.Health, exitCode = "down", ExitDown
		status.Reason = "no session could be opened: " + v.membershipErr.Error()
	case v.membershipErr != nil:
		status.Reason = "the membership could not be read: " + v.membershipErr.Error()
	case healthy < len(v.servers):
	case !hasLeader && v.servers[0].mode != "standalone":
		status.Reason = "no leader was seen"
	default:
		status.Health, exitCode = "healthy", 0
	}
	return status, exitCode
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
		if line.Detail != "" {
			line.Health += " (" + line.Detail + ")"
		}
		address := Escape(cmp.Or(line.Address, "-"))
		role := Escape(cmp.Or(line.Role, "-"))
		zxid := cmp.Or(line.Zxid, "-")
		version := Escape(cmp.Or(line.Version, "-"))
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t", id, address, role, zxid)
		fmt.Fprintf(table, "%s\t%s\t%s\t", number(line.Lag), number(line.Nodes), number(line.Connections))
		fmt.Fprintf(table, "%s\t%s\t%s\n", version, number(line.KnownLevel), Escape(line.Health))
	}
	fmt.Fprintln(table)
	if status.Level != nil {
		fmt.Fprintf(table, "feature level %d\n", *status.Level)
	}
	fmt.Fprintf(table, "%s: %s\n", status.Health, Escape(status.Reason))
	return table.Flush()
}
