package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/paddock/paddock/internal/ensemble/member"
)

// assemble turns the keys that were read into a Config, by ZooKeeper's rules
// for keys that depend on each other.
func (l *loader) assemble() (Config, error) {
	if l.hasFile && l.DataDir == "" {
		return Config{}, errors.New("dataDir is not set")
	}
	l.DataDir = cmp.Or(l.DataDir, DefaultDataDir)
	l.KeepAllFiles = l.purgeHours == 0
	l.SnapSizeLimitBytes = l.snapSizeLimitKB << 10
	for _, step := range []func() error{l.assembleID, l.assembleListeners, l.checkQuorums, l.assembleSecurity} {
		if err := step(); err != nil {
			return Config{}, err
		}
	}
	for _, word := range l.FourLetterWords {
		if word != "*" && !slices.Contains(strings.Fields(knownWordList), word) {
			l.warnf("4lw.commands.whitelist: %.40q is not a four-letter command; commas separate them", word)
			break
		}
	}
	if l.MaxRequestBytes > maxRequestBytes {
		l.warnf("jute.maxbuffer=%d counts as %d (31 MiB), the largest request", l.MaxRequestBytes, maxRequestBytes)
		l.MaxRequestBytes = maxRequestBytes
	}
	if l.SkipACL {
		l.warnf("skipACL=yes: every client may do everything")
	}
	if l.NoSync {
		l.warnf("forceSync=no: a power cut can lose acknowledged writes")
	}
	c, err := l.WithDefaults()
	// Leave the logger unset: the caller may install its default one after Load returns.
	c.Logger = nil
	return c, err
}

func (l *loader) assembleID() (err error) {
	origin := "myid"
	if l.myID == "" {
		origin = filepath.Join(l.DataDir, "myid")
		text, err := readText(origin)
		switch {
		case (l.standalone() || len(l.Members) == 0) && (err != nil || strings.TrimSpace(text) == ""):
			return nil
		case errors.Is(err, fs.ErrNotExist):
			const remedy = "write this server's number N of its server.N line there, or set PADDOCK_MYID"
			return fmt.Errorf("myid: %s is missing; %s", origin, remedy)
		case err != nil:
			return fmt.Errorf("myid: %w", err)
		}
		l.myID, _, _ = strings.Cut(strings.TrimSpace(text), "\n")
	}
	l.ID, err = member.ParseID(l.myID)
	if err != nil {
		return fmt.Errorf("%s: %w", origin, err)
	}
	return nil
}

func (l *loader) assembleListeners() error {
	if _, err := l.MemberSet(); err != nil {
		return err
	}
	self, listed, err := l.ownLine()
	if err != nil {
		return err
	}
	if listed && l.peerType != "" && self.Observer != (l.peerType == "observer") {
		l.warnf("peerType=%s is overridden by the line %s", l.peerType, self)
	}

	// To ZooKeeper port 0 is no port. Only where that would leave no listener does it pick a free one.
	if l.secure.port == "0" {
		l.secure.port = ""
	}
	if l.client.port == "0" && (l.secure.port != "" || self.ClientPort != 0) {
		l.client.port = ""
	}
	if err := l.adoptClientPart(self); err != nil {
		return err
	}
	defaultHost := "0.0.0.0"
	if !l.hasFile {
		defaultHost = defaultClientHost
	}
	switch {
	case l.secure.port == "" && l.secure.host != "":
		return errors.New("secureClientPortAddress is set, but secureClientPort is not")
	case l.client.port != "" || l.secure.port != "":
	case l.hasFile:
		return errors.New(`no client port is set: set clientPort, or end this server's server.N line with ";2181"`)
	default:
		l.client.port = defaultClientPort
	}

	adminHost := cmp.Or(l.secure.host, defaultHost)
	if l.secure.port != "" {
		l.SecureClientAddress = l.secure.address(defaultHost)
	}
	if l.client.port != "" {
		l.ClientAddress = l.client.address(defaultHost)
		adminHost = cmp.Or(l.client.host, defaultHost)
	}
	l.assembleAdmin(adminHost)
	l.assembleMetrics(defaultHost)
	return nil
}

func (l *loader) assembleAdmin(defaultHost string) {
	if l.adminDisabled {
		return
	}
	l.AdminOptional = l.admin.port == ""
	l.admin.port = cmp.Or(l.admin.port, "8080")
	l.AdminAddress = l.admin.address(defaultHost)
}

func (l *loader) assembleMetrics(defaultHost string) {
	switch {
	case l.metricsClass == prometheusClass:
		l.metrics.port = cmp.Or(l.metrics.port, "7000")
		l.MetricsAddress = l.metrics.address(defaultHost)
	case l.metricsClass != "" && !strings.HasPrefix(l.metricsClass, builtInMetrics):
		l.warnf("metricsProvider.className: %.120q cannot be loaded; the admin port serves /metrics", l.metricsClass)
	case l.metrics != (listenerDraft{}):
		l.warnf("metricsProvider.httpHost and httpPort do nothing without metricsProvider.className=%s", prometheusClass)
	}
}

// adoptClientPart merges the client part of this server's line with clientPort
// and clientPortAddress. Of a wildcard and a single address, the narrower wins.
func (l *loader) adoptClientPart(self member.Member) error {
	if self.ClientPort == 0 {
		return nil
	}
	port := strconv.Itoa(self.ClientPort)
	if l.client.port != "" && l.client.port != port {
		return fmt.Errorf("clientPort=%s disagrees with %s", l.client.port, self)
	}
	l.client.port = port
	switch {
	case l.client.host == "" || net.ParseIP(l.client.host).IsUnspecified():
		l.client.host = self.ClientHost
	case !net.ParseIP(self.ClientHost).IsUnspecified() && !sameHost(l.client.host, self.ClientHost):
		return fmt.Errorf("clientPortAddress=%.80q disagrees with %s", l.client.host, self)
	}
	return nil
}

// sameHost is false only for two different IP addresses. Names are not
// compared, since they need not resolve yet.
func sameHost(a, b string) bool {
	ipA, ipB := net.ParseIP(a), net.ParseIP(b)
	return ipA == nil || ipB == nil || ipA.Equal(ipB)
}

func (l *loader) assembleSecurity() error {
	l.assembleClientTLS()
	l.assembleQuorumTLS()
	l.assembleAdminTLS()
	if l.SuperDigest != "" && strings.Count(l.SuperDigest, ":") != 1 {
		l.warnf("DigestAuthenticationProvider.superDigest is not of the form user:base64hash, so nobody matches it")
		l.SuperDigest = ""
	}

	switch {
	case l.requireSASL:
		// One scheme of the list is enough for a client, so any other would undo this key.
		l.EnforceAuthSchemes = []string{"sasl"}
	case l.enforceAuth && len(l.EnforceAuthSchemes) == 0:
		return errors.New("enforce.auth.enabled needs enforce.auth.schemes")
	case !l.enforceAuth && len(l.EnforceAuthSchemes) > 0:
		l.warnf("enforce.auth.schemes does nothing without enforce.auth.enabled=true")
		l.EnforceAuthSchemes = nil
	}
	l.noteSASL()
	if l.SASLProvider && l.JAASFile == "" {
		l.warnf("the SASL authProvider is set, but no client can use it without %s", keyJAASFile)
	}
	return nil
}
