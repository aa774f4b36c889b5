package shell

import (
	"context"
	"fmt"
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
	isLive := IsTerminal(s.Out) && !s.JSON && o.Count != 1
	if !isLive && !o.HasCount {
		o.Count = 1
	}
	poller, err := s.newTopPoller(ctx, admin, o.Interval)
	if err != nil {
		return err
	}
	defer poller.close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel() // ends the stragglers' requests, for which close waits
	for printed := 0; ; {
		report, err := poller.poll(ctx, o.Rows)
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
