package pipeline

import (
	"bytes"
	"slices"
	"time"

	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/ensemble/zab"
	"github.com/paddock/paddock/internal/health"
	"github.com/paddock/paddock/internal/znode/txn"
)

// lagBeats is how often a leader measures lags. Each change costs a notice to every peer.
const lagBeats = 5

// healthState is what the Core keeps from one call of gatherFacts to the next.
type healthState struct {
	slowDiskAt time.Time
	notices    map[uint64]peerNotice // decoded only when their bytes change
	lags       map[uint64]int64
	// admins outlast a link, since the page of a member that is cut off may still open.
	admins map[uint64]string
	sent   health.Notice
}

type peerNotice struct {
	raw []byte
	health.Notice
}

// SetPorts gives the replica what its notices should say of the server's listeners.
func (r *Replica) SetPorts(ports health.Ports) { r.core.ports.Store(&ports) }

// Facts returns what a verdict rests on. It waits for no worker and no lock of the state.
func (r *Replica) Facts() health.Facts {
	view := r.View()
	own := view.facts.Self.Condition
	own.Stopping = own.Stopping || r.Draining()
	own.Stuck = own.Stuck || r.opts.Clock().Sub(view.at) > r.opts.Zab.DiskDeadline
	own.Ports = r.core.ownPorts()
	return view.facts.WithSelf(own)
}

func (c *core) ownPorts() health.Ports {
	if ports := c.ports.Load(); ports != nil {
		return *ports
	}
	return health.Ports{}
}

// gatherFacts also brings the notice to the peers up to date.
func (c *core) gatherFacts(v *EnsembleView) health.Facts {
	own := c.condition(v.Mode)
	roster, isFromLeader := c.preferLeadersRoster(c.ownRoster(own, v.Members))
	notice := health.Notice{Condition: own}
	if c.prep != nil {
		c.addProgress(&roster, v)
		notice.Roster = &roster
	}
	c.sendNotice(notice)

	self := health.Member{ID: c.opts.Zab.ID, Lag: health.UnknownLag}
	if i := slices.IndexFunc(roster.Members, func(m health.Member) bool { return m.ID == self.ID }); i >= 0 {
		self = roster.Members[i]
	}
	isEmpty := c.node.Blank() && !isFromLeader
	facts := health.Facts{Self: self, Alone: v.Members.Standalone(), Empty: isEmpty, Roster: roster}
	return facts.WithSelf(own)
}

func (c *core) condition(mode string) health.Condition {
	deadline := c.opts.Zab.DiskDeadline
	diskWait := c.node.DiskWait()
	if diskWait > max(c.opts.SlowSync, c.opts.Zab.Timeout) {
		c.health.slowDiskAt = c.now
	}
	lanesAt := c.hub.Stats().SteppedAt
	own := health.Condition{
		Role:     health.Role(mode),
		Stopping: c.draining.Load(),
		Stuck:    !lanesAt.IsZero() && c.now.Sub(lanesAt) > deadline,
		// DiskSlow lasts a while, or a disk that is always slow would seem well after each write.
		DiskSlow:       c.now.Before(c.health.slowDiskAt.Add(deadline)),
		DiskStalled:    diskWait > deadline,
		ShortOfDisk:    c.diskLevel >= diskShort,
		ShortOfMemory:  c.memory.isShort(),
		SnapshotFailed: c.metrics.lastSnapshotFailed.Load(),
		Ports:          c.ownPorts(),
	}
	switch {
	case c.serving.Tenure != 0:
	case c.node.Role() == zab.Following:
		own.Role = health.CatchingUp
	default:
		if mode == "" {
			own.Role = health.Looking
		}
		own.Obstacle = c.node.Obstacle()
		own.Blocked = c.node.NeedsOperator()
	}
	return own
}

// ownRoster describes the members as this server finds them.
func (c *core) ownRoster(own health.Condition, members member.Set) (roster health.Roster) {
	found := map[uint64]health.Member{c.opts.Zab.ID: {Condition: own, Available: c.node.CanVote()}}
	notices := map[uint64]peerNotice{}
	for p := range c.node.Neighbours() {
		heard := c.health.notices[p.ID]
		if !bytes.Equal(heard.raw, p.Notice) {
			heard.raw = p.Notice
			heard.Notice, _ = health.DecodeNotice(p.Notice) // one that cannot be read counts as none
		}
		notices[p.ID] = heard
		if heard.Condition.Role == "" {
			heard.Condition.Role = roleWithoutNotice(p.Role, members.IsVoter(p.ID))
		}
		found[p.ID] = health.Member{Condition: heard.Condition, Available: p.CanVote}
	}
	admins := map[uint64]string{}
	for _, who := range members.Members {
		m, isFound := found[who.ID]
		if !isFound {
			m.Role = health.Disconnected
			m.Admin = c.health.admins[who.ID]
		}
		m.ID = who.ID
		m.Voter = !who.Observer
		m.Lag = health.UnknownLag
		admins[who.ID] = m.Admin
		roster.Members = append(roster.Members, m)
	}
	c.health.notices = notices
	c.health.admins = admins
	return roster
}

// roleWithoutNotice is for a server of the first release, which sends none.
func roleWithoutNotice(role zab.Role, isVoter bool) health.Role {
	switch {
	case role == zab.Leading:
		return health.Leader
	case role != zab.Following:
		return health.Looking
	case isVoter:
		return health.Follower
	}
	return health.Observer
}

// preferLeadersRoster returns the roster of this server's leader or, while it has
// none, that of any leader within reach. Failing those, it returns own.
func (c *core) preferLeadersRoster(own health.Roster) (_ health.Roster, isFromLeader bool) {
	notices := c.health.notices
	if leader, hasLeader := c.node.Leader(); hasLeader {
		if roster := notices[leader].Roster; roster != nil {
			return *roster, true
		}
		return own, false
	}
	for i := range own.Members {
		if roster := notices[own.Members[i].ID].Roster; roster != nil {
			return *roster, true
		}
	}
	return own, false
}

// addProgress adds what only a leader knows.
func (c *core) addProgress(roster *health.Roster, v *EnsembleView) {
	roster.WritesRefused = c.shortage >= diskShort
	progress := map[uint64]zab.Progress{}
	lags := map[uint64]int64{c.opts.Zab.ID: 0}
	for _, f := range v.Followers {
		progress[f.ID] = f
		lag, isKnown := c.health.lags[f.ID]
		if !isKnown || c.beats%lagBeats == 0 {
			lag = txn.Distance(f.Acked, v.Last)
		}
		if f.Acked != 0 {
			lags[f.ID] = lag
		}
	}
	c.health.lags = lags
	for i := range roster.Members {
		m := &roster.Members[i]
		if lag, isKnown := lags[m.ID]; isKnown {
			m.Lag = lag
		}
		if m.ID == c.opts.Zab.ID {
			continue
		}
		report := c.reported[m.ID]
		m.Available = progress[m.ID].Synced
		m.Behind = !m.Available && (m.Role == health.Follower || m.Role == health.Observer)
		m.Differs = report.differsAt != 0
		m.ShortOfSpace = report.shortage >= diskShort && c.health.notices[m.ID].raw == nil
	}
}

// sendNotice encodes a notice only if it says something new.
func (c *core) sendNotice(notice health.Notice) {
	sent := &c.health.sent
	if notice.Condition != sent.Condition || !isSameRoster(notice.Roster, sent.Roster) {
		*sent = notice
		c.node.SetNotice(notice.Encode())
	}
}

func isSameRoster(a, b *health.Roster) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.WritesRefused == b.WritesRefused && slices.Equal(a.Members, b.Members)
}
