package pipeline

import (
	"slices"
	"time"

	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/ensemble/zab"
)

// EnsembleView is the replica's place in its ensemble, at most a beat old.
type EnsembleView struct {
	// Mode is "standalone", "leader", "follower", "observer" or "read-only", or
	// empty while the server is not serving; Obstacle then says why.
	Mode     string
	Obstacle string
	Since    time.Time // when Mode last changed
	// Outdated is closed when a newer view replaces this one.
	Outdated chan struct{}

	Leader    uint64
	HasLeader bool
	Members   member.Set
	Followers []zab.Progress
	Counters  zab.Counters

	Last, Durable, Commit int64
	ShortOfSpace          bool
	PendingSyncs          int
	ForwardedBytes        int
}

// publish lets other goroutines see the Core's state.
func (r *Replica) publish() {
	log, old := r.node.Log(), r.view.Load()
	v := &EnsembleView{
		Members: r.node.Members(), Followers: r.node.Followers(), Counters: r.node.Counters, Since: r.now, Outdated: make(chan struct{}),
		Last: log.Last(), Durable: log.Durable(), Commit: log.Commit(), ShortOfSpace: r.shortOfSpace, PendingSyncs: len(r.syncWaiters),
	}
	v.Leader, v.HasLeader = r.node.Leader()
	for _, q := range r.remote {
		v.ForwardedBytes += q.bytes
	}
	switch {
	case r.mode == readOnly:
		v.Mode = "read-only"
	case r.term == 0:
		v.Obstacle = r.node.Obstacle()
	case v.Members.Standalone():
		v.Mode = "standalone"
	case r.prep != nil:
		v.Mode = "leader"
	case v.Members.IsVoter(r.opts.Zab.ID):
		v.Mode = "follower"
	default:
		v.Mode = "observer"
	}
	if old != nil && old.Mode == v.Mode {
		v.Since = old.Since
	}
	r.ensemble.Store(log.Ensemble())
	if r.view.Store(v); old != nil {
		close(old.Outdated)
	}
	if old == nil || !slices.Equal(old.Members.Members, v.Members.Members) {
		r.opts.Network.SetMembers(v.Members.Members)
	}
}

// View returns the replica's place in its ensemble. Unlike Status it costs nothing.
func (r *Replica) View() *EnsembleView { return r.view.Load() }

// Ensemble returns the ensemble's id, or 0 while it is unknown.
func (r *Replica) Ensemble() uint64 { return r.ensemble.Load() }
