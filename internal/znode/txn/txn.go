// Package txn defines transactions and the batches that carry them.
//
// A transaction states a result and never a condition or an increment: applying
// one cannot fail, and applying it again over a fuzzy snapshot gives the same
// state. It also holds all that a reply, a notification or a stream event needs,
// so any server can produce them from the log alone.
//
// Decoded transactions alias their batch.
package txn

import (
	"crypto/sha256"

	"github.com/paddock/paddock/wire"
)

// Kind says what a transaction does beside its changes.
type Kind uint8

const (
	// Write only makes its changes, or none if it failed. With no session it is
	// the leader's own, such as a container's deletion.
	Write Kind = iota
	// OpenSession adds Session in generation 1.
	OpenSession
	// AttachSession moves Session to a new connection, in Generation.
	AttachSession
	// RefuseSession changes nothing: it fails a handshake with Err.
	RefuseSession
	// ClosingSession marks Session as closing and deletes some of its ephemerals.
	ClosingSession
	// CloseSession deletes the remaining ephemerals and removes Session.
	CloseSession
	// SetMembers replaces the membership. It is alone in its batch.
	SetMembers
	kindCount
)

// IsHandshake reports whether the transaction answers a client's hello.
func (k Kind) IsHandshake() bool { return k >= OpenSession && k <= RefuseSession }

// Secret is the digest of a session's password; the password itself is never stored.
type Secret [16]byte

// SecretOf returns the digest of password.
func SecretOf(password []byte) Secret {
	sum := sha256.Sum256(password)
	return Secret(sum[:16])
}

// Txn is one step of the replicated state.
type Txn struct {
	Zxid, Time int64 // from the batch
	Kind       Kind
	Op         wire.Op // the request's

	// Seq counts the writes of Session within its attach Generation, from 1. It
	// is 0 when the transaction answers no request.
	Session    int64
	Generation uint32
	Seq        uint64
	// A RequestID above 0 asks that the result be kept until a later
	// transaction's Acked reaches it.
	RequestID, Acked int64

	Failure Failure
	Changes []Change

	// A handshake names the connection that waits for it by Token.
	Token   uint64
	Timeout int32 // milliseconds
	Secret  Secret

	Members []byte // an encoded member.Set
}

// Failure is why a request changed nothing.
type Failure struct {
	Err     wire.Code
	Index   int32 // in a multi, else -1
	Count   int32 // operations in that multi
	Version int32
	Path    []byte
}

// Lifetime says what ends a node.
type Lifetime uint8

// Lifetimes.
const (
	Persistent Lifetime = iota
	Ephemeral           // Owner is the session
	Container
	TTL // Owner is the time to live in milliseconds
)

// Change is the effect of one operation. Its Op is OpCreate, OpDelete, OpSetData,
// OpSetACL or OpRaiseCounter, or a check, which only holds its place among a multi's results.
type Change struct {
	Op       wire.Op
	WantStat bool
	Lifetime Lifetime // create
	// Version is the new version for setData, the new aversion for setACL, the
	// node's new create counter for raiseCounter, and its parent's for create.
	Version int32
	Owner   int64 // create
	Path    []byte
	Data    []byte // create, setData
	// ACL is the node's after the change, or the last it had. ParentACL is set
	// for create and delete. They decide who may hear of the change.
	ACL, ParentACL wire.ACLList
}

// Event returns what watchers of the node see, or 0 for nothing.
func (c *Change) Event() wire.EventType {
	switch c.Op {
	case wire.OpCreate:
		return wire.NodeCreated
	case wire.OpDelete:
		return wire.NodeDeleted
	case wire.OpSetData:
		return wire.NodeDataChanged
	}
	return 0
}

// AddChange appends an empty change, for the caller to fill in.
func (t *Txn) AddChange() *Change {
	t.Changes = append(t.Changes, Change{})
	return &t.Changes[len(t.Changes)-1]
}

// Reset empties t, keeping the room for changes.
func (t *Txn) Reset() {
	changes := t.Changes[:0]
	*t = Txn{}
	t.Changes = changes
}
