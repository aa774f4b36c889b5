package zab

// transfer is the sending of a snapshot to one follower.
type transfer struct {
	next   Fetch // the piece to read
	stored int64 // bytes that the follower has acknowledged
	state  transferState
}

type transferState uint8

const (
	sendingPieces transferState = iota // as many as the window has room for
	// holdingLast waits until the follower has stored all other pieces. The last
	// starts a long install, and a piece queued with it would look like a stalled disk.
	holdingLast
	awaitingInstall
)

func newTransfer(atLeast int64) transfer {
	return transfer{next: Fetch{Snapshot: true, After: atLeast}}
}

func (t *transfer) wantsPiece(windowBytes int) bool {
	unstored := t.next.Offset - t.stored
	return t.state == sendingPieces && unstored < int64(windowBytes)/2 || t.state == holdingLast && unstored == 0
}

func (n *Node) startSnapshot(p *peer, atLeast int64) {
	f := p.follower
	f.phase = snapshotting
	f.transfer = newTransfer(atLeast)
	f.sent = atLeast
	f.inFlight, f.inFlightBytes = nil, 0
	n.Counters.Snaps++
	n.beginCatchUp(p, Message{Snapshot: true})
}

func (n *Node) sendPiece(p *peer, got *Fetched) {
	f := p.follower
	t := &f.transfer
	switch {
	case len(got.Piece) == 0:
		*t = newTransfer(f.sent)
		f.retryAt = n.now.Add(n.cfg.Timeout / heartbeatsPerTimeout)
		return
	case got.Last && t.stored < got.Offset:
		t.state = holdingLast
		return
	case got.Last:
		t.state = awaitingInstall
	}
	t.next = Fetch{Snapshot: true, After: got.Zxid, Offset: got.Offset + int64(len(got.Piece))}
	p.pin(got.Zxid)
	n.toFollower(p, Message{Kind: KindSnapshot, Offset: got.Offset, Body: got.Piece, Last: got.Last})
}

func (f *follower) onAckSnapshot(m *Message) {
	switch t := &f.transfer; {
	case f.phase != snapshotting:
	case m.Installed && m.Zxid == t.next.After:
		f.phase = streaming
		f.sent = m.Zxid
		f.sentCommit = 0
	case m.Offset <= t.next.Offset:
		t.stored = m.Offset
	}
}

func (p *peer) pin(zxid int64) { p.pinned, p.hasPin = zxid, true }

// Pins returns the zxids from which followers are catching up. The caller should keep
// a snapshot at any of them, and the log after each, or that follower must start again.
func (n *Node) Pins() (zxids []int64) {
	for _, p := range n.peers {
		if p.hasPin && n.role == Leading && n.joining(p) && n.reachable(p) {
			zxids = append(zxids, p.pinned)
		}
	}
	return zxids
}
