package config

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/znode/acl"
	"github.com/paddock/paddock/internal/znode/write"
)

// Where a server keeps its data and listens for clients, unless it is told.
const (
	DefaultDataDir       = "./paddock-data"
	DefaultClientAddress = defaultClientHost + ":" + defaultClientPort
)

const (
	defaultClientHost = "127.0.0.1"
	defaultClientPort = "2181"

	// maxRequestBytes leaves room in a transaction for the ACLs of a node and its parent.
	maxRequestBytes = write.MaxTxnBytes - 1<<20

	defaultWordList = "conf envi isro mntr ruok srvr stat"
	knownWordList   = "conf cons crst dirs dump envi gtmk hash isro mntr ruok srst srvr stat stmk wchc wchp wchs"
)

// WithDefaults validates c and fills in its defaults, without reading a file.
// In the result, Members is empty exactly when the server is standalone,
// FourLetterWords spells out every word allowed, and ClientTLS is set exactly
// when a client port has TLS. Applying it again changes nothing.
func (c Config) WithDefaults() (Config, error) {
	d := draft{Config: c}
	for _, key := range d.keys() {
		if key.settle == nil {
			continue
		}
		if err := key.settle(); err != nil {
			return c, fmt.Errorf("%s: %w", key.name, err)
		}
	}
	c = d.Config
	if c.MaxRequestBytes > maxRequestBytes {
		return c, fmt.Errorf("jute.maxbuffer: %d is above the limit of %d", c.MaxRequestBytes, maxRequestBytes)
	}
	c.DataLogDir = cmp.Or(c.DataLogDir, c.DataDir)
	c.SnapRetainCount = max(c.SnapRetainCount, 3)
	c.Logger = cmp.Or(c.Logger, slog.Default())
	c.AdminCommandURL = "/" + strings.Trim(c.AdminCommandURL, "/")
	if c.AdminCommandURL == "/" || strings.ContainsAny(c.AdminCommandURL, " \t{}?#%") {
		return c, fmt.Errorf("admin.commandURL: %q is not a path such as /commands", c.AdminCommandURL)
	}
	c.settleWords()
	steps := []func() error{c.settleSessions, c.settleMembers, c.settleAddresses, c.settleTLS, c.settleAuth}
	for _, settle := range steps {
		if err := settle(); err != nil {
			return c, err
		}
	}
	return c, nil
}

func (c *Config) settleWords() {
	words := slices.Concat(c.FourLetterWords, []string{"srvr"})
	switch {
	case c.FourLetterWords == nil:
		words = strings.Fields(defaultWordList)
	case slices.Contains(words, "*"):
		words = strings.Fields(knownWordList)
	case c.ReadOnlyMode:
		words = append(words, "isro")
	}
	slices.Sort(words)
	c.FourLetterWords = slices.Compact(words)
}

func (c *Config) settleSessions() error {
	c.MinSessionTimeout = cmp.Or(c.MinSessionTimeout, 2*c.TickTime)
	c.MaxSessionTimeout = cmp.Or(c.MaxSessionTimeout, 20*c.TickTime)
	if c.MinSessionTimeout > c.MaxSessionTimeout {
		const hint = "unless set, they are 2 and 20 times tickTime"
		return fmt.Errorf("minSessionTimeout (%v) is above maxSessionTimeout (%v); %s",
			c.MinSessionTimeout, c.MaxSessionTimeout, hint)
	}
	return nil
}

func (c *Config) settleMembers() error {
	self, listed, err := c.ownLine()
	if err != nil {
		return err
	}
	if listed && c.ClientAddress == "" && self.ClientPort != 0 {
		c.ClientAddress = net.JoinHostPort(self.ClientHost, strconv.Itoa(self.ClientPort))
	}
	set, err := c.MemberSet()
	c.Members = nil
	if !set.Standalone() {
		for _, m := range set.Members {
			c.Members = append(c.Members, m.String())
		}
	}
	return err
}

func (c Config) standalone() bool { return len(c.Members) <= 1 && !c.StandaloneDisabled }

// ownLine finds this server in Members. A lone line is a standalone server's own.
func (c Config) ownLine() (self member.Member, listed bool, err error) {
	for _, line := range c.Members {
		m, err := member.ParseLine(line)
		if err != nil {
			return self, false, err
		}
		if m.ID == c.ID || c.standalone() {
			self, listed = m, true
		}
	}
	return self, listed, nil
}

// MemberSet returns the membership that the configuration gives.
func (c Config) MemberSet() (member.Set, error) {
	if c.standalone() {
		return member.Set{Members: []member.Member{{ID: c.ID}}}, nil
	}
	members := make([]member.Member, len(c.Members))
	for i, line := range c.Members {
		m, err := member.ParseLine(line)
		if err != nil {
			return member.Set{}, err
		}
		members[i] = m
	}
	set, err := member.NewSet(members)
	if err != nil {
		return set, err
	}
	if len(members) == 0 {
		return set, errors.New("standaloneEnabled=false needs at least one server.N line")
	}
	if len(set.Voters()) == 0 {
		return set, errors.New("every server.N line is an observer, and an ensemble needs a participant")
	}
	if _, listed := set.Find(c.ID); !listed {
		const remedy = "add it, or correct myid; a server that is leaving needs no restart"
		return set, fmt.Errorf("myid is %d, but there is no server.%d line: %s", c.ID, c.ID, remedy)
	}
	return set, nil
}

func (c *Config) settleAddresses() error {
	if c.ClientAddress == "" && c.SecureClientAddress == "" {
		c.ClientAddress = DefaultClientAddress
	}
	for _, listener := range []struct{ key, address string }{
		{"clientPort", c.ClientAddress},
		{"secureClientPort", c.SecureClientAddress},
		{"admin.serverPort", c.AdminAddress},
		{"metricsProvider.httpPort", c.MetricsAddress},
	} {
		if listener.address == "" {
			continue
		}
		_, port, _ := net.SplitHostPort(listener.address)
		if _, err := strconv.ParseUint(port, 10, 16); err != nil {
			return fmt.Errorf("%s: the address %q is not host:port with a port from 0 to 65535", listener.key, listener.address)
		}
	}
	if c.ClientAddress == c.SecureClientAddress && !strings.HasSuffix(c.ClientAddress, ":0") {
		return fmt.Errorf("clientPort and secureClientPort are both %s, and must differ", c.ClientAddress)
	}
	return nil
}

func (c *Config) settleAuth() error {
	c.SASLProvider = c.SASLProvider || c.JAASFile != ""
	c.X509Provider = c.X509Provider || c.servesClientTLS()
	c.EnsembleProvider = c.EnsembleProvider || len(c.EnsembleNames) > 0
	if _, err := acl.Digest(c.DigestAlgorithm, ""); err != nil {
		return fmt.Errorf("DigestAuthenticationProvider.digestAlg: %w", err)
	}
	if c.SuperDigest != "" && strings.Count(c.SuperDigest, ":") != 1 {
		return errors.New("DigestAuthenticationProvider.superDigest: it is not of the form user:base64hash")
	}
	for _, scheme := range c.EnforceAuthSchemes {
		switch {
		case !slices.Contains([]string{"digest", "ip", "sasl", "x509"}, scheme):
			return fmt.Errorf("enforce.auth.schemes: %q is not digest, ip, sasl or x509", scheme)
		case scheme == "sasl" && c.JAASFile == "":
			return errors.New("sessionRequireClientSASLAuth or enforce.auth.schemes asks for sasl, which needs " + keyJAASFile)
		case scheme == "x509" && !c.servesClientTLS():
			return errors.New("enforce.auth.schemes: x509 needs secureClientPort or client.portUnification")
		case scheme == "digest" && c.DigestDisabled:
			return errors.New("enforce.auth.schemes: digest is turned off by DigestAuthenticationProvider.enabled")
		}
	}
	return nil
}
