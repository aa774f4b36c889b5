package server

import (
	"log/slog"
	"time"

	"github.com/paddock/paddock/internal/config"
)

// Config is all that a server is told. A field's zero value means its default,
// so Config{DataDir: dir, ClientAddress: "127.0.0.1:0"} is complete. LoadConfig
// builds one from a zoo.cfg. An error about a field names its zoo.cfg key,
// under which docs/configuration.md describes it.
type Config struct {
	DataDir    string // snapshots; default ./paddock-data
	DataLogDir string // transaction log; default DataDir

	// ClientAddress and SecureClientAddress are the host:port of the plain and
	// the TLS listener; port 0 picks a free one. The plain one defaults to the
	// client part of this server's line in Members, and if there would be no
	// listener at all, to 127.0.0.1:2181.
	ClientAddress, SecureClientAddress string

	TickTime             time.Duration // default 3 s
	MinSessionTimeout    time.Duration // default 2 ticks
	MaxSessionTimeout    time.Duration // default 20 ticks
	InitLimit, SyncLimit int           // only reported, since PeerTimeout takes their place; default 10 and 5

	MaxConnectionsPerAddress int   // 0 is unlimited
	MaxConnections           int   // in all; 0 is unlimited
	MaxRequestBytes          int   // largest request frame; default 1048575, at most 31 MiB
	MaxWatchesPerConnection  int   // default 1,000,000
	MaxSessions              int   // default 1,000,000
	ClientBufferLimit        int64 // bytes buffered for all connections together; default 64 MiB
	MemoryLimit              int64 // bytes of tree and watches near which both stop growing; 0 is none
	MinFreeDisk              int64 // free bytes below which writes that add data are refused; default 256 MiB
	EventLoops               int   // 0 is automatic
	MaxBatchBytes            int   // default 128 KiB

	SnapCount          int           // transactions between snapshots; 0 goes by size alone
	SnapSizeLimitBytes int64         // log bytes between snapshots; 0 follows the tree's size
	SnapRetainCount    int           // snapshots kept; the default and the least is 3
	LogRetainBytes     int64         // log kept for followers and watch streams; default 256 MiB
	LogRetainTime      time.Duration // how far back past states can be read, at least; 0 goes by count and size alone
	KeepAllFiles       bool          // never remove old snapshots and logs
	TrustEmptySnapshot bool          // import ZooKeeper's logs even if they come with no snapshot
	NoSync             bool          // acknowledge without fsync; a power cut loses writes
	SlowSyncWarning    time.Duration // log an fsync slower than this; default 1 s

	// ID is this server's number in Members. Zero is a valid number, not a default.
	ID uint64
	// Members holds "server.N=host:quorumPort:electionPort" lines. With none,
	// or with one unless StandaloneDisabled is set, the server is standalone.
	Members              []string
	StandaloneDisabled   bool
	ReconfigEnabled      bool          // allow changes of membership
	QuorumListenOnAllIPs bool          // listen for peers on every address
	PeerTimeout          time.Duration // silence after which a peer counts as failed; default 1 s

	// DynamicConfigFile, if set, is rewritten with the members after a reconfig. If
	// ConfigFile is set too, they go to a new file, at which that zoo.cfg then points.
	ConfigFile, DynamicConfigFile string

	// FourLetterWords lists the commands allowed, or "*". Nil allows ruok, srvr,
	// conf, envi, mntr, isro and stat. srvr is always allowed, and with
	// ReadOnlyMode so is isro.
	FourLetterWords []string

	AdminAddress          string // host:port of the admin endpoints; empty is off
	AdminOptional         bool   // if that address is taken, warn and serve without them
	AdminCommandURL       string // default /commands
	AdminSnapshotDisabled bool   // refuse to stream snapshots from the admin port
	AdminPprof            bool   // serve Go's profiles on the admin port
	AdminPublicPaths      bool   // show the busiest paths there to anyone, if listing them needs no identity
	MetricsAddress        string // host:port of a listener for /metrics alone; empty is off

	TTLDisabled  bool // refuse TTL nodes
	EnforceQuota bool // refuse writes past a hard quota
	ReadOnlyMode bool // without a quorum, serve reads to clients that ask for that
	SkipACL      bool // check no ACLs
	Audit        bool // log every change with its user

	SuperDigest        string   // "user:base64 hash" of the user who skips every ACL
	DigestAlgorithm    string   // default SHA1
	DigestDisabled     bool     // turn the digest scheme off
	SASLSuperUsers     []string // SASL users who skip every ACL
	X509SuperUser      string   // RFC 2253 subject that skips every ACL
	JAASFile           string   // SASL passwords, or a Kerberos keytab; empty turns SASL off
	JAASSection        string   // default Server
	SASLProvider       bool     // ACLs may name sasl; JAASFile implies it
	X509Provider       bool     // ACLs may name x509; SecureClientAddress implies it
	EnforceAuthSchemes []string // a client needs an identity of one of these to be served
	AllowSASLFailure   bool     // keep a connection whose SASL exchange failed

	SASLSuperPassword   string // replaces the JAAS file's password of the user super
	SASLAnyUser         string // a sasl entry with this id matches every SASL user
	KerberosConfigFile  string // krb5.conf; default /etc/krb5.conf, if that exists
	KerberosRealm       string // the default realm; default krb5.conf's, or else the server's own
	KerberosRules       string // auth_to_local rules that shorten principals; default DEFAULT
	KerberosRemoveHost  bool   // leave the host out of a principal's id
	KerberosRemoveRealm bool   // leave the realm out of it

	ClientTLS *TLSConfig // needed with SecureClientAddress or ClientPortUnification
	QuorumTLS *TLSConfig // TLS between peers; nil is off
	AdminTLS  *TLSConfig // HTTPS on the admin port; nil is off

	// These let a port take both TLS and plain text, so that TLS can be turned on without an outage.
	ClientPortUnification bool // on ClientAddress
	QuorumPortUnification bool
	AdminPortUnification  bool
	// QuorumDialPlain, with QuorumPortUnification, still calls peers in plain text.
	QuorumDialPlain bool

	// EnsembleNames are the names by which a client may ask for this ensemble, in the
	// ensemble scheme. A client that asks for another is disconnected. With none, any will do.
	EnsembleNames    []string
	EnsembleProvider bool // accept the ensemble scheme; EnsembleNames implies it

	ContainerCheckInterval time.Duration // between sweeps of containers and TTL nodes; default 1 min
	ContainerMaxNeverUsed  time.Duration // age at which a container that never had a child goes; 0 is never
	ContainerMaxPerMinute  int           // deletions by the sweep; default 10,000

	Logger   *slog.Logger // default slog.Default()
	LogLevel string       // debug, info, warn or error; default the Logger's own level

	SlowRequestThreshold time.Duration // log a request that waits this long; default 500 ms
}

// TLSConfig holds ZooKeeper's ssl.* or ssl.quorum.* settings. Files that are
// renewed take effect without a restart.
type TLSConfig struct {
	KeyStore   TLSStore // this server's key and certificate chain
	TrustStore TLSStore // the authorities trusted; needed unless ClientAuth is none
	ClientAuth string   // none, want or need; default need

	// SkipHostnameVerification accepts any trusted certificate, whichever host
	// it names, in both directions.
	SkipHostnameVerification bool
	// VerifyClientHostname demands that the certificate of whoever connects name
	// its address, or a name of that address. A zoo.cfg turns it on for peers.
	VerifyClientHostname bool
	// SkipDNSLookups keeps a name in a certificate from standing for the addresses that it resolves to.
	SkipDNSLookups bool

	Protocols    []string // TLSv1.2 and TLSv1.3; default both
	CipherSuites []string // IANA names; default Go's choice
}

// TLSStore names a key store or a trust store.
type TLSStore struct {
	Location     string // the file; in PEM, a key store has the key and the chain together
	Password     string
	PasswordPath string // a file holding the password; it wins over Password
	Type         string // PEM, PKCS12 or JKS; default by the extension
}

// Setting is a zoo.cfg key with its value.
type Setting struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

// Notice is something an operator should hear about a configuration that is
// nevertheless usable.
type Notice struct {
	Level slog.Level `json:"level"`
	Text  string     `json:"text"`
}

// LoadConfig reads the zoo.cfg at path, with its myid and dynamicConfigFile.
// With an empty path the server listens on 127.0.0.1:2181 and keeps its data in
// ./paddock-data. PADDOCK_* variables in environ override the file, and
// overrides, which holds zoo.cfg keys, overrides both. The Config has passed
// every check that needs no key store or JAAS file; see [Config.Validate].
// Notices come with an error too, since a misspelt key may explain it.
func LoadConfig(path string, overrides map[string]string, environ []string) (Config, []Notice, error) {
	loaded, found, err := config.Load(path, overrides, environ)
	var notices []Notice
	for _, notice := range found {
		notices = append(notices, Notice(notice))
	}
	return publicConfig(loaded), notices, err
}

// Validate reports the first thing in c, or in the key stores and JAAS file
// that it names, that would stop a server from starting.
func (c Config) Validate() error { return c.internal().Validate() }

// Settings lists the settings in effect, defaults included and secrets hidden.
func (c Config) Settings() []Setting {
	var settings []Setting
	for _, setting := range c.internal().Settings() {
		settings = append(settings, Setting(setting))
	}
	return settings
}

// withDefaults validates c and fills in its defaults; see [config.Config.WithDefaults].
func (c Config) withDefaults() (Config, error) {
	settled, err := c.internal().WithDefaults()
	return publicConfig(settled), err
}
