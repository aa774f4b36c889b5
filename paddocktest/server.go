package paddocktest

import (
	"errors"
	"fmt"
	"net"
	"syscall"

	"github.com/paddock/paddock/server"
)

// Server is a member of an [Ensemble]. Clients and peers reach it through relays,
// whose ports stay the same while it is down and when it starts again.
type Server struct {
	ensemble    *Ensemble
	config      server.Config
	running     *server.Server // nil while it is down
	clients     *relay
	peers       map[*Server]*relay // by the server that calls
	peerAddr    string             // where it listens for its peers
	partitioned bool               // it is on the side that Partition was given
}

func (s *Server) openRelays() {
	t := s.ensemble.t
	s.clients = newRelay(t, "")
	t.Cleanup(s.clients.close)
	s.peers = map[*Server]*relay{}
	for _, from := range s.ensemble.Servers {
		if from != s {
			s.peers[from] = newRelay(t, "")
			t.Cleanup(s.peers[from].close)
		}
	}
}

// Addr is the address for a client of this server alone.
func (s *Server) Addr() string { return s.clients.addr() }

// Mode is as for [server.Server.Mode], and empty while the server is down.
func (s *Server) Mode() string {
	if s.running == nil {
		return ""
	}
	return s.running.Mode()
}

// Start starts a server that is down, with the data that it had. It does not wait for a quorum.
func (s *Server) Start() {
	e := s.ensemble
	e.t.Helper()
	if s.running != nil {
		return
	}
	const portAttempts = 10
	err := s.tryStart()
	// Another program may take the port for peers while the server does not hold it.
	for attempt := 1; errors.Is(err, syscall.EADDRINUSE) && attempt < portAttempts; attempt++ {
		s.peerAddr = ""
		err = s.tryStart()
	}
	e.check(err)
	s.route(s.running.Addr(), s.peerAddr)
}

func (s *Server) tryStart() (err error) {
	if s.peerAddr == "" {
		free, err := net.Listen("tcp", anyPort)
		if err != nil {
			return err
		}
		s.peerAddr = free.Addr().String()
		free.Close()
	}
	s.config.ClientAddress = anyPort
	s.config.Members = nil
	for _, to := range s.ensemble.Servers {
		address := s.peerAddr
		if to != s {
			address = to.peers[s].addr()
		}
		// The line must name an election port, which is never used.
		s.config.Members = append(s.config.Members, fmt.Sprintf("server.%d=%s:1", to.config.ID, address))
	}
	s.running, err = server.Start(s.config)
	return err
}

func (s *Server) route(clientAddr, peerAddr string) {
	s.clients.setTarget(clientAddr)
	for _, r := range s.peers {
		r.setTarget(peerAddr)
	}
}

// Kill stops the server as a crash would: requests go unanswered, and a leader does not hand over.
func (s *Server) Kill() { s.stop((*server.Server).Abort) }

// Stop stops the server gracefully.
func (s *Server) Stop() { s.stop((*server.Server).Close) }

func (s *Server) stop(how func(*server.Server) error) {
	if s.running == nil {
		return
	}
	s.route("", "") // or the relays could lead to whoever gets the ports next
	if err := how(s.running); err != nil {
		s.ensemble.t.Errorf("paddocktest: server %d: %v", s.config.ID, err)
	}
	s.running = nil
}

// hasMajority reports whether most servers run on this one's side of the partition.
func (s *Server) hasMajority() bool {
	reachable := 0
	for _, other := range s.ensemble.Servers {
		if other.running != nil && other.partitioned == s.partitioned {
			reachable++
		}
	}
	return 2*reachable > len(s.ensemble.Servers)
}
