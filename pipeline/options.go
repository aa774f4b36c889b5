package pipeline

import (
	"io"
	"log/slog"
	"time"

	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/ensemble/store"
	"github.com/paddock/paddock/internal/ensemble/zab"
	"github.com/paddock/paddock/internal/sasl"
	"github.com/paddock/paddock/internal/session"
	"github.com/paddock/paddock/internal/znode/acl"
)

// Worker names a step function.
type Worker int

// The workers.
const (
	Core        Worker = iota // the four stages, Zab and the timers
	LogWriter                 // appends and fsyncs
	LogReader                 // history for followers and streams
	Snapshotter               // snapshots, purging and spare segments
	Auditor                   // the audit log
	Workers
)

// Network carries messages to peers. Only the Core calls it.
type Network interface {
	// Send queues a message. Its Head is valid only during the call.
	Send(zab.Envelope)
	// DiscardBulk may drop any of the newest zab.Bulk messages that are queued for a peer.
	DiscardBulk(id uint64)
	// Flush ends a step's sends.
	Flush()
	// Drop ends the link to a peer that misbehaves.
	Drop(id uint64)
	// SetMembers names the servers to keep links to.
	SetMembers(members []member.Member)
}

// Options are a replica's settings and dependencies. None has a default.
type Options struct {
	Store store.Options
	Zab   zab.Config

	Clock   func() time.Time
	Secrets io.Reader // session passwords and nonces; read from many goroutines
	Network Network
	// Wake asks for a step of the worker. It is called from any goroutine and must not block.
	Wake func(Worker)
	// RunCore is Wake for the Core, but may instead run one step before it returns.
	// A lane or the log writer calls it, with no lock held, when the Core has little to do.
	RunCore func()
	// WakeLane asks for a step of a lane, as Wake does.
	WakeLane func(lane int)
	Logger   *slog.Logger // must not block
	Audit    *slog.Logger // nil: no audit log

	Lanes      int
	LaneBounds session.Bounds

	MinSessionTimeout, MaxSessionTimeout time.Duration
	MaxSessions, MaxWatches              int
	MaxRequestBytes                      int
	BufferBytes                          int64 // all connections together
	BatchBytes                           int
	UncommittedBytes                     int // prep waits while this much is not yet applied, or not yet delivered
	MemoryLimit, MinFreeDisk             int64
	SlowSync                             time.Duration
	SlowRequest                          time.Duration // 0: none is logged

	// A snapshot starts after SnapshotTxns transactions if that is set, or else
	// once the log since the last exceeds both the tree and SnapshotMinBytes.
	// SnapshotMaxBytes of log always start one.
	SnapshotTxns                       int
	SnapshotMinBytes, SnapshotMaxBytes int64

	ACL              acl.Policy
	SASLUsers        sasl.Users
	GSSAPI           session.GSSAPI // nil: no Kerberos
	RequiredSchemes  []string
	AllowSASLFailure bool

	TTLDisabled, EnforceQuota bool
	Reconfig                  bool
	MinVoters                 int
	ReadOnlyAfter             time.Duration // without a quorum; 0: never

	SweepInterval, UnusedContainerLife time.Duration
	SweepPerMinute                     int
}

// beat is the longest that the Core may go without a step.
func (o *Options) beat() time.Duration { return o.Zab.Timeout / 10 }
