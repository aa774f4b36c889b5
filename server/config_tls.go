package server

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"github.com/paddock/paddock/internal/keystore"
)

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

	Protocols    []string // TLSv1.2 and TLSv1.3; default both
	CipherSuites []string // IANA names; default Go's choice

	keyPrefix string // for errors
}

// TLSStore names a key store or a trust store.
type TLSStore struct {
	Location     string // the file; in PEM, a key store has the key and the chain together
	Password     string
	PasswordPath string // a file holding the password; it wins over Password
	Type         string // PEM, PKCS12 or JKS; default by the extension
}

const (
	clientTLSPrefix = "ssl."
	quorumTLSPrefix = "ssl.quorum."
)

func (t *TLSConfig) options() keystore.Options {
	return keystore.Options{
		KeyStore:                 keystore.Store(t.KeyStore),
		TrustStore:               keystore.Store(t.TrustStore),
		ClientAuth:               t.ClientAuth,
		SkipHostnameVerification: t.SkipHostnameVerification,
		VerifyClientHostname:     t.VerifyClientHostname,
		Protocols:                t.Protocols,
		CipherSuites:             t.CipherSuites,
	}
}

// open reads the stores.
func (t *TLSConfig) open(log *slog.Logger) (*keystore.Source, error) {
	source, err := keystore.Open(t.options(), log)
	if err != nil {
		return nil, fmt.Errorf("%s%w", t.keyPrefix, err)
	}
	return source, nil
}

func (c *Config) settleTLS() (err error) {
	if c.SecureClientAddress == "" {
		c.ClientTLS = nil
	} else if c.ClientTLS == nil {
		return errors.New("secureClientPort needs ssl.keyStore.location (Config.ClientTLS)")
	}
	if c.ClientTLS, err = c.ClientTLS.settled(clientTLSPrefix); err != nil {
		return err
	}
	c.QuorumTLS, err = c.QuorumTLS.settled(quorumTLSPrefix)
	return err
}

// settled returns a validated copy, since callers may share one value between servers.
func (t *TLSConfig) settled(keyPrefix string) (*TLSConfig, error) {
	if t == nil {
		return nil, nil
	}
	settled := *t
	settled.keyPrefix, settled.ClientAuth = keyPrefix, cmp.Or(strings.ToLower(t.ClientAuth), "need")
	if err := settled.options().Validate(); err != nil {
		return nil, fmt.Errorf("%s%w", keyPrefix, err)
	}
	return &settled, nil
}

// tlsDraft is one group of TLS keys while they are read.
type tlsDraft struct {
	TLSConfig
	protocol string
}

func (t *tlsDraft) keys(prefix string) []configKey {
	keys := []configKey{
		textKey(prefix+"clientAuth", &t.ClientAuth, ""),
		invertedKey(prefix+"hostnameVerification", &t.SkipHostnameVerification),
		boolKey(prefix+"clientHostnameVerification", &t.VerifyClientHostname),
		choiceKey(prefix+"protocol", &t.protocol, "TLS", "TLSv1.2", "TLSv1.3"),
		listKey(prefix+"enabledProtocols", &t.Protocols),
		listKey(prefix+"ciphersuites", &t.CipherSuites),
	}
	return append(append(keys, t.KeyStore.keys(prefix+"keyStore.")...), t.TrustStore.keys(prefix+"trustStore.")...)
}

func (s *TLSStore) keys(prefix string) []configKey {
	return []configKey{
		textKey(prefix+"location", &s.Location, ""),
		secretKey(prefix+"password", &s.Password),
		textKey(prefix+"passwordPath", &s.PasswordPath, ""),
		choiceKey(prefix+"type", &s.Type, "PEM", "PKCS12", "JKS"),
	}
}

func (t tlsDraft) config() *TLSConfig {
	// As in Java, protocol names the newest version, not the only one.
	if len(t.Protocols) == 0 && t.protocol == "TLSv1.2" {
		t.Protocols = []string{t.protocol}
	}
	return &t.TLSConfig
}
