package server

import (
	crand "crypto/rand"
	"log/slog"
	"math"
	"math/rand/v2"
	"time"

	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/ensemble/store"
	"github.com/paddock/paddock/internal/ensemble/zab"
	"github.com/paddock/paddock/internal/session"
	"github.com/paddock/paddock/internal/vfs"
	"github.com/paddock/paddock/internal/znode/acl"
	"github.com/paddock/paddock/pipeline"
)

const (
	uncommittedBytes    = 8 << 20
	followerWindowBytes = 16 << 20
	followerCacheBytes  = 8 << 20
	snapshotMinBytes    = 128 << 20
	// counterLimit leaves room in the epoch for whatever one step may still propose.
	counterLimit = math.MaxUint32 - 1<<27
	// A disk may stall, or a follower lag, for this many peer timeouts.
	diskDeadlineTimeouts = 5
	// foundingDelay is longer than the pause between a peer's attempts to connect, lost packets included.
	foundingDelay = 2 * time.Second
)

func (c Config) folders() store.Folders {
	return store.Folders{FS: vfs.OS{}, DataDir: c.DataDir, LogDir: c.DataLogDir}
}

func newRand() *rand.Rand { return rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64())) }

func (s *Server) replicaOptions() (pipeline.Options, error) {
	c := &s.cfg
	listed, err := c.internal().MemberSet()
	if err != nil {
		return pipeline.Options{}, err
	}
	o := pipeline.Options{
		Store:    c.storeOptions(listed),
		Zab:      c.zabConfig(listed),
		Clock:    time.Now,
		Secrets:  crand.Reader,
		Network:  s.network,
		Wake:     s.workers.wake,
		RunCore:  s.workers.core.runOrWake,
		WakeLane: s.lanes.wake,
		Logger:   c.Logger,

		Lanes:      len(s.lanes.loops),
		LaneBounds: session.DefaultBounds(),

		MinSessionTimeout: c.MinSessionTimeout,
		MaxSessionTimeout: c.MaxSessionTimeout,
		MaxSessions:       c.MaxSessions,
		MaxWatches:        c.MaxWatchesPerConnection,
		MaxRequestBytes:   c.MaxRequestBytes,
		BufferBytes:       c.ClientBufferLimit,
		BatchBytes:        c.MaxBatchBytes,
		UncommittedBytes:  uncommittedBytes,
		MemoryLimit:       c.MemoryLimit,
		MinFreeDisk:       c.MinFreeDisk,
		SlowSync:          c.SlowSyncWarning,
		SlowRequest:       c.SlowRequestThreshold,
		SnapshotTxns:      c.SnapCount,
		SnapshotMinBytes:  snapshotMinBytes,
		SnapshotMaxBytes:  math.MaxInt64,

		ACL:              c.policy(),
		RequiredSchemes:  c.EnforceAuthSchemes,
		AllowSASLFailure: c.AllowSASLFailure,
		TTLDisabled:      c.TTLDisabled,
		EnforceQuota:     c.EnforceQuota,
		Reconfig:         c.ReconfigEnabled,
		MinVoters:        2,

		SweepInterval:       c.ContainerCheckInterval,
		UnusedContainerLife: c.ContainerMaxNeverUsed,
		SweepPerMinute:      c.ContainerMaxPerMinute,
	}
	o.Store.FS = s.disk
	if c.KeepAllFiles {
		o.Store.RetainSnapshots = 0
	}
	if c.SnapSizeLimitBytes > 0 {
		o.SnapshotMaxBytes = c.SnapSizeLimitBytes
	}
	if c.StandaloneDisabled {
		o.MinVoters = 1
	}
	if c.ReadOnlyMode {
		o.ReadOnlyAfter = max(2*time.Second, c.TickTime)
	}
	if c.Audit {
		o.Audit = slog.New(everyLevel{s.logger.Handler()}) // not through the queue, which drops lines
	}
	mechanisms, err := c.internal().OpenSASL()
	o.SASLUsers = mechanisms.Users
	if mechanisms.Kerberos != nil {
		o.GSSAPI = s.startGSSAPI(mechanisms.Kerberos)
	}
	return o, err
}

func (c Config) storeOptions(listed member.Set) store.Options {
	return store.Options{
		Folders:         c.folders(),
		Listed:          listed,
		RetainSnapshots: c.SnapRetainCount,
		RetainLogBytes:  c.LogRetainBytes,
		RetainTime:      c.LogRetainTime,
		NoSync:          c.NoSync,
		Rand:            newRand(),
		Logger:          c.Logger,
	}
}

func (c Config) zabConfig(listed member.Set) zab.Config {
	return zab.Config{
		ID:             c.ID,
		Listed:         listed,
		Static:         !c.ReconfigEnabled,
		FoundingDelay:  foundingDelay,
		Known:          member.NewestLevel,
		Timeout:        c.PeerTimeout,
		DiskDeadline:   diskDeadlineTimeouts * c.PeerTimeout,
		WindowBytes:    followerWindowBytes,
		CacheBytes:     followerCacheBytes,
		UnappliedBytes: followerWindowBytes,
		CounterLimit:   counterLimit,
		Rand:           newRand(),
		Logger:         c.Logger,
	}
}

func (c Config) policy() acl.Policy {
	return acl.Policy{
		Skip:            c.SkipACL,
		SuperDigest:     c.SuperDigest,
		DigestAlgorithm: c.DigestAlgorithm,
		DigestDisabled:  c.DigestDisabled,
		SASL:            c.SASLProvider,
		X509:            c.X509Provider,
		SASLSuperUsers:  c.SASLSuperUsers,
		SASLAnyUser:     c.SASLAnyUser,
		X509SuperUser:   c.X509SuperUser,
		Ensemble:        c.EnsembleProvider,
		EnsembleNames:   c.EnsembleNames,
	}
}
