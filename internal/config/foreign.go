package config

import (
	"slices"
	"strings"
)

// The lists here hold ZooKeeper's keys that Paddock does not act on. A name
// that ends in * stands for every key that starts so.

// ignoredKeys tune the JVM or parts of ZooKeeper that Paddock does not have.
func ignoredKeys() []string {
	return strings.Fields(`
		serverCnxnFactory nio.* netty.* commitProcessor.* jvm.pause.* watchManagerName watcherClean*
		preAllocSize txnLogSizeLimitInKb commitLogCount snapshotSizeFactor snapshot.compression.method
		snapshot.trust.empty digest.enabled serializeLastProcessedZxid.enabled flushDelay maxBatchSize
		maxWriteQueuePollTime maxResponseCacheSize maxGetChildrenResponseCacheSize globalOutstandingLimit
		largeRequest* connection* request_* throttled_op_wait_time clientPortListenBacklog
		electionPortBindRetry cnxTimeout quorumCnxnTimeoutMs quorum.cnxn.threads.size
		connectToLearnerMasterLimit fastleader.* maxConcurrent* tcpKeepAlive clientTcpKeepAlive
		leaderServes syncEnabled observerMasterPort observer.* learner.* leader.* follower.*
		enableEagerACLCheck ssl.sslProvider ssl.quorum.sslProvider ssl.handshakeDetectionTimeoutMillis
		ssl.quorum.handshakeDetectionTimeoutMillis sslQuorumReloadCertFiles client.certReload
		metricsProvider.exportJvmInfo localSessionsEnabled localSessionsUpgradingEnabled multiAddress.*
		admin.idleTimeout admin.restore.enabled admin.rateLimiterIntervalInMS
		audit.impl.class datadir.autocreate db.autocreate quorum.auth.learner.* quorum.auth.server.*`)
}

// refusal names keys that it would be unsafe to ignore.
type refusal struct {
	names    string
	harmless string // the value that asks for nothing, if there is one
	reason   string
}

func refusals() []refusal {
	return []refusal{
		{"group.* weight.* oraclePath", "", "only majority quorums are supported"},
		{"kerberos.* SASLAuthenticationProvider.*", "", "this security setting is not known"},
		{"quorum.auth.enableSasl quorum.auth.serverRequireSasl quorum.auth.learnerRequireSasl", "false",
			"SASL between peers is not supported; use sslQuorum"},
		{"portUnification client.portUnification admin.portUnification", "false",
			"one port cannot serve both TLS and plain text"},
		{"admin.forceHttps admin.needClientAuth", "false",
			"the admin port has no TLS; keep it on loopback with admin.serverAddress, or set admin.enableServer=false"},
		{"ssl.crl ssl.ocsp ssl.quorum.crl ssl.quorum.ocsp", "false", "certificate revocation is not checked"},
		{"ssl.authProvider", "x509", "certificates give only x509 identities"},
		{"fips-mode", "false", "this key cannot select FIPS cryptography"},
		{"ensembleAuthName", "", "the ensemble scheme is not supported"},
		{"electionAlg", "3", "3 is the only legal value"},
		{"ssl.* quorum.auth.* enforce.auth.* sasl.* DigestAuthenticationProvider.* X509AuthenticationProvider.*", "",
			"this security setting is not implemented"},
	}
}

func refusalOfKey(key string) (refusal, bool) {
	for _, refusal := range refusals() {
		if keyListed(strings.Fields(refusal.names), key) {
			return refusal, true
		}
	}
	return refusal{}, false
}

func keyListed(names []string, key string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		prefix, isPrefix := strings.CutSuffix(name, "*")
		return key == name || isPrefix && strings.HasPrefix(key, prefix)
	})
}
