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

	tls12, tls13 := len(o.Protocols) == 0, len(o.Protocols) == 0
	for _, name := range o.Protocols {
		switch strings.ToUpper(name) {
		case "TLSV1.2":
			tls12 = true
		case "TLSV1.3":
			tls13 = true
		case "TLSV1", "TLSV1.1", "SSLV3", "SSLV2HELLO":
			dropped = append(dropped, name)
		default:
			return nil, nil, fmt.Errorf("enabledProtocols: %q is not TLSv1.2 or TLSv1.3", name)
		}
	}
	if !tls12 && !tls13 {
		return nil, nil, errors.New("enabledProtocols: it must include TLSv1.2 or TLSv1.3")
	}

	if len(o.CipherSuites) > 0 {
		known := tls.CipherSuites()
		has13 := false
		for _, name := range o.CipherSuites {
			switch i := slices.IndexFunc(known, func(s *tls.CipherSuite) bool { return s.Name == name }); {
			case i < 0:
				dropped = append(dropped, name)
			case slices.Contains(known[i].SupportedVersions, tls.VersionTLS13):
				has13 = true
			default:
				config.CipherSuites = append(config.CipherSuites, known[i].ID)
			}
		}
		tls12 = tls12 && len(config.CipherSuites) > 0
		tls13 = tls13 && has13
		if !tls12 && !tls13 {
			const remedy = "remove the key, or add an ECDHE suite with GCM or ChaCha20"
			return nil, nil, errors.New("ciphersuites: none of them is supported under the enabled protocols: " + remedy)
		}
	}
	config.MinVersion, config.MaxVersion = tls.VersionTLS12, tls.VersionTLS13
	if !tls12 {
		config.MinVersion = tls.VersionTLS13
	}
	if !tls13 {
		config.MaxVersion = tls.VersionTLS12
	}
	return config, dropped, nil
}
