package config

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/paddock/paddock/internal/keystore"
)

const (
	clientTLSPrefix = "ssl."
	quorumTLSPrefix = "ssl.quorum."
)

// OpenClientTLS reads the stores for clients. It returns nil if no client port has TLS.
func (c Config) OpenClientTLS() (*keystore.Source, error) {
	return openTLS(clientTLSPrefix, c.ClientTLS, c.Logger)
}

// OpenAdminTLS reads the stores of the admin port. It returns nil if that has no TLS.
func (c Config) OpenAdminTLS() (*keystore.Source, error) {
	return openTLS(quorumTLSPrefix, c.AdminTLS, c.Logger)
}

// OpenQuorumTLS reads the stores for TLS between peers, and logs a warning if peers
// with these settings would turn this server away. It returns nil if TLS is off or there are no peers.
func (c Config) OpenQuorumTLS() (*keystore.Source, error) {
	if c.standalone() {
		return nil, nil
	}
	source, err := openTLS(quorumTLSPrefix, c.QuorumTLS, c.Logger)
	if source == nil {
		return nil, err
	}
	self, _, err := c.ownLine()
	host := self.Host
	if self.Wildcard() {
		host = ""
	}
	switch refusal := source.CheckAsPeer(host); {
	case refusal != nil:
		c.Logger.Warn("peers with these ssl.quorum settings will refuse this server's certificate, "+
			"even if they accepted it under ZooKeeper", "reason", refusal)
	case host == "" && !c.QuorumTLS.SkipHostnameVerification:
		c.Logger.Info("peers must know this server by a name in its certificate, unless "+
			"ssl.quorum.hostnameVerification=false; ZooKeeper 3.9 does not check that by default", "names", source.Hosts())
	}
	return source, err
}

func openTLS(keyPrefix string, options *keystore.Options, log *slog.Logger) (*keystore.Source, error) {
	if options == nil {
		return nil, nil
	}
	source, err := keystore.Open(*options, log)
	if err != nil {
		return nil, fmt.Errorf("%s%w", keyPrefix, err)
	}
	return source, nil
}

func (c *Config) servesClientTLS() bool {
	return c.SecureClientAddress != "" || c.ClientPortUnification
}

func (c *Config) settleTLS() (err error) {
	switch {
	case !c.servesClientTLS():
		c.ClientTLS = nil
	case c.ClientTLS == nil:
		return errors.New("secureClientPort or client.portUnification needs ssl.keyStore.location (Config.ClientTLS)")
	}
	if c.AdminAddress == "" {
		c.AdminTLS = nil
		c.AdminPortUnification = false
	}
	switch {
	case c.QuorumPortUnification && c.QuorumTLS == nil:
		return errors.New("portUnification needs ssl.quorum.keyStore.location (Config.QuorumTLS)")
	case c.QuorumDialPlain && !c.QuorumPortUnification:
		return errors.New("a server that calls its peers in plain text (Config.QuorumDialPlain) needs portUnification")
	case c.AdminPortUnification && c.AdminTLS == nil:
		return errors.New("admin.portUnification needs ssl.quorum.keyStore.location (Config.AdminTLS)")
	}
	c.ClientTLS, err = settledTLS(clientTLSPrefix, c.ClientTLS)
	if err != nil {
		return err
	}
	c.QuorumTLS, err = settledTLS(quorumTLSPrefix, c.QuorumTLS)
	if err != nil {
		return err
	}
	c.AdminTLS, err = settledTLS(quorumTLSPrefix, c.AdminTLS)
	if err != nil {
		return fmt.Errorf("for admin.forceHttps or admin.portUnification: %w", err)
	}
	return nil
}

// settledTLS returns a validated copy, since callers may share one value between servers.
func settledTLS(keyPrefix string, options *keystore.Options) (*keystore.Options, error) {
	if options == nil {
		return nil, nil
	}
	settled := *options
	settled.ClientAuth = cmp.Or(strings.ToLower(options.ClientAuth), "need")
	if err := settled.Validate(); err != nil {
		return nil, fmt.Errorf("%s%w", keyPrefix, err)
	}
	return &settled, nil
}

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
