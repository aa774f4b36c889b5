package pipeline

import (
	"slices"
	"time"

	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/ensemble/zab"
	"github.com/paddock/paddock/internal/health"
)

// EnsembleView is the replica's place in its ensemble, at most a beat old.
type EnsembleView struct {
	// Mode is "standalone", "leader", "follower", "observer" or "read-only", or
	// empty while the server is not serving; Obstacle then says why.
	Mode     string
	Obstacle string
	Claimed  bool      // the obstacle is another ensemble that counts this server as a member
	Since    time.Time // when Mode last changed
	// Outdated is closed when a newer view replaces this one.
	Outdated chan struct{}

	Leader    uint64
	HasLeader bool
	Members   member.Set
	Followers []zab.Progress
	Counters  zab.Counters

	Last, Durable, Commit int64
	Memory                MemoryFigures
	ForwardedBytes        int

	contacts []member.Member // as last given to the network
	facts    health.Facts
	at       time.Time
}

// publish lets other goroutines see the Core's state.
func (c *core) publish() {
	log := c.node.Log()
	v := &EnsembleView{
		Mode:           c.mode(),
		Members:        c.node.Members(),
		Followers:      c.node.Followers(),
		Counters:       c.node.Counters,
		Last:           log.Last(),
		Durable:        log.Durable(),
		Commit:         log.Commit(),
		Memory:         c.memory,
		ForwardedBytes: c.intake.bytesExcept(c.opts.Zab.ID),
	}
	v.Leader, v.HasLeader = c.node.Leader()
	if v.Mode == "" {
		v.Obstacle = c.node.Obstacle()
		v.Claimed = c.node.Claimed()
	}
	v.facts = c.gatherFacts(v)
	c.ensemble.Store(log.Ensemble())
	v.contacts = c.node.Contacts()
	old := c.replaceView(v)
	if old == nil || !slices.Equal(old.contacts, v.contacts) {
		c.opts.Network.SetMembers(v.contacts)
	}
}

func (c *core) mode() string {
	switch members := c.node.Members(); {
	case c.serving.ReadOnly:
		return "read-only"
	case c.serving.Tenure == 0:
		return ""
	case members.Standalone():
		return "standalone"
	case c.prep != nil:
		return "leader"
	case members.IsVoter(c.opts.Zab.ID):
		return "follower"
	}
	return "observer"
}

func (c *core) publishStopped() {
	last := c.view.Load()
	facts := last.facts.WithSelf(health.Condition{Role: health.Looking, Stopping: true})
	c.replaceView(&EnsembleView{Obstacle: "the server has stopped", Members: last.Members, facts: facts})
}

func (c *core) replaceView(v *EnsembleView) (old *EnsembleView) {
	old = c.view.Load()
	v.at = c.now
	v.Since = c.now
	if old != nil && old.Mode == v.Mode {
		v.Since = old.Since
	}
	v.Outdated = make(chan struct{})
	c.view.Store(v)
	if old != nil {
		close(old.Outdated)
	}
	return old
}

// View returns the replica's place in its ensemble. Unlike Status it costs nothing.
func (r *Replica) View() *EnsembleView { return r.core.view.Load() }

// Ensemble returns the ensemble's id, or 0 while it is unknown.
func (r *Replica) Ensemble() uint64 { return r.core.ensemble.Load() }
