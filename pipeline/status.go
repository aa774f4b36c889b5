package pipeline

import (
	"time"

	"github.com/paddock/paddock/internal/znode/txn"
)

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
	depths := [stageCount]int64{
		unforwarded, txn.Distance(s.Durable, s.Last), txn.Distance(s.Commit, s.Durable), txn.Distance(s.Zxid, min(s.Commit, s.Durable)),
	}
	for i, name := range [stageCount]string{"prep", "propose", "commit", "final"} {
		s.Stages[i] = Stage{name, depths[i], m.stages[i].read()}
	}
	return s
}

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
