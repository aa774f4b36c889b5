package server

import (
	"slices"
	"time"

	"github.com/paddock/paddock/internal/health"
	"github.com/paddock/paddock/internal/monitor"
)

const certificateCheckInterval = time.Second

// describePorts tells the replica where the admin port is, and keeps it informed of the
// certificates. Looking at those reads files, which the Core must not do.
func (s *Server) describePorts() {
	s.replica.SetPorts(s.ports())
	if !slices.ContainsFunc(s.certificates.monitored(), func(c monitor.Certificate) bool { return c.Source != nil }) {
		return
	}
	s.background.Go(func() {
		checks := time.NewTicker(certificateCheckInterval)
		defer checks.Stop()
		for {
			select {
			case <-checks.C:
				s.replica.SetPorts(s.ports())
			case <-s.life.Done():
				return
			}
		}
	})
}

func (s *Server) ports() (p health.Ports) {
	switch {
	case s.cfg.AdminAddress == "":
	case s.certificates.admin != nil:
		p.Admin = "https://" + s.cfg.AdminAddress
	default:
		p.Admin = "http://" + s.cfg.AdminAddress
	}
	for _, c := range s.certificates.monitored() {
		if c.Source != nil {
			expires, renewalRefused := c.Source.Status()
			p.CertificateExpired = p.CertificateExpired || time.Now().After(expires)
			p.RenewalRefused = p.RenewalRefused || renewalRefused
		}
	}
	return p
}
