package monitor

import "github.com/paddock/paddock/internal/keystore"

// Certificate names the key store of a port. Source is nil if the port has no TLS.
type Certificate struct {
	Port   string
	Source *keystore.Source
}

func (m *Monitor) addCertificates(l *figureList) {
	for _, c := range m.cfg.Certificates {
		if c.Source == nil {
			continue
		}
		expires, renewalFailed := c.Source.Status()
		port := property{"port", c.Port}
		l.labelled(gaugeFigure, "tls_certificate_expiry", port, expires.Unix(),
			"When the certificate in use expires, in Unix seconds.")
		l.labelled(gaugeFigure, "tls_renewal_failed", port, oneIf(renewalFailed),
			"1 while renewed TLS files are refused, and the earlier ones stay in use.")
	}
}
