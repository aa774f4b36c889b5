package server

import (
	"fmt"
	"net"

	"github.com/paddock/paddock/internal/ensemble/member"
)

func (s *Server) openPorts(listed member.Set) (err error) {
	if err := s.inherited.admitClients(); err != nil {
		return err
	}
	s.plain, err = listenUnlessInherited(s.inherited.plain, "clientPort", &s.cfg.ClientAddress)
	if err != nil {
		return err
	}
	s.secure, err = listenUnlessInherited(s.inherited.secure, "secureClientPort", &s.cfg.SecureClientAddress)
	if err != nil {
		return err
	}
	if err := s.lanes.start(s.replica.Lanes()); err != nil {
		return err
	}
	if err := s.openPeerPort(listed); err != nil {
		return err
	}
	s.admin, err = startAdmin(s)
	return err
}

func (s *Server) openPeerPort(listed member.Set) error {
	s.warnOfDifferences(listed)
	if listed.Standalone() {
		return nil
	}
	if err := s.network.listen(&s.cfg, listed); err != nil {
		return err
	}
	if s.cfg.ReconfigEnabled {
		s.reconfigs = newReconfigTracker(s, listed)
	}
	s.network.start(s, listed)
	return nil
}

// listen binds *address, if there is one, and fills in its port.
func listen(key string, address *string) (net.Listener, error) {
	if *address == "" {
		return nil, nil
	}
	l, err := net.Listen("tcp", *address)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", key, err)
	}
	host, _, _ := net.SplitHostPort(*address)
	_, port, _ := net.SplitHostPort(l.Addr().String())
	*address = net.JoinHostPort(host, port)
	return l, nil
}

// listenUnlessInherited is listen, if there is no listener already.
func listenUnlessInherited(inherited net.Listener, key string, address *string) (net.Listener, error) {
	if inherited != nil {
		return inherited, nil
	}
	return listen(key, address)
}

func (s *Server) closeListeners() {
	for _, l := range []net.Listener{s.plain, s.secure} {
		if l != nil {
			l.Close()
		}
	}
}
