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
		digest.enabled serializeLastProcessedZxid.enabled flushDelay maxBatchSize
		maxWriteQueuePollTime maxResponseCacheSize maxGetChildrenResponseCacheSize globalOutstandingLimit
		largeRequest* connection* request_* throttled_op_wait_time clientPortListenBacklog
		electionPortBindRetry cnxTimeout quorumCnxnTimeoutMs quorum.cnxn.threads.size
		connectToLearnerMasterLimit fastleader.* maxConcurrent* tcpKeepAlive clientTcpKeepAlive
		leaderServes syncEnabled observerMasterPort observer.* learner.* leader.* follower.*
		enableEagerACLCheck ssl.sslProvider ssl.quorum.sslProvider ssl.handshakeDetectionTimeoutMillis
		ssl.quorum.handshakeDetectionTimeoutMillis sslQuorumReloadCertFiles client.certReload
		metricsProvider.exportJvmInfo localSessionsEnabled localSessionsUpgradingEnabled multiAddress.*
		admin.idleTimeout admin.restore.enabled admin.rateLimiterIntervalInMS
		audit.impl.class datadir.autocreate db.autocreate quorum.auth.learner.* quorum.auth.server.*
		admin.httpVersion bitHashCacheSize closeSessionTxn.enabled forceSnapshotSync intBufferStartingSizeBytes
		forward_learner_requests_to_commit_processor_disabled jmx.* leaderConnectDelayDuringRetryMs
		maxInProcessingDeadWatchers messageTracker.* observerMaster.* pathStats.* metricsProvider.numWorkerThreads
		metricsProvider.maxQueueSize metricsProvider.workerShutdownTimeoutMs jute.maxbuffer.extrasize
		client.secure clientCnxnSocket disableAutoWatchReset request.timeout emulate353TTLNodes`)
}

// lenientKeys are those for which ZooKeeper takes the default in place of a value that it
// cannot read, and whose default is safe. Any other key's bad value stops start-up.
func lenientKeys() []string {
	return strings.Fields(`
		skipACL forceSync jute.maxbuffer fsync.warningthresholdms snapCount snapSizeLimitInKb maxCnxns
		readonlymode.enabled extendedTypesEnabled enforceQuota znode.container.* admin.enableServer admin.serverPort
		client.portUnification allowSaslFailedClients snapshot.trust.empty`)
}

// caveat names keys that start a server, though they do not do here what they do in ZooKeeper.
type caveat struct{ names, text string }

func caveats() []caveat {
	return []caveat{
		{"fips-mode",
			"it selects no cryptography, and peers' names are checked unless ssl.quorum.hostnameVerification=false"},
		{"quorum.auth.enableSasl quorum.auth.learnerRequireSasl",
			"there is no SASL between peers, and this server did not demand it of callers; sslQuorum authenticates them"},
		{"IPAuthenticationProvider.usexforwardedfor", "the admin port takes only the digest super user"},
	}
}

// refusal names keys that it would be unsafe to ignore.
type refusal struct {
	names    string
	harmless string // the value that asks for nothing, if there is one
	reason   string
}

func refusals() []refusal {
	return []refusal{
		{"quorum.auth.serverRequireSasl", "false",
			"SASL between peers is not supported; authenticate them with sslQuorum, and remove this key"},
		{"ssl.crl ssl.ocsp ssl.quorum.crl ssl.quorum.ocsp", "false",
			"certificate revocation is not checked; issue short-lived certificates, and remove this key"},
		{"ssl.context.supplier.class ssl.quorum.context.supplier.class", "",
			"no Java class can be loaded; give keyStore.location and trustStore.location instead"},
		{"ssl.authProvider", "x509", "certificates give only x509 identities; remove this key once no ACL needs another"},
		{"electionAlg", "3", "3 is the only legal value"},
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
