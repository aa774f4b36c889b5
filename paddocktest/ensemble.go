// Package paddocktest runs a Paddock ensemble inside a test, and makes things go wrong with it:
//
//	e := paddocktest.Start(t, 3)
//	c := e.Connect()
//	e.Leader().Kill()
//	e.Expire(c)
//
// The servers are real ones, in the test's process, on loopback and in its temporary
// folder. All that the package starts ends with the test. Whatever it cannot do fails
// the test, so call it from the test's own goroutine.
package paddocktest

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/server"
)

const (
	maxServers = 9
	// patience bounds every wait. It is long, since it only ever runs out on a failure.
	patience = time.Minute
)

// Ensemble is a set of servers. Servers[i] has the id i+1.
type Ensemble struct {
	Servers []*Server
	t       testing.TB
}

// Start starts 1 to 9 servers, and returns once all serve. They do not fsync, grant session
// timeouts from 100 ms to 10 minutes, and log warnings to the test. Each configure may change
// any setting of a server but its id, its members and its plain client address.
func Start(t testing.TB, size int, configure ...func(*server.Config)) *Ensemble {
	t.Helper()
	if size < 1 || size > maxServers {
		t.Fatalf("paddocktest: an ensemble has 1 to %d servers, not %d", maxServers, size)
	}
	e := &Ensemble{t: t}
	for id := 1; id <= size; id++ {
		log := slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
		config := server.Config{
			DataDir:           t.TempDir(),
			NoSync:            true,
			MinSessionTimeout: 100 * time.Millisecond,
			MaxSessionTimeout: 10 * time.Minute,
			Logger:            log.With("server", id),
		}
		for _, change := range configure {
			change(&config)
		}
		config.ID = uint64(id)
		e.Servers = append(e.Servers, &Server{ensemble: e, config: config})
	}
	for _, s := range e.Servers {
		s.openRelays()
	}
	t.Cleanup(e.stop)
	for _, s := range e.Servers {
		s.Start()
	}
	e.Await("every server serves", func() bool {
		return !slices.ContainsFunc(e.Servers, func(s *Server) bool { return s.Mode() == "" })
	})
	return e
}

func (e *Ensemble) stop() {
	for _, s := range e.Servers {
		s.Kill()
	}
}

// Addr is the address for a client to connect to, as "host:port,host:port". It outlasts restarts.
func (e *Ensemble) Addr() string {
	addresses := make([]string, len(e.Servers))
	for i, s := range e.Servers {
		addresses[i] = s.Addr()
	}
	return strings.Join(addresses, ",")
}

// Connect opens a session that is closed when the test ends.
func (e *Ensemble) Connect(options ...client.Option) *client.Client {
	e.t.Helper()
	c, err := client.Connect(e.t.Context(), e.Addr(), options...)
	e.check(err)
	e.t.Cleanup(func() { c.Close() })
	return c
}

// Expire ends a client's session at once, and returns when the client has heard of that.
// Its ephemeral nodes go before its leases end, as they do for a process that was paused.
// For a session that times out in the usual way, cut its [Link].
func (e *Ensemble) Expire(c *client.Client) {
	e.t.Helper()
	e.ExpireSession(c.Session())
	e.Await("the client hears that its session has expired", func() bool { return c.Err() != nil })
	<-c.Done()
}

// ExpireSession ends the session with this id and password, which may be any library's. It needs a quorum.
func (e *Ensemble) ExpireSession(session client.Session) {
	e.t.Helper()
	ctx, cancel := context.WithTimeout(e.t.Context(), patience)
	defer cancel()
	// The session's owner may take it back before it is closed. In ZooKeeper's
	// protocol the close has no request id, which the owner could take for its own.
	options := []client.Option{client.WithSession(session), client.WithZooKeeperProtocol()}
	for {
		c, err := client.Connect(ctx, e.Addr(), options...)
		switch {
		case err == nil:
			_ = c.Close() // the next attempt shows whether it worked
		case errors.Is(err, client.ErrSessionExpired):
			return
		case ctx.Err() != nil:
			e.check(err)
		}
	}
}

// Leader waits for a server that leads, and that a partition has left a majority. One server alone is its own leader.
func (e *Ensemble) Leader() *Server {
	e.t.Helper()
	return e.awaitServer("a leader", "leader", "standalone")
}

// Follower waits for a server that follows, and that a partition has left a majority.
func (e *Ensemble) Follower() *Server {
	e.t.Helper()
	return e.awaitServer("a follower", "follower")
}

func (e *Ensemble) awaitServer(what string, modes ...string) *Server {
	e.t.Helper()
	matches := func(s *Server) bool { return slices.Contains(modes, s.Mode()) && s.hasMajority() }
	at := -1
	e.Await("there is "+what, func() bool {
		at = slices.IndexFunc(e.Servers, matches)
		return at >= 0
	})
	return e.Servers[at]
}

// Partition cuts the given servers off from the others, in place of any earlier partition. Clients still reach each.
// It cannot be used with ReconfigEnabled, under which servers call each other at the addresses that they have stored.
func (e *Ensemble) Partition(side ...*Server) {
	e.t.Helper()
	for _, s := range e.Servers {
		if s.config.ReconfigEnabled && len(side) > 0 {
			e.t.Fatal("paddocktest: an ensemble with ReconfigEnabled cannot be partitioned")
		}
		s.partitioned = slices.Contains(side, s)
	}
	for _, to := range e.Servers {
		for from, r := range to.peers {
			r.setBlocked(from.partitioned != to.partitioned)
		}
	}
}

// Heal ends the partition.
func (e *Ensemble) Heal() { e.Partition() }

// Await waits until a condition holds, and fails the test after a minute.
func (e *Ensemble) Await(what string, condition func() bool) {
	e.t.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			e.t.Fatalf("paddocktest: gave up waiting until %s", what)
		}
	}
}

func (e *Ensemble) check(err error) {
	e.t.Helper()
	if err != nil {
		e.t.Fatalf("paddocktest: %v", err)
	}
}
