package zab

import (
	"time"

	"github.com/paddock/paddock/internal/znode/txn"
)

type followerPhase uint8

const (
	invited      followerPhase = iota // asked for its promise
	promised                          // awaits its catch-up
	snapshotting                      // is sent a snapshot, in pieces
	streaming                         // is sent the log from one cursor, old batches and new alike
	contradicted                      // has committed what the leader lacks, and is sent nothing
)

// follower is a leader's record of one follower.
type follower struct {
	attempt   uint64
	phase     followerPhase
	vote      bool    // its promise counts towards the epoch's quorum
	position  Message // its AckEpoch
	joinPoint int64   // it serves once it has applied this

	sent, acked   int64
	inFlight      []sentBatch
	inFlightBytes int
	sentCommit    int64
	sentRound     uint64
	ackedRound    uint64

	fetching bool
	retryAt  time.Time
	transfer transfer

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
	case f.phase == snapshotting && f.transfer.wantsPiece(n.cfg.WindowBytes) && !n.now.Before(f.retryAt):
		n.fetch(p, f.transfer.next)
	case f.phase == streaming:
		n.readmit(p)
		if batches, ok := n.log.After(f.sent); ok {
			p.hasPin = false
			n.sendBatches(p, batches)
		} else {
			n.feedFromDisk(p)
		}
		if f.sentCommit != n.log.commit || f.sentRound != n.leading.round {
			n.sendAppend(p, nil)
		}
	}
}

func (n *Node) feedFromDisk(p *peer) {
	f := p.follower
	if p.hasPin {
		p.pin(max(p.pinned, f.acked))
	}
	if f.inFlightBytes < n.cfg.WindowBytes/2 {
		n.fetch(p, Fetch{After: f.sent})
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
	n.beginCatchUp(p, Message{Zxid: shared})
}

func (n *Node) beginCatchUp(p *peer, m Message) {
	p.follower.joinPoint = n.log.last
	p.pin(p.follower.sent)
	m.Kind = KindCatchUp
	m.JoinPoint = n.log.last
	n.toFollower(p, m)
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
	case got.Snapshot:
		n.sendPiece(p, got)
	case got.After != f.sent:
		// The follower was fed from memory meanwhile.
	case len(got.Batches) > 0 && got.Batches[0].Prev() < f.sent && f.sent == f.position.Commit:
		n.contradict(p, f.sent) // the log skips the follower's commit point
	case len(got.Batches) == 0 || got.Batches[0].Prev() != f.sent:
		n.startSnapshot(p, f.sent+1) // the log no longer leads on from what the follower has
		n.feed(p)
	default:
		n.sendBatches(p, got.Batches)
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
	f.acked = min(m.Zxid, f.sent)
	f.ackedRound = m.Round
	done := 0
	for ; done < len(f.inFlight) && f.inFlight[done].last <= f.acked; done++ {
		f.inFlightBytes -= f.inFlight[done].bytes
	}
	f.inFlight = f.inFlight[:copy(f.inFlight, f.inFlight[done:])]
}

// HasJoined reports whether a server follows this one, and has logged all that it needs to serve.
func (n *Node) HasJoined(id uint64) bool {
	p := n.peer(id)
	return p != nil && p.follower != nil && p.follower.phase == streaming && p.follower.acked >= p.follower.joinPoint
}

// IsSynced reports whether a server is this leader, or a follower that counts in quorums and is fed from memory.
func (n *Node) IsSynced(id uint64) bool {
	p := n.peer(id)
	if p == nil || p.follower == nil {
		return id == n.cfg.ID
	}
	_, inMemory := n.log.After(p.follower.sent)
	return inMemory && n.durableAt(id) >= n.epochStart()
}
