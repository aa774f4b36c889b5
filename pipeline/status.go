package pipeline

import (
	"net/netip"
	"slices"
	"time"

	"github.com/paddock/paddock/internal/member"
	"github.com/paddock/paddock/internal/watch"
	"github.com/paddock/paddock/internal/zab"
	"github.com/paddock/paddock/wire"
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

// SnapshotMark says when a snapshot was finished.
type SnapshotMark struct {
	Zxid int64
	At   time.Time
}

// Stage is the work of one of the four stages. For prep and final, time is spent
// computing; for propose, writing and syncing the log; for commit, it runs from
// a batch's proposal until it may be applied.
type Stage struct {
	Name  string
	Depth int64 // transactions or requests waiting for it
	Timing
}

// Status is a replica's figures.
type Status struct {
	EnsembleView
	Zxid                                int64
	Digest                              uint64
	Nodes, Ephemerals, Sessions         int
	Watches, Streams                    int
	DataBytes, TreeBytes, BufferedBytes int64
	Connections, Outstanding            int64
	Handshakes, Dropped, AuthFailures   int64
	BytesReceived, BytesSent            int64
	Notifications, ExpiredSessions      int64
	DigestMismatches, SnapshotFailures  int64

	Traffic      Traffic
	Proposals    ProposalSizes
	Stages       [stageCount]Stage
	Snapshots    Timing
	LastSnapshot *SnapshotMark
	Recovery     time.Duration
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

// Status returns the replica's figures, in time proportional to its connections.
func (r *Replica) Status() Status {
	m := &r.metrics
	s := Status{
		EnsembleView: *r.view.Load(), BufferedBytes: r.buffered.Load(), Connections: m.connections.Load(),
		Handshakes: m.handshakes.Load(), Dropped: m.dropped.Load(), AuthFailures: m.authFailures.Load(),
		BytesReceived: m.bytesReceived.Load(), BytesSent: m.bytesSent.Load(), Notifications: m.notifications.Load(),
		ExpiredSessions: m.expired.Load(), DigestMismatches: m.digestMismatches.Load(), SnapshotFailures: m.snapshotFailures.Load(),
		Snapshots: m.snapshots.read(), LastSnapshot: m.lastSnapshot.Load(), Recovery: m.recovery,
	}
	r.mu.RLock()
	st := r.state
	s.Zxid, s.Digest, s.Nodes, s.Ephemerals, s.Sessions = st.Zxid, st.Digest(), st.Tree.Len(), st.EphemeralCount(), st.SessionCount()
	s.DataBytes, s.TreeBytes = st.Tree.DataBytes(), st.Tree.ResidentBytes()
	r.watchMu.Lock()
	s.Watches, s.Streams = r.watches.Len(), r.streams.Len()
	r.watchMu.Unlock()
	r.mu.RUnlock()

	m.mu.Lock()
	s.Traffic, s.Proposals = m.traffic, m.proposals
	m.mu.Unlock()
	if s.Proposals.Max == 0 {
		s.Proposals = ProposalSizes{-1, -1, -1}
	}
	var unforwarded int64
	for _, c := range r.allConns() {
		c.mu.Lock()
		s.Outstanding += int64(c.queue.len())
		unforwarded += int64(c.queue.unforwarded)
		c.mu.Unlock()
	}
	depths := [stageCount]int64{unforwarded, Distance(s.Durable, s.Last), Distance(s.Commit, s.Durable), Distance(s.Zxid, min(s.Commit, s.Durable))}
	for i, name := range [stageCount]string{"prep", "propose", "commit", "final"} {
		s.Stages[i] = Stage{name, depths[i], m.stages[i].read()}
	}
	return s
}

// Distance returns the number of transactions from one zxid to a later one.
// Across epochs it counts only those of the later epoch.
func Distance(from, to int64) int64 { return max(0, to-max(from, to&^(1<<32-1)-1)) }

// ResetTraffic zeroes the totals of Status.Traffic, or with perConn those of each connection.
func (r *Replica) ResetTraffic(perConn bool) {
	if !perConn {
		r.metrics.mu.Lock()
		r.metrics.traffic, r.metrics.proposals = Traffic{}, ProposalSizes{}
		r.metrics.mu.Unlock()
		return
	}
	for _, c := range r.allConns() {
		c.mu.Lock()
		c.stats.total = Traffic{}
		c.mu.Unlock()
	}
}

// ConnInfo describes a client connection.
type ConnInfo struct {
	Address          netip.AddrPort
	Secure           bool
	Protocol         wire.Protocol
	Session          int64 // 0 before the handshake ends
	Timeout          time.Duration
	Opened, ActiveAt time.Time
	Queued           int
	Traffic          Traffic
	LastOp           wire.Op
	LastID, LastZxid int64
	LastLatency      time.Duration
	// Watches holds the paths with a watch other than a one-shot child watch, sorted, if asked for.
	Watches []string
}

// Conns describes the open connections, oldest first.
func (r *Replica) Conns(withWatches bool) (infos []ConnInfo) {
	for _, c := range r.allConns() {
		r.mu.RLock()
		c.mu.Lock()
		info := ConnInfo{
			Address: c.client.Address, Secure: c.client.Secure, Protocol: c.codec.Protocol, Session: c.session, Timeout: c.timeout,
			Opened: c.opened, ActiveAt: c.activeAt, Queued: c.queue.len(), Traffic: c.stats.total,
			LastOp: c.stats.lastOp, LastID: c.stats.lastID, LastZxid: c.stats.lastZxid, LastLatency: c.stats.lastLatency,
		}
		live := c.phase != closed
		if withWatches {
			r.watchMu.Lock()
			for path, kinds := range c.watcher.All() {
				if kinds != watch.Children {
					info.Watches = append(info.Watches, path)
				}
			}
			r.watchMu.Unlock()
		}
		c.mu.Unlock()
		r.mu.RUnlock()
		if slices.Sort(info.Watches); live {
			infos = append(infos, info)
		}
	}
	return infos
}

// SessionInfo describes a session of the ensemble.
type SessionInfo struct {
	ID         int64
	Timeout    time.Duration
	Ephemerals []string
}

// Sessions describes every session, by id. Writes go on between one session and the next.
func (r *Replica) Sessions() (infos []SessionInfo) {
	r.mu.RLock()
	for _, s := range r.state.Sessions() {
		infos = append(infos, SessionInfo{ID: s.ID, Timeout: time.Duration(s.Timeout) * time.Millisecond})
	}
	r.mu.RUnlock()
	for i := range infos {
		r.mu.RLock()
		infos[i].Ephemerals = r.state.Ephemerals(infos[i].ID)
		r.mu.RUnlock()
	}
	return infos
}
