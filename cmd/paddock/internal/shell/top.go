package shell

import (
	"context"
	"fmt"
	"net/url"
	"strconv"
	"sync"
	"time"

	"github.com/paddock/paddock/internal/session/top"
)

const minTopInterval = 100 * time.Millisecond

// TopOptions are the flags of Top.
type TopOptions struct {
	Rows     int
	Count    int // reports after which to stop; 0 is never
	HasCount bool
	Interval time.Duration
}

// TopReport is the load of the servers that answered.
type TopReport struct {
	Time      string       `json:"time"`
	Servers   []string     `json:"servers"`
	Missing   []Unanswered `json:"missing"`
	SuperUser bool         `json:"superUser"`
	top.Report
}

// Top prints the busiest clients and paths. On a terminal it draws them anew until ctx ends, which is no failure.
func (s *Session) Top(ctx context.Context, o TopOptions, admin AdminPort) error {
	switch {
	case o.Rows < 1 || o.Rows > top.MaxRows:
		return Usagef("--rows must be from 1 to %d", top.MaxRows)
	case o.Count < 0:
		return Usagef("--count must not be negative")
	case o.Interval < minTopInterval:
		return Usagef("--interval must be at least %v", minTopInterval)
	}
	isLive := isTerminal(s.Out) && !s.JSON && o.Count != 1
	if !isLive && !o.HasCount {
		o.Count = 1
	}
	members, err := s.adminMembers(ctx, admin)
	if err != nil {
		return err
	}
	for printed := 0; ; {
		report, err := s.gatherTop(ctx, members, o.Rows)
		switch {
		case printed > 0 && ctx.Err() != nil:
			return nil
		case printed == 0 && err != nil: // later, the report itself says who is missing
			return err
		case s.JSON:
			err = WriteJSON(s.Out, report)
		case isLive:
			err = s.drawTop(&report, o.Rows)
		default:
			_, err = fmt.Fprintln(s.Out, report.text(o.Rows, false))
		}
		printed++
		if err != nil || printed == o.Count {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(o.Interval):
		}
	}
}

func (s *Session) gatherTop(ctx context.Context, members []*adminMember, rows int) (TopReport, error) {
	type answer struct {
		Server    string
		SuperUser bool
		Top       top.Report
	}
	// Opening a session is a write, so the super user is not made to wait for one.
	proof := sync.OnceValue(func() string { return s.sessionProof(ctx) })
	// A path may be among the first of the ensemble, and of no one member.
	query := url.Values{"rows": {strconv.Itoa(top.MaxRows)}}
	answers, missing, err := askAll[answer](members, func(m *adminMember) ([]byte, error) {
		return m.view(ctx, s, "top", query, proof)
	})
	result := TopReport{Time: timestamp(time.Now().UnixMilli()), Servers: []string{}, Missing: missing}
	result.SuperUser = len(answers) > 0
	var reports []top.Report
	for _, a := range answers {
		result.Servers = append(result.Servers, a.Server)
		result.SuperUser = result.SuperUser && a.SuperUser
		reports = append(reports, a.Top)
	}
	result.Report = top.Merge(reports, rows)
	return result, err
}
