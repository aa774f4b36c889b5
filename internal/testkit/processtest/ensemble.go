package processtest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/paddock/paddock/internal/testkit/servertest"
)

// Ensemble is a set of server processes. Server i has the id i+1.
type Ensemble struct {
	Servers []*Server
	t       testing.TB
	links   map[[2]int]*Proxy // by the ids of the dialler and the listener
}

// Line returns the server's line for a zoo.cfg or a reconfig.
func (s *Server) Line() string { return s.lineVia(s.PeerAddr) }

func (s *Server) lineVia(peerAddr string) string {
	return fmt.Sprintf("server.%d=%s:1;%s", s.ID, peerAddr, s.Addr)
}

// StartEnsemble starts size servers, with lines added to each zoo.cfg, and waits until all serve.
func StartEnsemble(t testing.TB, size int, lines ...string) *Ensemble {
	t.Helper()
	return startEnsemble(t, "", size, false, lines)
}

// StartEnsembleOf is StartEnsemble with another build.
func StartEnsembleOf(t testing.TB, binary string, size int, lines ...string) *Ensemble {
	t.Helper()
	return startEnsemble(t, binary, size, false, lines)
}

// StartProxiedEnsemble is StartEnsemble with a proxy on every link between servers, for Partition.
func StartProxiedEnsemble(t testing.TB, size int, lines ...string) *Ensemble {
	t.Helper()
	return startEnsemble(t, "", size, true, lines)
}

func startEnsemble(t testing.TB, binary string, size int, proxied bool, lines []string) *Ensemble {
	e := &Ensemble{t: t, links: map[[2]int]*Proxy{}}
	lines = append([]string{"initLimit=10", "syncLimit=5"}, lines...)
	for id := 1; id <= size; id++ {
		e.Servers = append(e.Servers, New(t, id, lines...))
	}
	for _, from := range e.Servers {
		for _, to := range e.Servers {
			address := to.PeerAddr
			if proxied && from != to {
				proxy := NewProxy(t, address)
				e.links[[2]int{from.ID, to.ID}] = proxy
				address = proxy.Addr
			}
			from.Configure(to.lineVia(address))
		}
	}
	for _, s := range e.Servers {
		s.Binary = binary
		s.Start()
	}
	e.WaitServing()
	return e
}

// Addr returns every server's client address, as a client takes them.
func (e *Ensemble) Addr() string {
	var addresses []string
	for _, s := range e.Servers {
		addresses = append(addresses, s.Addr)
	}
	return strings.Join(addresses, ",")
}

// WaitServing waits until every server serves.
func (e *Ensemble) WaitServing() {
	e.t.Helper()
	for _, s := range e.Servers {
		s.WaitServing()
	}
}

// Leader waits for a server that says it leads.
func (e *Ensemble) Leader() *Server { return e.inMode("leader") }

// Follower waits for a server that says it follows.
func (e *Ensemble) Follower() *Server { return e.inMode("follower") }

func (e *Ensemble) inMode(mode string) (found *Server) {
	e.t.Helper()
	servertest.Eventually(e.t, "there is a "+mode, func() bool {
		for _, found = range e.Servers {
			if found.Running() && found.Field("Mode") == mode {
				return true
			}
		}
		return false
	})
	return found
}

// Partition silently holds up all that one server sends to another, until Heal.
func (e *Ensemble) Partition(from, to *Server) {
	e.links[[2]int{from.ID, to.ID}].Hold(true, false)
	e.links[[2]int{to.ID, from.ID}].Hold(false, true)
}

// Isolate partitions a server from all others, both ways.
func (e *Ensemble) Isolate(s *Server) {
	for _, other := range e.Servers {
		if other != s {
			e.Partition(s, other)
			e.Partition(other, s)
		}
	}
}

// Heal ends every partition.
func (e *Ensemble) Heal() {
	for _, proxy := range e.links {
		proxy.release()
	}
}
