package session

import (
	"time"

	"github.com/paddock/paddock/internal/ensemble/forward"
	"github.com/paddock/paddock/internal/znode/acl"
	"github.com/paddock/paddock/internal/znode/tree"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

// Submission is what a lane sends the Core.
type Submission struct {
	Lane int
	// Tenure is the one that the lane knew. If it has ended, the Core takes only
	// Held and Alive, and the lane will submit the rest again.
	Tenure uint64

	Records []byte   // hellos and writes, in the encoding of package forward
	Tokens  []uint64 // of those hellos
	Held    Held
	Syncs   uint64  // the lane's newest sync ticket, if it has a new one
	Alive   []int64 // sessions heard from

	Origins []forward.Origin // of the connections that this tenure's leader has not heard of
}

// Held lists the reads that must be settled before one of a Submission's writes is applied.
type Held struct {
	Runs     []HeldRun
	Reads    []HeldRead // of each run in turn
	Requests []byte     // of each read in turn
}

// HeldRun counts one connection's part of Held.
type HeldRun struct {
	Session      int64
	Generation   uint32
	Who          acl.Identities
	Reads, Bytes int
}

// HeldRead is a read between two writes of its connection.
type HeldRead struct {
	Before       uint64     // the sequence number of the later write
	Ordinal      uint64     // its place among the connection's requests
	Stamp        tree.Stamp // of the node behind the answer that the lane has kept, if it has one
	RequestBytes int32
	ReplyBytes   int32 // the room that the lane has set aside
}

// Applied is what the Core sends a lane.
type Applied struct {
	Batch    txn.Batch // shared by all lanes; nil if no batch was applied
	Zxid     int64     // of the state after it
	Outcomes []Outcome // this lane's, in zxid order
	Synced   uint64    // the lane's syncs up to this ticket are complete
	Serving  Serving
	Beat     bool

	replies []byte // of each outcome in turn
}

// Serving is the server's status, as the lanes need it.
type Serving struct {
	// Tenure names a period with one leader, and is 0 with none. A new one means "submit everything again".
	Tenure     uint64
	OrphanedAt time.Time // when the last one ended
	ReadOnly   bool
	Stopping   bool
	Installs   int   // as in state.Shared
	WatchRoom  int64 // bytes that all watches and streams may take; 0: no limit
}

// OutcomeKind says what an Outcome is, and which of its fields matter beside Session and Generation.
type OutcomeKind uint8

const (
	// Written has the reply to the write Seq. The held reads ahead of it were good at Prev.
	Written OutcomeKind = iota
	// Reread has a new reply, as of Prev, to the held read Ordinal.
	Reread
	// Overflowed says that held reads have outgrown their room, and will get no replies.
	Overflowed
	// Greeted answers the hello with Token: it has failed with Err, or gives LastWriteID.
	Greeted
	// Closing says that the session has begun to lose its ephemerals.
	Closing
	// Ended says that the session is closed, or has moved to another connection.
	Ended
)

// Outcome is what a transaction means for one connection.
type Outcome struct {
	Kind       OutcomeKind
	Err        wire.Code
	Generation uint32
	replyBytes int32

	Session             int64
	Seq, Ordinal, Token uint64
	Prev, LastWriteID   int64
}

// AddReply adds an outcome with a copy of its reply, and returns the size of that.
func (a *Applied) AddReply(o *Outcome, reply *wire.Reply) int {
	before := len(a.replies)
	a.replies = appendKept(a.replies, reply)
	o.replyBytes = int32(len(a.replies) - before)
	a.Outcomes = append(a.Outcomes, *o)
	return int(o.replyBytes)
}
