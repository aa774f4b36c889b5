package config

import (
	"fmt"
	"strings"
	"testing"
)

// The lists here are the keys of the first release. Nothing may be taken out of them.

// releasedSettings take effect. Each value differs from the default, unless no other could stand beside the rest.
const releasedSettings = `
	dataDir=/data dataLogDir=/log clientPort=1 clientPortAddress=10.0.0.1 secureClientPort=2
	secureClientPortAddress=10.0.0.2 tickTime=100 minSessionTimeout=300 maxSessionTimeout=400 maxClientCnxns=5
	maxCnxns=6 jute.maxbuffer=7000 maxSessions=8 maxWatchesPerConnection=9 clientBufferLimit=10000000
	memoryLimit=11000000 minFreeDisk=12 eventLoops=13 maxBatchBytes=14000 forceSync=no fsync.warningthresholdms=15
	snapCount=16 snapSizeLimitInKb=17 autopurge.snapRetainCount=18 autopurge.purgeInterval=0 logRetainBytes=19
	myid=1 server.1=a:2888:3888:observer server.2=b:2888:3888:participant standaloneEnabled=false
	reconfigEnabled=true quorumListenOnAllIPs=true initLimit=20 syncLimit=21 peerTimeout=22 readonlymode.enabled=true
	extendedTypesEnabled=false enforceQuota=true znode.container.checkIntervalMs=23 znode.container.maxPerMinute=24
	znode.container.maxNeverUsedIntervalMs=25 4lw.commands.whitelist=isro,ruok,srvr admin.enableServer=true
	admin.serverAddress=10.0.0.3 admin.serverPort=3 admin.commandURL=/zk admin.snapshot.enabled=false admin.pprof=true
	metricsProvider.className=org.apache.zookeeper.metrics.prometheus.PrometheusMetricsProvider
	metricsProvider.httpHost=10.0.0.4 metricsProvider.httpPort=4 skipACL=yes audit.enable=true
	DigestAuthenticationProvider.enabled=false DigestAuthenticationProvider.digestAlg=SHA-256
	X509AuthenticationProvider.superUser=CN=root java.security.auth.login.config=/jaas sasl.serverconfig=S
	allowSaslFailedClients=true sessionRequireClientSASLAuth=true enforce.auth.enabled=true enforce.auth.schemes=sasl
	superUser.1=root authProvider.sasl=org.apache.zookeeper.server.auth.SASLAuthenticationProvider sslQuorum=true`

// releasedTLSSettings follow "ssl." and "ssl.quorum.".
const releasedTLSSettings = `
	clientAuth=want hostnameVerification=false clientHostnameVerification=true enabledProtocols=TLSv1.2
	ciphersuites=TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256 keyStore.location=/k keyStore.passwordPath=/kp keyStore.type=JKS
	trustStore.location=/t trustStore.passwordPath=/tp trustStore.type=PKCS12`

// releasedUnlistedSettings are known, but Settings hides them or shows only their effect.
const releasedUnlistedSettings = `
	DigestAuthenticationProvider.superDigest=super:abc= dynamicConfigFile= peerType=observer superUser=root
	ssl.protocol=TLS ssl.keyStore.password=x ssl.trustStore.password=x
	ssl.quorum.protocol=TLS ssl.quorum.keyStore.password=x ssl.quorum.trustStore.password=x
	quorum.auth.enableSasl=false quorum.auth.serverRequireSasl=false quorum.auth.learnerRequireSasl=false
	portUnification=false client.portUnification=false admin.portUnification=false admin.forceHttps=false
	admin.needClientAuth=false ssl.crl=false ssl.ocsp=false ssl.quorum.crl=false ssl.quorum.ocsp=false
	ssl.authProvider=x509 fips-mode=false electionAlg=3`

// releasedIgnoredKeys were accepted with any value. A name that ends in x stands for all with its prefix.
const releasedIgnoredKeys = `
	serverCnxnFactory nio.x netty.x commitProcessor.x jvm.pause.x watchManagerName watcherCleanx
	preAllocSize txnLogSizeLimitInKb commitLogCount snapshotSizeFactor snapshot.compression.method
	snapshot.trust.empty digest.enabled serializeLastProcessedZxid.enabled flushDelay maxBatchSize
	maxWriteQueuePollTime maxResponseCacheSize maxGetChildrenResponseCacheSize globalOutstandingLimit
	largeRequestx connectionx request_x throttled_op_wait_time clientPortListenBacklog
	electionPortBindRetry cnxTimeout quorumCnxnTimeoutMs quorum.cnxn.threads.size
	connectToLearnerMasterLimit fastleader.x maxConcurrentx tcpKeepAlive clientTcpKeepAlive
	leaderServes syncEnabled observerMasterPort observer.x learner.x leader.x follower.x
	enableEagerACLCheck ssl.sslProvider ssl.quorum.sslProvider ssl.handshakeDetectionTimeoutMillis
	ssl.quorum.handshakeDetectionTimeoutMillis sslQuorumReloadCertFiles client.certReload
	metricsProvider.exportJvmInfo localSessionsEnabled localSessionsUpgradingEnabled multiAddress.x
	jaasLoginRenew admin.idleTimeout admin.restore.enabled admin.rateLimiterIntervalInMS
	audit.impl.class datadir.autocreate db.autocreate quorum.auth.learner.x quorum.auth.server.x`

func TestReleasedKeysStillWork(t *testing.T) {
	listed := strings.Fields(releasedSettings)
	for setting := range strings.FieldsSeq(releasedTLSSettings) {
		listed = append(listed, clientTLSPrefix+setting, quorumTLSPrefix+setting)
	}
	lines := strings.Fields(releasedUnlistedSettings)
	for key := range strings.FieldsSeq(releasedIgnoredKeys) {
		lines = append(lines, key+"=anything")
	}
	lines = append(lines, listed...)

	c, notices := mustLoad(t, strings.Join(lines, "\n"))
	expectSettings(t, c, strings.Join(listed, " "))
	if text := fmt.Sprint(notices); strings.Contains(text, "unknown key") {
		t.Error(text)
	}
}
