// Package zab is the replication protocol as a deterministic state machine. It
// owns no goroutine, socket, file or clock.
//
// The caller's duties:
//
//  1. Call every method from one goroutine, and Tick before each group of inputs.
//  2. Give links the order that Delivery describes: a lost message ends the link with LinkDown.
//  3. Call Flush after each group of inputs, then do what TakeWork returns and
//     apply what NextCommitted yields.
//  4. Send a Work's messages before reporting the next LinkUp. The node itself
//     drops those that it still holds for a link that ends.
//  5. Carry out disk operations in order, and report each one with Stored only
//     once it is durable. Every promise and acknowledgement is an output of
//     Stored and of nothing else.
//  6. Never change a Body given to Step or Forward: the node keeps it.
//
// A follower joins by a catch-up, which is Zab's synchronisation phase. "Sync"
// here always means a client's sync, and what the disk has is "durable".
//
// A leader opens its epoch with a logged batch at zxid (epoch, 0), which is
// Zab's NEWLEADER. It follows the epoch's initial history in every log, so a
// server's current epoch is that of its last zxid, cannot be stored ahead of the
// history, and its rank is that zxid alone.
package zab

import (
	"bytes"
	"log/slog"
	"math/rand/v2"
	"time"

	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/znode/txn"
)

// Role is a server's part in the protocol.
type Role uint8

// Roles.
const (
	Looking     Role = iota
	Following        // has promised an epoch to Leader
	Discovering      // is gathering promises
	Leading
)

// Promise is what a server keeps on disk beside its log.
type Promise struct {
	AcceptedEpoch uint32
	// Trusted is false for a server that began with an empty folder or an outdated
	// one, and so may have forgotten promises and acknowledgements. It counts in no quorum.
	Trusted bool
	// Doubt is 0, or the last epoch of which the log may have lost an acknowledged batch.
	Doubt  uint32
	Folder member.Folder
	Level  member.Level // no file in the folders is of a higher one
}

// Config is a node's fixed settings.
type Config struct {
	ID uint64
	// Listed is the membership in the configuration file. It governs until the
	// log holds one. With Static it is also what the operator asks the membership to become.
	Listed member.Set
	Static bool
	// Initialize lets an empty, trusted server found an ensemble with a bare quorum.
	Initialize bool
	// FoundingDelay is how long a server listens for an existing ensemble before it founds one,
	// and how long the only voter waits for the other listed voters before it leads.
	FoundingDelay time.Duration
	// Known is the highest feature level that the node takes part in.
	Known member.Level

	Timeout      time.Duration // silence after which a peer is lost
	DiskDeadline time.Duration // a slower disk, or a longer lag, takes the server out of service
	WindowBytes  int           // unacknowledged bytes per follower
	CacheBytes   int           // applied batches kept in memory for followers
	CounterLimit uint32        // a new epoch starts once the zxid counter passes this

	// UnappliedBytes lets the caller stop applying for a while. A follower that
	// holds more than this in committed, durable batches acknowledges no further
	// zxid, so its leader sends at most one more window. How far applying lags is
	// then the caller's concern, and never ends the role. 0 is no limit.
	UnappliedBytes int

	Rand   *rand.Rand
	Logger *slog.Logger
}

// Counters count a node's notable steps.
type Counters struct{ Elections, Diffs, Truncs, Snaps, Contradictions uint64 }

// Node is one server's protocol state.
type Node struct {
	cfg       Config
	listing   Listing // from cfg
	now       time.Time
	startedAt time.Time

	promise Promise       // as last handed to the disk
	trusted bool          // promise.Trusted is durable
	folder  member.Folder // promise.Folder, as far as it is durable
	log     *History
	disk    []pendingOp
	// ledEpoch is an epoch that this process led, while its log still holds all that it proposed.
	ledEpoch uint32

	claims     map[uint64]claim
	haltReason string
	notice     notice

	role Role
	// target is the server that this one follows or asks to. attempt rises with each
	// new request, and messages carry it, so those of an earlier one are ignored.
	target    uint64
	hasTarget bool
	attempt   uint64
	peers     []*peer // those with a link, by id

	work  workBuffer // gathers until the next TakeWork
	taken workBuffer // belongs to the caller until then

	election  election
	following following
	leading   leading

	Counters Counters
}

// New returns a node that starts out looking for a leader.
func New(cfg Config, promise Promise, log *History, now time.Time) *Node {
	return &Node{
		cfg:       cfg,
		listing:   Listing{Set: cfg.Listed, Static: cfg.Static},
		startedAt: now,
		folder:    promise.Folder,
		claims:    map[uint64]claim{},
		now:       now,
		promise:   promise,
		trusted:   promise.Trusted,
		log:       log,
		attempt:   cfg.Rand.Uint64() >> 8,
		election:  election{orphanedAt: now},
	}
}

// Step takes a message from a peer.
func (n *Node) Step(from uint64, m *Message) {
	p := n.peer(from)
	if p == nil {
		return
	}
	p.heardAt = n.now
	switch {
	case m.Kind == KindStatus:
		n.onStatus(p, m)
	case m.Kind == KindNotice:
		p.notice = bytes.Clone(m.Body) // the body shares its buffer with other messages
	case m.Kind.toLeader():
		if f := p.follower; f != nil && m.Attempt == f.attempt && m.Epoch == n.promise.AcceptedEpoch {
			n.stepLeader(p, m)
		}
	case n.hasTarget && from == n.target && m.Attempt == n.attempt:
		n.stepFollower(m)
	}
}

// Flush acts on all inputs so far, and sends what they call for.
func (n *Node) Flush() {
	if len(n.claims) > 0 {
		n.expireClaims()
	}
	switch n.role {
	case Following:
		n.flushFollower()
	case Discovering, Leading:
		n.flushLeader()
	}
	if n.role == Looking {
		n.elect()
	}
	n.announce()
	n.sendNotices()
}

// NextCommitted returns the next batch to apply, or nil. A batch is released
// once it is committed and in this server's own log. Applied batches stay in
// memory for a while if there are peers.
func (n *Node) NextCommitted() txn.Batch {
	if len(n.peers) > 0 {
		return n.log.next(n.cfg.CacheBytes)
	}
	return n.log.next(0)
}

// Role returns the node's role.
func (n *Node) Role() Role { return n.role }

// Leader returns the server that this one follows or is.
func (n *Node) Leader() (id uint64, ok bool) {
	return n.target, n.role == Following || n.role == Leading
}

// Trusted reports whether the server may count in a quorum.
func (n *Node) Trusted() bool { return n.trusted }

// Promise returns what the node has last asked the disk to keep.
func (n *Node) Promise() Promise { return n.promise }

// Log returns the node's history, for reading.
func (n *Node) Log() *History { return n.log }

// Members returns the newest membership in the log, committed or not.
func (n *Node) Members() member.Set {
	set := n.log.Members()
	switch {
	case len(set.Members) == 0:
		return n.cfg.Listed
	case len(set.Members) == 1 && n.renumbered():
		set.Members = []member.Member{{ID: n.cfg.ID}}
	}
	return set
}

// Term is 0 until the server has applied all that its leader had proposed when it
// joined. It then identifies this attempt with that leader: when it changes, whatever
// was forwarded and is not yet applied must be forwarded again.
func (n *Node) Term() uint64 {
	switch {
	case n.role == Leading && n.log.applied >= n.epochStart(),
		n.role == Following && n.upToDate():
		return n.attempt
	}
	return 0
}

// OrphanedAt returns when a server whose Term is 0 was last in touch with a quorum.
func (n *Node) OrphanedAt() time.Time { return n.election.orphanedAt }

func (n *Node) epochStart() int64 { return txn.FirstZxid(n.promise.AcceptedEpoch) }

// look gives up the present role. lastContact is when the server was last in touch with a quorum.
func (n *Node) look(reason string, lastContact time.Time) {
	if n.Term() != 0 {
		n.election.orphanedAt = lastContact
		n.election.failedDiscoveries = 0
	}
	n.cfg.Logger.Info("looking for a leader", "reason", reason, "epoch", n.promise.AcceptedEpoch)
	for _, p := range n.peers {
		n.dropFollower(p)
	}
	n.role = Looking
	n.hasTarget = false
	n.following, n.leading = following{}, leading{}
	n.attempt++
	n.Counters.Elections++
	n.announce() // peers must see the old role end, even if a new one starts at once
}
