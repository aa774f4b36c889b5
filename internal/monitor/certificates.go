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
		label := property{"port", c.Port}
		*l = append(*l, figure{
			name:  "tls_certificate_expiry",
			help:  "When the certificate in use expires, in Unix seconds.",
			label: label,
			value: float64(expires.Unix()),
		}, figure{
			name:  "tls_renewal_failed",
			help:  "1 while renewed TLS files are refused, and the earlier ones stay in use.",
			label: label,
			value: float64(oneIf(renewalFailed)),
		})
	}
}
