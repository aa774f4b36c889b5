package config

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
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
