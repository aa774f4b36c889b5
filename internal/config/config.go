// Package config reads a zoo.cfg, fills in the defaults, and checks the result.
//
// [Load] reads the file, the environment and the overrides. [Config.WithDefaults]
// settles a Config from any source, and reads no file. The key stores and the
// JAAS file are read only by the methods that say so. Every error names the
// zoo.cfg key at fault, under which docs/configuration.md describes it.
package config

import (
	"log/slog"
	"time"

	"github.com/paddock/paddock/internal/keystore"
)

// Config has the same fields as server.Config, which documents them.
// A field added to either must be added to the other.
type Config struct {
	DataDir    string
	DataLogDir string

	ClientAddress, SecureClientAddress string

	TickTime                             time.Duration
	MinSessionTimeout, MaxSessionTimeout time.Duration
	InitLimit, SyncLimit                 int

	MaxConnectionsPerAddress int
	MaxConnections           int
	MaxRequestBytes          int
	MaxWatchesPerConnection  int
	MaxSessions              int
	ClientBufferLimit        int64
	MemoryLimit              int64
	MinFreeDisk              int64
	EventLoops               int
	MaxBatchBytes            int

	SnapCount          int
	SnapSizeLimitBytes int64
	SnapRetainCount    int
	LogRetainBytes     int64
	LogRetainTime      time.Duration
	KeepAllFiles       bool
	TrustEmptySnapshot bool
	NoSync             bool
	SlowSyncWarning    time.Duration

	ID                   uint64
	Members              []string
	StandaloneDisabled   bool
	ReconfigEnabled      bool
	QuorumListenOnAllIPs bool
	PeerTimeout          time.Duration

	ConfigFile, DynamicConfigFile string

	FourLetterWords []string

	AdminAddress          string
	AdminOptional         bool
	AdminCommandURL       string
	AdminSnapshotDisabled bool
	AdminPprof            bool
	AdminPublicPaths      bool
	MetricsAddress        string

	TTLDisabled  bool
	EnforceQuota bool
	ReadOnlyMode bool
	SkipACL      bool
	Audit        bool

	SuperDigest        string
	DigestAlgorithm    string
	DigestDisabled     bool
	SASLSuperUsers     []string
	X509SuperUser      string
	JAASFile           string
	JAASSection        string
	SASLProvider       bool
	X509Provider       bool
	EnforceAuthSchemes []string
	AllowSASLFailure   bool

	SASLSuperPassword   string
	SASLAnyUser         string
	KerberosConfigFile  string
	KerberosRealm       string
	KerberosRules       string
	KerberosRemoveHost  bool
	KerberosRemoveRealm bool

	ClientTLS *keystore.Options
	QuorumTLS *keystore.Options
	AdminTLS  *keystore.Options

	ClientPortUnification bool
	QuorumPortUnification bool
	AdminPortUnification  bool
	QuorumDialPlain       bool

	EnsembleNames    []string
	EnsembleProvider bool

	ContainerCheckInterval time.Duration
	ContainerMaxNeverUsed  time.Duration
	ContainerMaxPerMinute  int

	Logger   *slog.Logger
	LogLevel string

	SlowRequestThreshold time.Duration
}

// Validate reports the first thing in c, or in the key stores and JAAS file
// that it names, that would stop a server from starting.
func (c Config) Validate() error {
	c, err := c.WithDefaults()
	if err != nil {
		return err
	}
	if _, err := c.OpenClientTLS(); err != nil {
		return err
	}
	if _, err := c.OpenQuorumTLS(); err != nil {
		return err
	}
	if _, err := c.OpenAdminTLS(); err != nil {
		return err
	}
	_, err = c.OpenSASL()
	return err
}
