package keystore

import (
	"context"
	"crypto/x509"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"
)

const (
	lookupTimeout = 5 * time.Second
	maxLookups    = 16 // for one certificate
)

// resolver is the part of net.Resolver that is used here.
type resolver interface {
	LookupAddr(ctx context.Context, address string) ([]string, error)
	LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// hostsOf returns the names and addresses that a certificate is for. As in
// ZooKeeper, the common name counts only where there is no alternative name.
func hostsOf(certificate *x509.Certificate) []string {
	hosts := slices.Clone(certificate.DNSNames)
	for _, address := range certificate.IPAddresses {
		hosts = append(hosts, address.String())
	}
	if len(hosts) == 0 && certificate.Subject.CommonName != "" {
		hosts = append(hosts, certificate.Subject.CommonName)
	}
	return hosts
}

func isAddress(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil
}

// namesHost reports whether the certificate is for host, a name or an address.
func namesHost(certificate *x509.Certificate, host string) bool {
	if address, err := netip.ParseAddr(host); err == nil {
		return slices.Contains(hostsOf(certificate), bare(address).String())
	}
	host = strings.ToLower(strings.TrimSuffix(host, "."))
	return slices.ContainsFunc(hostsOf(certificate), func(pattern string) bool {
		return matchesName(strings.ToLower(pattern), host)
	})
}

// matchesName lets one * in the pattern stand for a label, or for part of one.
func matchesName(pattern, name string) bool {
	prefix, suffix, hasWildcard := strings.Cut(pattern, "*")
	if !hasWildcard {
		return pattern == name
	}
	rest, hasPrefix := strings.CutPrefix(name, prefix)
	middle, hasSuffix := strings.CutSuffix(rest, suffix)
	return hasPrefix && hasSuffix && !strings.Contains(middle, ".")
}

func bare(address netip.Addr) netip.Addr { return address.Unmap().WithZone("") }

// verifyServerHost checks the certificate of a server that was dialled as host and reached at address.
func (s *Source) verifyServerHost(
	ctx context.Context, certificate *x509.Certificate, host string, address netip.Addr,
) error {
	switch {
	case namesHost(certificate, host), namesHost(certificate, address.String()):
		return nil
	case isAddress(host) && s.namesOwnerOf(ctx, certificate, address):
		return nil
	}
	const remedy = "issue one that names it, or set hostnameVerification=false"
	return fmt.Errorf("the certificate is for %.80q, not for %s: %s", hostsOf(certificate), host, remedy)
}

// verifyClientHost checks the certificate of whoever connected from address.
func (s *Source) verifyClientHost(ctx context.Context, certificate *x509.Certificate, address netip.Addr) error {
	if namesHost(certificate, address.String()) || s.namesOwnerOf(ctx, certificate, address) {
		return nil
	}
	const remedy = "issue one that names it, or set clientHostnameVerification=false"
	return fmt.Errorf("the certificate is for %.80q, and none of these is or resolves to its address %s: %s",
		hostsOf(certificate), address, remedy)
}

// namesOwnerOf reports whether the certificate has a name that resolves to address. A reverse record
// only suggests a name, such as one under a wildcard: whoever holds an address can write anything there.
func (s *Source) namesOwnerOf(ctx context.Context, certificate *x509.Certificate, address netip.Addr) bool {
	hosts := slices.DeleteFunc(hostsOf(certificate), isAddress)
	if s.options.SkipDNSLookups || len(hosts) == 0 {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	suggested, _ := s.resolver.LookupAddr(ctx, address.String()) // a failure suggests nothing
	names := slices.DeleteFunc(slices.Concat(suggested, hosts), func(name string) bool {
		return strings.Contains(name, "*") || !namesHost(certificate, name)
	})
	for _, name := range names[:min(len(names), maxLookups)] {
		found, _ := s.resolver.LookupNetIP(ctx, "ip", name) // a failure confirms nothing
		if slices.ContainsFunc(found, func(a netip.Addr) bool { return bare(a) == bare(address) }) {
			return true
		}
	}
	return false
}
