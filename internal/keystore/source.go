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
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	recheckInterval = time.Second
	lookupTimeout   = 5 * time.Second
)

// Source serves the newest usable key and trust store. It is safe for concurrent use.
type Source struct {
	options  Options
	template *tls.Config
	log      *slog.Logger
	current  atomic.Pointer[material]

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
	s := &Source{options: options, template: template, log: log, checked: time.Now()}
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
	if expiry := m.identity.Leaf.NotAfter; time.Now().After(expiry) {
		s.log.Warn("the TLS certificate has expired", "keyStore", s.options.KeyStore.Location, "expired", expiry)
	}
	s.seenKeys, s.seenTrust = keys, trust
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
	if time.Since(s.checked) < recheckInterval {
		return s.current.Load()
	}
	changed, err := s.load()
	s.checked = time.Now()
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
	return m
}

// Configs returns configurations for accepting and for dialling. The server's
// follows every renewal. The client's follows a renewed key, but trusts only
// the roots of this moment, so call Configs for each dial; set its ServerName.
func (s *Source) Configs() (server, client *tls.Config) {
	server = s.template.Clone()
	server.GetConfigForClient = s.configForClient

	client = s.template.Clone()
	client.RootCAs = s.latest().roots
	client.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		return &s.latest().identity, nil
	}
	if s.options.SkipHostnameVerification {
		// crypto/tls can skip the name only by skipping the chain too, so check that here.
		client.InsecureSkipVerify = true
		client.VerifyConnection = s.verifyChain
	}
	return server, client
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
			return verifyClientHost(hello.Context(), state.PeerCertificates[0], hello.Conn.RemoteAddr())
		}
	}
	return config, nil
}

func (s *Source) verifyChain(state tls.ConnectionState) error {
	intermediates := x509.NewCertPool()
	for _, certificate := range state.PeerCertificates[1:] {
		intermediates.AddCert(certificate)
	}
	_, err := state.PeerCertificates[0].Verify(x509.VerifyOptions{Roots: s.latest().roots, Intermediates: intermediates})
	return err
}

func verifyClientHost(ctx context.Context, certificate *x509.Certificate, remote net.Addr) error {
	host, _, err := net.SplitHostPort(remote.String())
	if err != nil {
		return err
	}
	if certificate.VerifyHostname(host) == nil {
		return nil
	}
	var names []string
	if len(certificate.DNSNames) > 0 {
		ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
		defer cancel()
		names, _ = net.DefaultResolver.LookupAddr(ctx, host) // a failed lookup gives no names, which is refused below
	}
	for _, name := range names {
		if certificate.VerifyHostname(strings.TrimSuffix(name, ".")) == nil {
			return nil
		}
	}
	const hint = "see clientHostnameVerification"
	return fmt.Errorf("the certificate of %q names neither its address %s nor that address's names %q (%s)",
		certificate.Subject, host, names, hint)
}
