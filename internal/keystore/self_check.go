package keystore

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"
)

// selfCheckTimeout is short, since a start waits for it.
const selfCheckTimeout = time.Second

// CheckAsPeer returns why a server with these same settings would turn this one away, if it dialled
// it as host or were called from there. Without a host, or the addresses of one, less is checked.
func (s *Source) CheckAsPeer(host string) error {
	m := s.current.Load()
	usages := []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
	asksForCertificates := s.template.ClientAuth != tls.NoClientCert
	if asksForCertificates {
		usages = append(usages, x509.ExtKeyUsageClientAuth)
	}
	for _, usage := range usages {
		if err := m.verifyOwnChain(usage); err != nil {
			return fmt.Errorf("%w: %s", err, chainRemedy(err))
		}
	}
	if host == "" || s.options.SkipHostnameVerification {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), selfCheckTimeout)
	defer cancel()
	addresses, _ := s.resolver.LookupNetIP(ctx, "ip", host) // an orchestrator may publish the name later
	if len(addresses) == 0 {
		return s.verifyServerHost(ctx, m.identity.Leaf, host, netip.Addr{})
	}
	var err error
	passes := func(address netip.Addr) bool {
		err = s.verifyServerHost(ctx, m.identity.Leaf, host, address)
		if err == nil && asksForCertificates && s.options.VerifyClientHostname {
			err = s.verifyClientHost(ctx, m.identity.Leaf, address)
		}
		return err == nil
	}
	if slices.ContainsFunc(addresses, passes) {
		return nil
	}
	return err
}

// Hosts returns the names and addresses that this server's certificate is for.
func (s *Source) Hosts() []string { return hostsOf(s.current.Load().identity.Leaf) }

func (m *material) verifyOwnChain(usage x509.ExtKeyUsage) error {
	var chain []*x509.Certificate
	for _, der := range m.identity.Certificate {
		certificate, err := x509.ParseCertificate(der)
		if err != nil {
			return err
		}
		chain = append(chain, certificate)
	}
	return m.verifyChain(chain, usage)
}

func chainRemedy(err error) string {
	invalid, isInvalid := errors.AsType[x509.CertificateInvalidError](err)
	switch {
	case isInvalid && invalid.Reason == x509.Expired:
		return "renew it; the dates count even for a certificate that is itself in the trust store"
	case isInvalid && invalid.Reason == x509.IncompatibleUsage:
		return "issue one whose extended key usage has both serverAuth and clientAuth"
	}
	return "put its authority in the trust store, and see that no certificate of the chain is signed with SHA-1"
}
