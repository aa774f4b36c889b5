package keystore

import (
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Options is one group of ZooKeeper's ssl.* settings. Errors name a setting as
// zoo.cfg does, without the group's prefix.
type Options struct {
	KeyStore, TrustStore Store
	ClientAuth           string // none, want or need; empty is need

	// SkipHostnameVerification accepts any trusted certificate, whichever host
	// it names, in both directions.
	SkipHostnameVerification bool
	// VerifyClientHostname demands that a client's certificate name the address
	// it connects from, or a name of that address.
	VerifyClientHostname bool
	// SkipDNSLookups keeps a name in a certificate from standing for the addresses that it resolves to.
	SkipDNSLookups bool

	Protocols    []string // TLSv1.2 and TLSv1.3; empty is both
	CipherSuites []string // IANA names; empty is Go's choice
}

// Validate checks all that can be checked without reading a file.
func (o Options) Validate() error {
	_, _, err := o.template()
	return err
}

// template returns the settings that no renewal changes, and the protocols and
// suites that were asked for but are not offered.
func (o Options) template() (config *tls.Config, dropped []string, err error) {
	// A resumed session would outlive a change of the trust store.
	config = &tls.Config{SessionTicketsDisabled: true}
	switch strings.ToLower(o.ClientAuth) {
	case "", "need":
		config.ClientAuth = tls.RequireAndVerifyClientCert
	case "want":
		config.ClientAuth = tls.VerifyClientCertIfGiven
	case "none":
	default:
		return nil, nil, fmt.Errorf("clientAuth: %q is not none, want or need", o.ClientAuth)
	}
	if o.KeyStore.Location == "" {
		return nil, nil, errors.New("keyStore.location: not set, and TLS needs a key")
	}
	if o.TrustStore.Location == "" && config.ClientAuth != tls.NoClientCert {
		const why = "needed to check client certificates unless clientAuth is none"
		return nil, nil, errors.New("trustStore.location: not set, and " + why)
	}

	versions, droppedProtocols, err := parseProtocols(o.Protocols)
	if err != nil {
		return nil, nil, err
	}
	suites, served, droppedSuites := parseSuites(o.CipherSuites)
	config.CipherSuites = suites
	versions = slices.DeleteFunc(versions, func(version uint16) bool { return !served[version] })
	if len(versions) == 0 {
		const remedy = "remove the key, or add an ECDHE suite with GCM or ChaCha20"
		return nil, nil, errors.New("ciphersuites: none of them is supported under the enabled protocols: " + remedy)
	}
	config.MinVersion = slices.Min(versions)
	config.MaxVersion = slices.Max(versions)
	return config, append(droppedProtocols, droppedSuites...), nil
}

func parseProtocols(names []string) (versions []uint16, dropped []string, err error) {
	if len(names) == 0 {
		return []uint16{tls.VersionTLS12, tls.VersionTLS13}, nil, nil
	}
	for _, name := range names {
		switch strings.ToUpper(name) {
		case "TLSV1.2":
			versions = append(versions, tls.VersionTLS12)
		case "TLSV1.3":
			versions = append(versions, tls.VersionTLS13)
		case "TLSV1", "TLSV1.1", "SSLV3", "SSLV2HELLO":
			dropped = append(dropped, name)
		default:
			return nil, nil, fmt.Errorf("enabledProtocols: %q is not TLSv1.2 or TLSv1.3", name)
		}
	}
	if len(versions) == 0 {
		return nil, nil, errors.New("enabledProtocols: it must include TLSv1.2 or TLSv1.3")
	}
	return versions, dropped, nil
}

// parseSuites returns the suites of TLS 1.2, since Go chooses those of TLS 1.3, and the versions that have a suite.
func parseSuites(names []string) (suites []uint16, served map[uint16]bool, dropped []string) {
	served = map[uint16]bool{tls.VersionTLS12: len(names) == 0, tls.VersionTLS13: len(names) == 0}
	known := tls.CipherSuites()
	for _, name := range names {
		i := slices.IndexFunc(known, func(s *tls.CipherSuite) bool { return s.Name == name })
		switch {
		case i < 0:
			dropped = append(dropped, name)
		case slices.Contains(known[i].SupportedVersions, tls.VersionTLS13):
			served[tls.VersionTLS13] = true
		default:
			served[tls.VersionTLS12] = true
			suites = append(suites, known[i].ID)
		}
	}
	return suites, served, dropped
}
