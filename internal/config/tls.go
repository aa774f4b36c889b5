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

// OpenClientTLS reads the stores of the secure client port. It returns nil if there is no such port.
func (c Config) OpenClientTLS() (*keystore.Source, error) {
	return openTLS(clientTLSPrefix, c.ClientTLS, c.Logger)
}

// OpenQuorumTLS reads the stores for TLS between peers. It returns nil if that is off.
func (c Config) OpenQuorumTLS() (*keystore.Source, error) {
	return openTLS(quorumTLSPrefix, c.QuorumTLS, c.Logger)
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

func (c *Config) settleTLS() (err error) {
	if c.SecureClientAddress == "" {
		c.ClientTLS = nil
	} else if c.ClientTLS == nil {
		return errors.New("secureClientPort needs ssl.keyStore.location (Config.ClientTLS)")
	}
	c.ClientTLS, err = settledTLS(clientTLSPrefix, c.ClientTLS)
	if err != nil {
		return err
	}
	c.QuorumTLS, err = settledTLS(quorumTLSPrefix, c.QuorumTLS)
	return err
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
		choiceKey(prefix+"protocol", &t.protocol, "TLS", "TLSv1.2", "TLSv1.3"),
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
		choiceKey(prefix+"type", &s.Type, "PEM", "PKCS12", "JKS"),
	}
}

func (t tlsDraft) options() *keystore.Options {
	// As in Java, protocol names the newest version, not the only one.
	if len(t.Protocols) == 0 && t.protocol == "TLSv1.2" {
		t.Protocols = []string{t.protocol}
	}
	return &t.Options
}
