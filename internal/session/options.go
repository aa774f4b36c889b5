package session

import (
	"io"
	"log/slog"
	"time"

	"github.com/paddock/paddock/internal/logging"
	"github.com/paddock/paddock/internal/sasl"
	"github.com/paddock/paddock/internal/znode/acl"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

// Options are the lanes' settings and dependencies. None has a default.
type Options struct {
	Lanes  int
	Bounds Bounds

	Clock      func() time.Time
	Secrets    io.Reader // session passwords and nonces; read by every lane
	FirstToken uint64    // random, so that no other server's hellos have the same tokens
	Logger     *slog.Logger
	Warnings   *logging.Throttle
	Audit      *slog.Logger // nil: no audit log

	// These are called from any goroutine, and must not block.
	WakeLane    func(lane int)
	WakeCore    func()
	Submitted   func() // wakes the Core too, or runs its step, so the state must not be locked
	WakeAuditor func()
	NoteRead    func(took time.Duration) // for a sample of the reads
	// ReadHistory later calls done with the batches that follow a zxid, or with none if they are gone.
	ReadHistory func(after int64, done func([]txn.Batch))

	PeerTimeout, Beat                    time.Duration
	MinSessionTimeout, MaxSessionTimeout time.Duration
	SlowRequest                          time.Duration // 0: none is logged

	MaxSessions, MaxWatches int
	MaxRequestBytes         int
	BatchBytes              int   // the size of a Submission, give or take a request
	WindowBytes             int   // submitted and not yet applied, of all lanes together
	BufferBytes             int64 // of all connections together
	MemoryLimit             int64

	ACL              *acl.Policy
	SASLUsers        sasl.Users
	GSSAPI           GSSAPI // nil: no Kerberos
	RequiredSchemes  []string
	AllowSASLFailure bool
}

// Bounds say how a lane cuts up its work. A simulator shrinks them, so that small loads take the paths of large ones.
type Bounds struct {
	// StepBytes is the work of each job in one step: bytes made, or work worth as much.
	StepBytes int
	// FloorBytes of each kind of buffer are a connection's own, however full the shared budget is.
	FloorBytes int
	// ListingNames is the most names that a listing takes in one hold of the state's lock.
	ListingNames int
	// RecentBytes of batches are kept for streams that fall behind.
	RecentBytes int
}

// DefaultBounds keep a step to a few milliseconds.
func DefaultBounds() Bounds {
	return Bounds{StepBytes: 4 << 20, FloorBytes: 16 << 10, ListingNames: 1 << 17, RecentBytes: 8 << 20}
}

// A connection's requests are not admitted while it is past one of these.
const (
	maxQueuedRequests = 2 * wire.WindowRequests
	maxQueuedBytes    = wire.WindowBytes
	maxUnsentBytes    = 256 << 10
)

// What work counts as, in bytes of a step.
const (
	itemCost = 64   // a look at one item: a node, a stream or a connection
	turnCost = 1024 // a system call, or a change to a large table
)
