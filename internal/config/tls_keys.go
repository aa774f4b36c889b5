package config

import (
	"slices"
	"strings"

	"github.com/paddock/paddock/internal/keystore"
)

// tlsDraft is one group of TLS keys while they are read.
type tlsDraft struct {
	keystore.Options
	protocol string
}

func (t *tlsDraft) keys(prefix string) []binding {
	keys := []binding{
		textKey(prefix+"clientAuth", &t.ClientAuth, ""),
		invertedKey(prefix+"hostnameVerification", &t.SkipHostnameVerification),
		boolKey(prefix+"clientHostnameVerification", &t.VerifyClientHostname),
		invertedKey(prefix+"allowReverseDnsLookup", &t.SkipDNSLookups),
		choiceKey(prefix+"protocol", &t.protocol, "TLS", "SSL", "TLSv1.2", "TLSv1.3"),
		listKey(prefix+"enabledProtocols", &t.Protocols),
		listKey(prefix+"ciphersuites", &t.CipherSuites),
	}
	return slices.Concat(keys, storeKeys(prefix+"keyStore.", &t.KeyStore), storeKeys(prefix+"trustStore.", &t.TrustStore))
}

func storeKeys(prefix string, s *keystore.Store) []binding {
	return []binding{
		textKey(prefix+"location", &s.Location, ""),
		secretKey(prefix+"password", &s.Password),
		textKey(prefix+"passwordPath", &s.PasswordPath, ""),
		choiceKey(prefix+"type", &s.Type, "PEM", "PKCS12", "JKS", "BCFKS"),
	}
}

func (t tlsDraft) options() *keystore.Options {
	// As in Java, protocol names the newest version, not the only one.
	if len(t.Protocols) == 0 && t.protocol == "TLSv1.2" {
		t.Protocols = []string{t.protocol}
	}
	return &t.Options
}

// tlsSwitches are the keys that say which ports have TLS.
func (d *draft) tlsSwitches() []binding {
	return []binding{
		boolKey("client.portUnification", &d.ClientPortUnification),
		boolKey("sslQuorum", &d.sslQuorum),
		boolKey("portUnification", &d.QuorumPortUnification),
		boolKey("admin.forceHttps", &d.forceHTTPS),
		boolKey("admin.portUnification", &d.AdminPortUnification),
		boolKey("admin.needClientAuth", &d.adminNeedsCertificate),
	}
}

func (l *loader) assembleClientTLS() {
	hasKey := l.clientTLS.KeyStore.Location != ""
	if l.ClientPortUnification && !hasKey {
		l.warnf("client.portUnification does nothing without ssl.keyStore.location")
		l.ClientPortUnification = false
	}
	if l.servesClientTLS() {
		l.ClientTLS = l.clientTLS.options()
	} else if hasKey {
		l.warnf("ssl.keyStore.location does nothing without secureClientPort: clients are served in plain text")
	}
}

func (l *loader) assembleQuorumTLS() {
	hasKey := l.quorumTLS.KeyStore.Location != ""
	switch {
	case !hasKey && l.sslQuorum && l.standalone():
		l.warnf("sslQuorum does nothing on a standalone server, and would need ssl.quorum.keyStore.location")
		l.QuorumPortUnification = false
	case !hasKey && l.QuorumPortUnification && !l.sslQuorum:
		l.warnf("portUnification does nothing without ssl.quorum.keyStore.location")
		l.QuorumPortUnification = false
	case l.QuorumPortUnification:
		l.warnf("portUnification=true: peers are still accepted in plain text; remove it once all have sslQuorum=true")
		l.QuorumTLS = l.quorumTLS.options()
		l.QuorumDialPlain = !l.sslQuorum
	case l.sslQuorum:
		l.QuorumTLS = l.quorumTLS.options()
	case hasKey && !l.standalone():
		l.warnf("ssl.quorum.keyStore.location does nothing for peers without sslQuorum=true: they talk in plain text")
	}
	if auth := strings.ToLower(l.quorumTLS.ClientAuth); l.QuorumTLS != nil && (auth == "none" || auth == "want") {
		l.warnf("ssl.quorum.clientAuth=%s: whoever reaches the quorum port can pose as a member, with no certificate", auth)
	}
}

// assembleAdminTLS gives the admin port the peers' stores, as ZooKeeper does.
func (l *loader) assembleAdminTLS() {
	if !l.forceHTTPS && !l.AdminPortUnification {
		if l.adminNeedsCertificate {
			l.warnf("admin.needClientAuth does nothing without admin.forceHttps")
		}
		return
	}
	l.AdminPortUnification = !l.forceHTTPS
	l.AdminTLS = l.quorumTLS.options()
	l.AdminTLS.VerifyClientHostname = false
	l.AdminTLS.ClientAuth = "none"
	if l.adminNeedsCertificate {
		l.AdminTLS.ClientAuth = "need"
	}
	if l.adminNeedsCertificate && l.AdminPortUnification {
		l.warnf("admin.needClientAuth does not bind callers in plain text, which admin.portUnification lets in")
	}
}
