package zab

import (
	"slices"

	"github.com/paddock/paddock/internal/znode/txn"
)

// Work is what a node asks of its caller. The lists do not depend on one another.
type Work struct {
	Sends    []Envelope  // in order
	Disk     []DiskOp    // to carry out in order, and report with Stored
	Fetches  []Fetch     // to answer with Fetched
	Forwards []Forward   // in order
	Syncs    []Confirmed // in order
}

// Envelope is one message to a peer: Head and then Body. Head is valid only
// until the next TakeWork. Body never changes, so the caller may keep it.
type Envelope struct {
	To         uint64
	Delivery   Delivery
	Head, Body []byte
}

// DiskOpKind says what a DiskOp does, and which of its fields matter.
type DiskOpKind uint8

const (
	// OpAppend adds Batch to the log.
	OpAppend DiskOpKind = iota
	// OpTruncate cuts the log after Zxid.
	OpTruncate
	// OpPromise replaces the stored Promise.
	OpPromise
	// OpPiece writes a Piece of the leader's snapshot at Offset. After the Last
	// one the caller replaces the state and the log, and calls Installed before
	// it reports this operation. If the snapshot does not load, it only reports.
	OpPiece
)

// DiskOp is one change to the data folders. Batch and Piece never change, so the caller may keep them.
type DiskOp struct {
	Kind         DiskOpKind
	Batch        txn.Batch
	Zxid, Offset int64
	Piece        []byte
	Last         bool
	Promise      Promise
}

// Forward hands a leader the Body that a follower passed to Node.Forward. With
// Lost it says instead that the follower is gone, and will send again whatever
// is still undone. The caller may then drop the Bulk that it holds for that
// follower, before it takes the Sends of the same Work.
type Forward struct {
	From uint64
	Body []byte
	Lost bool
}

// Confirmed answers RequestSync: the state is linearizable once Zxid is applied.
type Confirmed struct {
	Ticket uint64
	Zxid   int64
}

// workBuffer is a Work with the memory behind its heads.
type workBuffer struct {
	Work
	heads []byte
}

// TakeWork returns all that has gathered since the last call. The result stays
// valid until the next TakeWork, even if the node is called meanwhile.
func (n *Node) TakeWork() *Work {
	n.work, n.taken = n.taken, n.work
	n.work.reset()
	return &n.taken.Work
}

func (w *workBuffer) reset() {
	w.Sends = emptied(w.Sends)
	w.Disk = emptied(w.Disk)
	w.Fetches = emptied(w.Fetches)
	w.Forwards = emptied(w.Forwards)
	w.Syncs = emptied(w.Syncs)
	w.heads = w.heads[:0]
}

// emptied keeps a list's memory, but lets go of what its items point to.
func emptied[T any](list []T) []T {
	clear(list)
	return list[:0]
}

func (w *workBuffer) send(to uint64, delivery Delivery, m *Message) {
	start := len(w.heads)
	w.heads = m.AppendHead(w.heads)
	head := slices.Clip(w.heads[start:])
	w.Sends = append(w.Sends, Envelope{To: to, Delivery: delivery, Head: head, Body: m.Body})
}

// dropSends forgets the messages for a link that has ended. On the next link
// they would arrive after a gap, which the protocol cannot detect.
func (w *workBuffer) dropSends(to uint64) {
	w.Sends = slices.DeleteFunc(w.Sends, func(e Envelope) bool { return e.To == to })
}

// dropBulk forgets the Bulk for a follower that is lost, which would otherwise arrive after a gap.
func (w *workBuffer) dropBulk(to uint64) {
	w.Sends = slices.DeleteFunc(w.Sends, func(e Envelope) bool { return e.To == to && e.Delivery == Bulk })
}
