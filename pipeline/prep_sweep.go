package pipeline

import (
	"time"

	"github.com/paddock/paddock/internal/znode/tree"
	"github.com/paddock/paddock/internal/znode/txn"
)

// sweep deletes the containers and TTL nodes whose time is up.
type sweep struct {
	nextAt     time.Time
	running    bool
	after      tree.Ref // the last node that it has looked at
	credit     float64  // deletions that the rate allows now
	creditedAt time.Time
}

func (p *prep) stepSweep() {
	s := &p.sweep
	if !s.running && !p.now.Before(s.nextAt) {
		s.running = true
		s.after = 0
		s.nextAt = p.now.Add(p.opts.SweepInterval)
	}
	elapsed := p.now.Sub(s.creditedAt)
	if !s.running || elapsed < p.opts.beat() {
		return
	}
	perMinute := float64(p.opts.SweepPerMinute)
	s.credit = min(s.credit+perMinute*elapsed.Minutes(), max(1, perMinute/60))
	s.creditedAt = p.now
	s.running = !p.sweepSome()
}

func (p *prep) sweepSome() (done bool) {
	const checksPerBeat = 4096
	s := &p.sweep
	checks := 0
	for node := range p.state.ExpirableAfter(s.after) {
		if checks == checksPerBeat || s.credit < 1 || p.room <= 0 {
			return false
		}
		checks++
		s.after = node
		path := p.state.Tree.AppendPath(nil, node)
		p.room -= len(path) / 4
		p.begin(txn.Write)
		if p.planner.RemoveExpired(path) {
			s.credit--
			p.emit()
		}
	}
	return true
}
