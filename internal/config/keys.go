package config

import (
	"cmp"
	"fmt"
	"math"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/paddock/paddock/internal/ensemble/member"
)

const (
	keyJAASFile = "java.security.auth.login.config"

	prometheusClass = "org.apache.zookeeper.metrics.prometheus.PrometheusMetricsProvider"
	builtInMetrics  = "org.apache.zookeeper.metrics.impl."
	authPackage     = "org.apache.zookeeper.server.auth."
)

// draft is a Config in the shape of a zoo.cfg, which spreads some fields
// over several keys.
type draft struct {
	Config
	client, secure, admin, metrics listenerDraft
	clientTLS, quorumTLS           tlsDraft
	groups                         groups

	myID, peerType, dynamicFile, metricsClass string
	purgeHours                                int
	snapSizeLimitKB                           int64
	adminDisabled, sslQuorum                  bool
	forceHTTPS, adminNeedsCertificate         bool
	enforceAuth, requireSASL                  bool
}

type listenerDraft struct{ host, port string }

func (l listenerDraft) address(defaultHost string) string {
	return net.JoinHostPort(cmp.Or(l.host, defaultHost), l.port)
}

// keys is the one table of the keys that take effect, bound to d. It drives
// parsing, defaults, ranges and Settings.
func (d *draft) keys() []binding {
	const maxCount, maxBytes = math.MaxInt32, 1 << 50
	return slices.Concat([]binding{
		textKey("dataDir", &d.DataDir, DefaultDataDir),
		textKey("dataLogDir", &d.DataLogDir, ""),
		portKey("clientPort", &d.client.port),
		hostKey("clientPortAddress", &d.client.host),
		portKey("secureClientPort", &d.secure.port),
		hostKey("secureClientPortAddress", &d.secure.host),

		durationKey("tickTime", &d.TickTime, 3*time.Second, time.Hour),
		durationKey("minSessionTimeout", &d.MinSessionTimeout, 0, maxDuration).orUnset(),
		durationKey("maxSessionTimeout", &d.MaxSessionTimeout, 0, maxDuration).orUnset(),

		countKey("maxClientCnxns", &d.MaxConnectionsPerAddress, 0, maxCount).orNone(),
		countKey("maxCnxns", &d.MaxConnections, 0, maxCount).orNone(),
		sizeKey("jute.maxbuffer", &d.MaxRequestBytes, 1<<20-1, maxBytes),
		countKey("maxSessions", &d.MaxSessions, 1_000_000, maxCount),
		countKey("maxWatchesPerConnection", &d.MaxWatchesPerConnection, 1_000_000, maxCount),
		sizeKey("clientBufferLimit", &d.ClientBufferLimit, 64<<20, maxBytes),
		sizeKey("memoryLimit", &d.MemoryLimit, 0, maxBytes),
		sizeKey("minFreeDisk", &d.MinFreeDisk, 256<<20, maxBytes),
		countKey("eventLoops", &d.EventLoops, 0, 256),
		sizeKey("maxBatchBytes", &d.MaxBatchBytes, 128<<10, 8<<20),

		switchKey("forceSync", &d.NoSync, "no", "yes"),
		durationKey("fsync.warningthresholdms", &d.SlowSyncWarning, time.Second, maxDuration),
		countKey("snapCount", &d.SnapCount, 0, maxCount).orNone(),
		numberKey("snapSizeLimitInKb", &d.snapSizeLimitKB, 0, maxBytes, parseInteger[int64],
			func(n int64) string { return strconv.FormatInt(n, 10) }).orNone(),
		countKey("autopurge.snapRetainCount", &d.SnapRetainCount, 0, maxCount).orNone(),
		countKey("autopurge.purgeInterval", &d.purgeHours, 0, maxCount).orNone(),
		sizeKey("logRetainBytes", &d.LogRetainBytes, 256<<20, maxBytes),
		durationKey("logRetainTime", &d.LogRetainTime, 0, math.MaxInt64),

		textKey("myid", &d.myID, ""),
		textKey("dynamicConfigFile", &d.dynamicFile, ""),
		choiceKey("peerType", &d.peerType, "participant", "observer"),
		invertedKey("standaloneEnabled", &d.StandaloneDisabled),
		boolKey("reconfigEnabled", &d.ReconfigEnabled),
		boolKey("quorumListenOnAllIPs", &d.QuorumListenOnAllIPs),
		countKey("initLimit", &d.InitLimit, 10, maxCount).orNone(),
		countKey("syncLimit", &d.SyncLimit, 5, maxCount).orNone(),
		durationKey("peerTimeout", &d.PeerTimeout, time.Second, time.Hour),
		boolKey("readonlymode.enabled", &d.ReadOnlyMode),

		boolKey("snapshot.trust.empty", &d.TrustEmptySnapshot),
		invertedKey("extendedTypesEnabled", &d.TTLDisabled),
		boolKey("enforceQuota", &d.EnforceQuota),
		durationKey("znode.container.checkIntervalMs", &d.ContainerCheckInterval, time.Minute, maxDuration),
		countKey("znode.container.maxPerMinute", &d.ContainerMaxPerMinute, 10_000, maxCount),
		durationKey("znode.container.maxNeverUsedIntervalMs", &d.ContainerMaxNeverUsed, 0, math.MaxInt64),

		levelKey("logLevel", &d.LogLevel),
		durationKey("slowRequestThreshold", &d.SlowRequestThreshold, 500*time.Millisecond, maxDuration),
		listKey("4lw.commands.whitelist", &d.FourLetterWords),
		invertedKey("admin.enableServer", &d.adminDisabled),
		hostKey("admin.serverAddress", &d.admin.host),
		portKey("admin.serverPort", &d.admin.port),
		textKey("admin.commandURL", &d.AdminCommandURL, "/commands"),
		invertedKey("admin.snapshot.enabled", &d.AdminSnapshotDisabled),
		boolKey("admin.pprof", &d.AdminPprof),
		boolKey("admin.publicPaths", &d.AdminPublicPaths),
		textKey("metricsProvider.className", &d.metricsClass, ""),
		hostKey("metricsProvider.httpHost", &d.metrics.host),
		portKey("metricsProvider.httpPort", &d.metrics.port),

		switchKey("skipACL", &d.SkipACL, "yes", "no"),
		boolKey("audit.enable", &d.Audit),
		invertedKey("DigestAuthenticationProvider.enabled", &d.DigestDisabled),
		textKey("DigestAuthenticationProvider.digestAlg", &d.DigestAlgorithm, "SHA1"),
		secretKey("DigestAuthenticationProvider.superDigest", &d.SuperDigest),
		textKey("X509AuthenticationProvider.superUser", &d.X509SuperUser, ""),
		textKey(keyJAASFile, &d.JAASFile, ""),
		textKey("sasl.serverconfig", &d.JAASSection, "Server"),
		boolKey("allowSaslFailedClients", &d.AllowSASLFailure),
		boolKey("sessionRequireClientSASLAuth", &d.requireSASL),
		boolKey("enforce.auth.enabled", &d.enforceAuth),
		listKey("enforce.auth.schemes", &d.EnforceAuthSchemes),
		listKey("ensembleAuthName", &d.EnsembleNames),
	}, d.saslKeys(), d.tlsSwitches(), d.clientTLS.keys(clientTLSPrefix), d.quorumTLS.keys(quorumTLSPrefix))
}

// family is a key that may be given many times, as name.suffix.
type family struct {
	name  string
	parse func(suffix, text string) error
	show  func() []Setting // nil if the key is only checked
}

func (d *draft) families() []family {
	return []family{
		{"server", d.parseServer, d.showServers},
		{"superUser", d.parseSuperUser, d.showSuperUsers},
		{"group", d.groups.parseGroup, nil},
		{"weight", d.groups.parseWeight, nil},
		{"authProvider", d.parseAuthProvider, d.showAuthProviders},
	}
}

func (d *draft) parseServer(suffix, text string) error {
	m, err := member.ParseLine("server." + suffix + "=" + text)
	d.Members = append(d.Members, m.String())
	return err
}

func (d *draft) showServers() (settings []Setting) {
	for _, line := range d.Members {
		key, value, _ := strings.Cut(line, "=")
		settings = append(settings, Setting{key, value})
	}
	return settings
}

func (d *draft) parseSuperUser(_, text string) error {
	if text != "" {
		d.SASLSuperUsers = append(d.SASLSuperUsers, text)
	}
	return nil
}

func (d *draft) showSuperUsers() (settings []Setting) {
	for i, user := range d.SASLSuperUsers {
		settings = append(settings, Setting{"superUser." + strconv.Itoa(i+1), user})
	}
	return settings
}

func (d *draft) parseAuthProvider(suffix, class string) error {
	switch class {
	case authPackage + "SASLAuthenticationProvider":
		d.SASLProvider = true
	case authPackage + "X509AuthenticationProvider":
		d.X509Provider = true
	case authPackage + "EnsembleAuthenticationProvider":
		d.EnsembleProvider = true
	case "", authPackage + "DigestAuthenticationProvider", authPackage + "IPAuthenticationProvider":
	default:
		const reason = "is not ZooKeeper's SASL, X509, Ensemble, Digest or IP provider, and no other can be loaded"
		return fmt.Errorf("%.80q: %.120q %s; remove the key once no ACL needs it", "authProvider."+suffix, class, reason)
	}
	return nil
}

func (d *draft) showAuthProviders() (settings []Setting) {
	if d.SASLProvider {
		settings = append(settings, Setting{"authProvider.sasl", authPackage + "SASLAuthenticationProvider"})
	}
	if d.X509Provider {
		settings = append(settings, Setting{"authProvider.x509", authPackage + "X509AuthenticationProvider"})
	}
	if d.EnsembleProvider {
		settings = append(settings, Setting{"authProvider.ensemble", authPackage + "EnsembleAuthenticationProvider"})
	}
	return settings
}
