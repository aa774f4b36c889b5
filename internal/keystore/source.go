// Package keystore turns ZooKeeper's key stores and trust stores (PEM, PKCS12
// or JKS) into TLS configurations that follow the files as they are renewed.
// It starts no goroutine: a handshake looks at the files, at most once a second.
package keystore

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"
)

const recheckInterval = time.Second

// Source serves the newest usable key and trust store. It is safe for concurrent use.
type Source struct {
	options  Options
	template *tls.Config
	log      *slog.Logger
	resolver resolver
	current  atomic.Pointer[material]
	failing  atomic.Bool // the files differ from the stores in use, and cannot replace them

	checking            sync.Mutex // guards the fields below
	checked             time.Time
	seenKeys, seenTrust content
	lastFailure         string
}

type material struct {
	identity tls.Certificate
	roots    *x509.CertPool // nil without a trust store
}

// Open reads the stores, and fails if they cannot be used.
func Open(options Options, log *slog.Logger) (*Source, error) {
	template, dropped, err := options.template()
	if err != nil {
		return nil, err
	}
	s := &Source{options: options, template: template, log: log, resolver: net.DefaultResolver, checked: time.Now()}
	if _, err := s.load(); err != nil {
		return nil, err
	}
	if len(dropped) > 0 {
		log.Warn("TLS protocols or cipher suites that are unknown or insecure are not offered", "names", dropped)
	}
	return s, nil
}

// load installs the stores if they differ from the ones in use.
func (s *Source) load() (changed bool, err error) {
	keyError := func(err error) error { return fmt.Errorf("keyStore.location=%s: %w", s.options.KeyStore.Location, err) }
	trustError := func(err error) error {
		return fmt.Errorf("trustStore.location=%s: %w", s.options.TrustStore.Location, err)
	}
	keys, err := s.options.KeyStore.read()
	if err != nil {
		return false, keyError(err)
	}
	trust, err := s.options.TrustStore.read()
	if err != nil {
		return false, trustError(err)
	}
	if s.current.Load() != nil && keys == s.seenKeys && trust == s.seenTrust {
		return false, nil
	}
	var m material
	m.identity, err = keys.identity()
	if err != nil {
		return false, keyError(err)
	}
	if s.options.TrustStore.Location != "" {
		m.roots, err = trust.roots()
		if err != nil {
			return false, trustError(err)
		}
	}
	if leaf := m.identity.Leaf; !isValidNow(leaf) {
		from, until := leaf.NotBefore.Format(time.RFC3339), leaf.NotAfter.Format(time.RFC3339)
		if old := s.current.Load(); old != nil && isValidNow(old.identity.Leaf) {
			return false, keyError(fmt.Errorf("its certificate is valid only from %s until %s", from, until))
		}
		s.log.Warn("the TLS certificate has expired or is not yet valid",
			"keyStore", s.options.KeyStore.Location, "from", from, "until", until)
	}
	s.seenKeys = keys
	s.seenTrust = trust
	s.current.Store(&m)
	return true, nil
}

// latest rereads the files if that is due. While another handshake is reading
// them, it returns the stores in use and does not wait.
func (s *Source) latest() *material {
	if !s.checking.TryLock() {
		return s.current.Load()
	}
	defer s.checking.Unlock()
	if time.Since(s.checked) >= recheckInterval {
		s.check()
	}
	return s.current.Load()
}

// Reload rereads the files now, and logs the outcome even if it is the same as last time.
func (s *Source) Reload() {
	s.checking.Lock()
	defer s.checking.Unlock()
	s.lastFailure = ""
	before := s.current.Load()
	s.check()
	if !s.failing.Load() && s.current.Load() == before {
		s.log.Info("the TLS files are unchanged",
			"keyStore", s.options.KeyStore.Location, "expires", before.identity.Leaf.NotAfter)
	}
}

func (s *Source) check() {
	changed, err := s.load()
	s.checked = time.Now()
	s.failing.Store(err != nil)
	if err == nil {
		s.lastFailure = ""
	} else if err.Error() != s.lastFailure {
		s.lastFailure = err.Error()
		s.log.Error("renewed TLS files cannot be used; the earlier ones stay in use", "error", err)
	}
	m := s.current.Load()
	if changed {
		s.log.Info("loaded renewed TLS files", "keyStore", s.options.KeyStore.Location, "expires", m.identity.Leaf.NotAfter)
	}
}

// Status looks at the files if that is due. It returns when the certificate
// in use expires, and whether renewed files are being refused.
func (s *Source) Status() (expires time.Time, renewalFailed bool) {
	return s.latest().identity.Leaf.NotAfter, s.failing.Load()
}

// ServerConfig returns a configuration for accepting, which follows every renewal.
func (s *Source) ServerConfig() *tls.Config {
	config := s.template.Clone()
	config.GetConfigForClient = s.configForClient
	return config
}

// ClientConfig returns the configuration for one connection, which was dialled as host and reached remote.
func (s *Source) ClientConfig(ctx context.Context, host string, remote net.Addr) *tls.Config {
	m := s.latest()
	config := s.template.Clone()
	config.ServerName = host
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &m.identity, nil }
	// crypto/tls can leave the name to its caller only by leaving the chain too.
	config.InsecureSkipVerify = true
	config.VerifyConnection = func(state tls.ConnectionState) error {
		err := m.verifyChain(state.PeerCertificates, x509.ExtKeyUsageServerAuth)
		if err != nil || s.options.SkipHostnameVerification {
			return err
		}
		return s.verifyServerHost(ctx, state.PeerCertificates[0], host, addressOf(remote))
	}
	return config
}

func (s *Source) configForClient(hello *tls.ClientHelloInfo) (*tls.Config, error) {
	m := s.latest()
	config := s.template.Clone()
	config.Certificates = []tls.Certificate{m.identity}
	config.ClientCAs = m.roots
	if s.options.VerifyClientHostname && !s.options.SkipHostnameVerification {
		config.VerifyConnection = func(state tls.ConnectionState) error {
			if len(state.PeerCertificates) == 0 {
				return nil // ClientAuth allowed that
			}
			return s.verifyClientHost(hello.Context(), state.PeerCertificates[0], addressOf(hello.Conn.RemoteAddr()))
		}
	}
	return config, nil
}

func (m *material) verifyChain(chain []*x509.Certificate, usage x509.ExtKeyUsage) error {
	options := x509.VerifyOptions{Roots: m.roots, Intermediates: x509.NewCertPool(), KeyUsages: []x509.ExtKeyUsage{usage}}
	for _, certificate := range chain[1:] {
		options.Intermediates.AddCert(certificate)
	}
	_, err := chain[0].Verify(options)
	return err
}

// addressOf returns the zero address, which no certificate names, for a connection that is not TCP.
func addressOf(remote net.Addr) netip.Addr {
	tcp, _ := remote.(*net.TCPAddr)
	return bare(tcp.AddrPort().Addr())
}
