package shell

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/paddock/paddock/internal/health"
)

// healthOK is the Health of a ServerStatus that has nothing wrong.
const healthOK = "ok"

// askVerdicts asks each server that has answered and may be Paddock.
func (p *prober) askVerdicts(ctx context.Context, servers []serverView, maxLag int64) {
	var group sync.WaitGroup
	for i := range servers {
		s := &servers[i]
		if s.address == "" || s.err != nil || strings.HasPrefix(s.version, zooKeeperPrefix) {
			continue
		}
		group.Go(func() {
			text, _, _ := p.ask(ctx, s.address, "well") // a server that does not know the word gives nothing
			s.verdicts = parseVerdicts(text, maxLag)
		})
	}
	group.Wait()
}

// parseVerdicts returns nil for anything but a whole report.
func parseVerdicts(text string, maxLag int64) *health.Report {
	var r health.Report
	if json.Unmarshal([]byte(text), &r) != nil || r.Server.State == "" || len(r.Members) != len(r.Facts.Members) {
		return nil
	}
	if maxLag != health.MaxLag {
		r = health.Judge(r.Facts, maxLag)
	}
	return &r
}

// bestInformed returns the report of the leader, or else of the server that knows the best of the ensemble.
func (v survey) bestInformed() (best *health.Report) {
	for _, s := range v.servers {
		switch r := s.verdicts; {
		case r == nil:
		case s.mode == "leader":
			return r
		case best == nil || r.Ensemble.State.Severity() < best.Ensemble.State.Severity():
			best = r
		}
	}
	return best
}

func (line *ServerStatus) take(m *health.Member, verdict health.Verdict) {
	line.Verdict = &verdict
	line.Role = string(m.Role)
	line.Health = cmp.Or(string(verdict.Cause), healthOK)
	if line.Lag == nil && m.Lag != health.UnknownLag && m.Role != health.Standalone {
		line.Lag = &m.Lag
	}
}

// takeFromRoster fills in a member that could not be asked.
func (line *ServerStatus) takeFromRoster(informed *health.Report) {
	if informed == nil || line.ID == nil {
		return
	}
	members := informed.Facts.Members
	if i := slices.IndexFunc(members, func(m health.Member) bool { return m.ID == *line.ID }); i >= 0 {
		line.take(&members[i], informed.Members[i])
	}
}

// judgeFromOutside gives the verdict that follows from what this command could reach.
func (v survey) judgeFromOutside(lines []ServerStatus) health.Verdict {
	verdict := health.Verdict{State: health.Degraded}
	unwell := slices.DeleteFunc(slices.Clone(lines), func(line ServerStatus) bool { return line.Health == healthOK })
	verdict.Reason = fmt.Sprintf("%d of %d servers are well", len(lines)-len(unwell), len(lines))
	_, hasLeader := v.leader()
	switch {
	case !slices.ContainsFunc(v.servers, func(s serverView) bool { return s.inQuorum() }):
		verdict.State = health.Down
		verdict.Reason = "no server that was asked has a quorum"
		verdict.Next = "check --server, and start a majority of the voters"
	case v.splitReason() != "":
		verdict.Reason = v.splitReason()
		verdict.Next = "check --server, and the server.N lines of both"
	case ExitCode(v.membershipErr) == ExitUnreachable:
		verdict.State = health.Down
		verdict.Reason = "no session could be opened: " + v.membershipErr.Error()
		verdict.Next = "read the leader's log"
	case v.membershipErr != nil:
		verdict.Reason = "the membership could not be read: " + v.membershipErr.Error()
	case len(unwell) > 0:
		verdict.Next = unwell[0].nextStep()
	case !hasLeader && v.servers[0].mode != "standalone" && !slices.ContainsFunc(lines, leads):
		verdict.Reason = "no leader was seen"
	default:
		verdict.State = health.Healthy
	}
	return verdict
}

func leads(line ServerStatus) bool { return line.Role == string(health.Leader) }

func (line *ServerStatus) nextStep() string {
	switch {
	case line.Verdict != nil:
		return line.Verdict.Next
	case line.Address == "":
		return "name every member in --server"
	case line.Health == string(health.Unreachable):
		return "check that the server at " + line.Address + " runs, and the network to it"
	}
	return "read the log of the server at " + line.Address
}
