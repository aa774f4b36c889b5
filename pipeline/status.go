package pipeline

import (
	"context"
	"time"

	"github.com/paddock/paddock/internal/session"
	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/internal/znode/txn"
)

// SnapshotMark says when a snapshot was finished.
type SnapshotMark struct {
	Zxid int64
	At   time.Time
}

// DiskFigures are in bytes, as of the last look at the disk.
type DiskFigures struct {
	DataFree, LogFree int64
	Room, MinRoom     int64 // free space less the next snapshot, and the least at which the data may grow
	SinceSnapshot     int64 // logged
}

// Stage is the work of one of the four stages. For prep and final, time is spent
// computing; for propose, writing and syncing the log; for commit, it runs from
// a batch's proposal until it may be applied.
type Stage struct {
	Name  string
	Depth int64 // transactions or requests waiting for it
	Timing
	// Own is the time that no other stage shares. For propose it runs from the
	// proposal until this server's disk has the batch, and for commit from then on.
	Own Timing
}

// Traffic counts requests and replies.
type Traffic = session.Traffic

// Status is a replica's figures.
type Status struct {
	EnsembleView
	session.Stats
	Zxid                        int64
	Digest                      uint64
	Nodes, Ephemerals, Sessions int
	DataBytes, TreeBytes        int64

	ExpiredSessions, Revalidations     int64
	DigestMismatches, SnapshotFailures int64

	Proposals               ProposalSizes
	Stages                  [stageCount]Stage
	Snapshots               Timing
	LastSnapshot            *SnapshotMark
	Recovery                time.Duration
	Elections, SampledReads Timing
	Disk                    *DiskFigures // nil until the disk has been looked at
}

// Status returns the replica's figures.
func (r *Replica) Status() Status {
	m := &r.metrics
	s := Status{
		EnsembleView:     *r.View(),
		Stats:            r.hub.Stats(),
		ExpiredSessions:  m.expired.Load(),
		DigestMismatches: m.digestMismatches.Load(),
		SnapshotFailures: m.snapshotFailures.Load(),
		Proposals:        m.readProposals(),
		Snapshots:        m.snapshots.read(),
		LastSnapshot:     m.lastSnapshot.Load(),
		Recovery:         m.recovery,
		Revalidations:    m.revalidations.Load(),
		Elections:        m.elections.read(),
		SampledReads:     m.reads.read(),
		Disk:             m.disk.Load(),
	}
	r.state.Lend(s.addState)
	s.Stages = [stageCount]Stage{
		{Name: "prep", Depth: s.Unsubmitted},
		{Name: "propose", Depth: txn.Distance(s.Durable, s.Last)},
		{Name: "commit", Depth: txn.Distance(s.Commit, s.Durable)},
		{Name: "final", Depth: txn.Distance(s.Zxid, min(s.Commit, s.Durable))},
	}
	for i, own := range m.ownTimers() {
		s.Stages[i].Timing = m.stages[i].read()
		s.Stages[i].Own = own.read()
	}
	return s
}

func (s *Status) addState(st *state.State) {
	s.Zxid = st.Zxid
	s.Digest = st.Digest()
	s.Nodes = st.Tree.Len()
	s.Ephemerals = st.EphemeralCount()
	s.Sessions = st.SessionCount()
	s.DataBytes = st.Tree.DataBytes()
	s.TreeBytes = st.Tree.ResidentBytes()
}

// ResetTraffic zeroes the totals of Status.Traffic, or with perConn those of each connection.
func (r *Replica) ResetTraffic(ctx context.Context, perConn bool) {
	r.hub.ResetTraffic(ctx, perConn)
	if !perConn {
		r.metrics.resetProposals()
	}
}
