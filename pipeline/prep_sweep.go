package pipeline

import (
	"time"

	"github.com/paddock/paddock/internal/znode/tree"
	"github.com/paddock/paddock/internal/znode/txn"
)

// sweep deletes the containers and TTL nodes that have had their time.
type sweep struct {
	nextAt     time.Time
	candidates []tree.Ref
	credit     float64 // deletions that the rate allows now
	creditedAt time.Time
}

func (p *prep) stepSweep() {
	const checksPerBeat = 4096
	s, r := &p.sweep, p.r
	if len(s.candidates) == 0 {
		if r.now.Before(s.nextAt) {
			return
		}
		s.candidates, s.nextAt = r.state.Expirable(), r.now.Add(r.opts.SweepInterval)
	}
	elapsed := r.now.Sub(s.creditedAt)
	if elapsed < r.Beat() {
		return
	}
	perMinute := float64(r.opts.SweepPerMinute)
	s.credit, s.creditedAt = min(s.credit+perMinute*elapsed.Minutes(), max(1, perMinute/60)), r.now
	for range min(checksPerBeat, len(s.candidates)) {
		if s.credit < 1 || p.budget <= 0 {
			return
		}
		path := r.state.ExpirablePath(s.candidates[0])
		s.candidates, p.budget = s.candidates[1:], p.budget-len(path)
		if n := p.pending.get(path); p.hadItsTime(&n) {
			s.credit--
			p.begin(txn.Write)
			p.remove(path, &n)
			p.emit()
		}
	}
}

func (p *prep) hadItsTime(n *node) bool {
	idle, unusedLife := p.r.now.UnixMilli()-n.mtime, p.r.opts.UnusedContainerLife.Milliseconds()
	switch {
	case !n.exists || n.children > 0:
		return false
	case n.lifetime == txn.TTL:
		return idle > n.owner
	}
	return n.lifetime == txn.Container && (n.counter > 0 || unusedLife > 0 && idle > unusedLife)
}
