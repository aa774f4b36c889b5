package server

import (
	"github.com/paddock/paddock/internal/keystore"
	"github.com/paddock/paddock/internal/monitor"
)

// certificates are the key stores of the ports. One is nil if its port has no TLS.
type certificates struct{ client, quorum, admin *keystore.Source }

func openCertificates(cfg Config) (c certificates, err error) {
	settings := cfg.internal()
	c.client, err = settings.OpenClientTLS()
	if err != nil {
		return c, err
	}
	c.quorum, err = settings.OpenQuorumTLS()
	if err != nil {
		return c, err
	}
	c.admin, err = settings.OpenAdminTLS()
	return c, err
}

func (c certificates) monitored() []monitor.Certificate {
	return []monitor.Certificate{
		{Port: "client", Source: c.client},
		{Port: "quorum", Source: c.quorum},
		{Port: "admin", Source: c.admin},
	}
}

// ReloadCertificates reads the key stores and trust stores now, and logs the outcome
// for each port. Where the files cannot be used, the earlier ones stay in use.
func (s *Server) ReloadCertificates() {
	for _, c := range s.certificates.monitored() {
		if c.Source != nil {
			c.Source.Reload()
		}
	}
}
