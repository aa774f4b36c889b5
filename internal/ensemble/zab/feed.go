package zab

import (
	"time"

	"github.com/paddock/paddock/internal/znode/txn"
)

type followerPhase uint8

const (
	invited      followerPhase = iota // asked for its promise
	promised                          // awaits its catch-up
	snapshotting                      // is sent a snapshot, a piece at a time
	streaming                         // is sent the log from one cursor, old batches and new alike
	contradicted                      // has committed what the leader lacks, and is sent nothing
)

// follower is a leader's record of one follower.
type follower struct {
	attempt  uint64
	phase    followerPhase
	vote     bool    // its promise counts towards the epoch's quorum
	position Message // its AckEpoch

	sent, acked   int64
	inFlight      []sentBatch
	inFlightBytes int
	sentCommit    int64
	sentRound     uint64
	ackedRound    uint64

	fetching bool
	retryAt  time.Time
	piece    Fetch // the next piece of the snapshot, if wanted
	wanted   bool

	// trustAt is a zxid proposed after an untrusted follower joined. Once a
	// quorum without it has committed that, nothing it forgot can matter: every
	// rival that holds its old promise is outranked in every quorum.
	trustAt   int64
	trustSent bool
}

type sentBatch struct {
	last  int64
	bytes int
}

// Fetch asks for the batches after a zxid, or for a piece of a snapshot.
type Fetch struct {
	Peer, Attempt uint64
	Epoch         uint32
	// After is where the batches start. With Snapshot and Offset 0 it is the
	// least zxid of a snapshot that will do; with a later Offset, the snapshot's own.
	After    int64
	Snapshot bool
	Offset   int64
}

// Fetched is the answer to a Fetch. It is empty if what was asked for is gone.
type Fetched struct {
	Fetch
	Batches []txn.Batch
	Zxid    int64 // the snapshot's
	Piece   []byte
	Last    bool
}

// feed sends a follower what its window has room for.
func (n *Node) feed(p *peer) {
	f := p.follower
	if f.phase == promised {
		n.startCatchUp(p)
	}
	switch {
	case f.phase == snapshotting && f.wanted && !n.now.Before(f.retryAt):
		f.wanted = false
		n.fetch(p, f.piece)
	case f.phase == streaming:
		n.readmit(p)
		if batches, ok := n.log.After(f.sent); ok {
			n.sendBatches(p, batches)
		} else if f.inFlightBytes < n.cfg.WindowBytes/2 {
			n.fetch(p, Fetch{After: f.sent})
		}
		if f.sentCommit != n.log.commit || f.sentRound != n.leading.round {
			n.sendAppend(p, nil)
		}
	}
}

// startCatchUp chooses between DIFF, TRUNC and SNAP.
func (n *Node) startCatchUp(p *peer) {
	f := p.follower
	at := &f.position
	if !at.Provisional && n.log.skips(at.Commit) {
		n.contradict(p, at.Commit)
		return
	}
	if p.status.Trusted && n.displaced(p) {
		n.toFollower(p, Message{Kind: KindDistrust})
	}
	shared, ok := n.log.shared(at.Commit, at.Ends, at.Provisional)
	switch {
	case !ok:
		n.startSnapshot(p, txn.FirstZxid(txn.Epoch(n.log.ends[0])))
		return
	case shared < at.Zxid:
		n.Counters.Truncs++
	default:
		n.Counters.Diffs++
	}
	f.phase = streaming
	f.sent = shared
	n.toFollower(p, Message{Kind: KindCatchUp, Zxid: shared, JoinPoint: n.log.last})
}

func (n *Node) startSnapshot(p *peer, atLeast int64) {
	f := p.follower
	f.phase = snapshotting
	f.piece, f.wanted = Fetch{Snapshot: true, After: atLeast}, true
	f.sent = atLeast
	f.inFlight, f.inFlightBytes = nil, 0
	n.Counters.Snaps++
	n.toFollower(p, Message{Kind: KindCatchUp, Snapshot: true, JoinPoint: n.log.last})
}

func (n *Node) fetch(p *peer, what Fetch) {
	if f := p.follower; !f.fetching {
		f.fetching = true
		what.Peer = p.id
		what.Attempt = f.attempt
		what.Epoch = n.promise.AcceptedEpoch
		n.work.Fetches = append(n.work.Fetches, what)
	}
}

// Fetched takes the answer to a Fetch.
func (n *Node) Fetched(got *Fetched) {
	p := n.peer(got.Peer)
	if p == nil || p.follower == nil {
		return
	}
	f := p.follower
	if !f.fetching || got.Attempt != f.attempt || got.Epoch != n.promise.AcceptedEpoch {
		return
	}
	f.fetching = false
	switch {
	case got.Snapshot && len(got.Piece) == 0:
		f.piece, f.wanted = Fetch{Snapshot: true, After: f.sent}, true
		f.retryAt = n.now.Add(n.cfg.Timeout / heartbeatsPerTimeout)
	case got.Snapshot:
		f.piece = Fetch{Snapshot: true, After: got.Zxid, Offset: got.Offset + int64(len(got.Piece))}
		n.toFollower(p, Message{Kind: KindSnapshot, Offset: got.Offset, Body: got.Piece, Last: got.Last})
	case got.After != f.sent:
		// The follower was fed from memory meanwhile.
	case len(got.Batches) > 0 && got.Batches[0].Prev() < f.sent && f.sent == f.position.Commit:
		n.contradict(p, f.sent)
	case len(got.Batches) == 0 || got.Batches[0].Prev() != f.sent:
		n.startSnapshot(p, f.sent+1)
		n.feed(p)
	default:
		n.sendBatches(p, got.Batches)
	}
}

func (n *Node) onAckSnapshot(p *peer, m *Message) {
	switch f := p.follower; {
	case f.phase != snapshotting:
	case m.Installed && m.Zxid == f.piece.After:
		f.phase = streaming
		f.sent = m.Zxid
		f.sentCommit = 0
	case m.Offset == f.piece.Offset:
		f.wanted = true
	}
}

func (n *Node) sendBatches(p *peer, batches []txn.Batch) {
	f := p.follower
	for _, b := range batches {
		if f.inFlightBytes >= n.cfg.WindowBytes {
			return
		}
		f.sent = b.Last()
		f.inFlight = append(f.inFlight, sentBatch{b.Last(), len(b)})
		f.inFlightBytes += len(b)
		n.sendAppend(p, b)
	}
}

func (n *Node) sendAppend(p *peer, b txn.Batch) {
	f := p.follower
	f.sentCommit, f.sentRound = n.log.commit, n.leading.round
	n.toFollower(p, Message{Kind: KindAppend, Body: b, Commit: f.sentCommit, Round: f.sentRound})
}

func (f *follower) onAck(m *Message) {
	if f.phase != streaming {
		return
	}
	f.acked, f.ackedRound = min(m.Zxid, f.sent), m.Round
	done := 0
	for ; done < len(f.inFlight) && f.inFlight[done].last <= f.acked; done++ {
		f.inFlightBytes -= f.inFlight[done].bytes
	}
	f.inFlight = f.inFlight[:copy(f.inFlight, f.inFlight[done:])]
}

// Progress is a leader's view of one follower.
type Progress struct {
	ID    uint64
	Acked int64
	// Synced says that it has caught up with this epoch's history, and may count in a quorum.
	Synced bool
}

// Followers returns the progress of each follower.
func (n *Node) Followers() (all []Progress) {
	for _, p := range n.peers {
		if f := p.follower; f != nil && n.role == Leading {
			_, inMemory := n.log.After(f.sent)
			caughtUp := inMemory && n.durableAt(p.id) >= n.epochStart()
			all = append(all, Progress{ID: p.id, Acked: f.acked, Synced: caughtUp})
		}
	}
	return all
}
