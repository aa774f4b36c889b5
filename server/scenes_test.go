package server_test

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/health"
	"github.com/paddock/paddock/internal/testkit/keystoretest"
	"github.com/paddock/paddock/internal/testkit/processtest"
	"github.com/paddock/paddock/internal/testkit/servertest"
	"github.com/paddock/paddock/server"
	"github.com/paddock/paddock/wire"
)

// scene is one server, or three voters and an observer. Its subject has a given role, and then a trouble.
type scene struct {
	t       *testing.T
	role    health.Role
	subject int // an index of the lists
	servers server.Ensemble
	disks   []*faultyDisk
	stopped []bool
}

// trouble is a state that a server can be in, and what every member should then say.
type trouble struct {
	name      string
	roles     []health.Role
	configure func(t *testing.T, cfg *server.Config) // the subject's
	cause     func(*scene)
	expect    func(*scene) expectation
}

// expectation has verdicts as "state" or "state: cause".
type expectation struct {
	subject, others, ensemble string
	reason                    string   // a part of the ensemble's, with the subject as NAME
	alerts                    []string // that fire, without their prefix
}

func troubles() []trouble {
	members := []health.Role{health.Leader, health.Follower, health.Observer}
	all := append([]health.Role{health.Standalone}, members...)
	// weakened is for a trouble that leaves the subject serving.
	weakened := func(cause, reason string, alerts ...string) func(*scene) expectation {
		return func(*scene) expectation {
			verdict := "degraded: " + cause
			return expectation{verdict, "healthy", verdict, reason, append(alerts, "EnsembleDegraded")}
		}
	}
	// out is for one that stops the subject, and no other.
	out := func(cause, reason string, alerts ...string) func(*scene) expectation {
		return func(s *scene) expectation {
			if s.role == health.Standalone {
				return expectation{"down: " + cause, "", "down: " + cause, reason, append(alerts, "EnsembleDown")}
			}
			return expectation{"down: " + cause, "healthy", "degraded: " + cause, reason, append(alerts, "EnsembleDegraded")}
		}
	}
	short := func(of, alert string) func(*scene) expectation {
		return func(s *scene) expectation {
			if s.role == health.Follower || s.role == health.Observer {
				return weakened("short of space", "NAME is short of "+of+", but", alert)(s)
			}
			const verdict = "degraded: writes refused"
			alerts := []string{alert, "EnsembleDegraded", "WritesRefused"}
			return expectation{verdict, verdict, verdict, "are refused: NAME is short of " + of, alerts}
		}
	}
	noQuorum := func(*scene) expectation {
		const verdict = "down: no quorum"
		return expectation{verdict, verdict, verdict, "so 1 more must return", []string{"EnsembleDown", "ServerDown"}}
	}
	return []trouble{
		{"none", all, nil, func(*scene) {}, func(*scene) expectation {
			return expectation{subject: "healthy", others: "healthy", ensemble: "healthy"}
		}},
		{"stalled disk", all, nil, (*scene).stallDisk, out("disk stalled", "the disk of NAME has stalled", "ServerDown")},
		{"short of disk", all, nil, func(s *scene) { s.disks[s.subject].isShort.Store(true) }, short("disk", "DiskFilling")},
		{"short of memory", all, limitMemory, func(*scene) {}, short("memory", "MemoryNearLimit")},
		{"failed snapshot", all, nil, (*scene).failSnapshot, weakened("snapshot failed", "the last snapshot of NAME failed")},
		{"expired certificate", all, expireCertificate, func(*scene) {},
			weakened("certificate expired", "certificate of NAME has expired", "CertificateExpiring")},
		{"dead", members, nil, func(s *scene) { s.stop(s.subject) }, out("unreachable", "NAME is unreachable")},
		{"catching up", members[1:], nil, (*scene).fallBehind, out("catching up", "NAME is catching up", "ServerDown")},
		{"no quorum", members, nil, (*scene).loseQuorum, noQuorum},
		{"read-only", members, allowReadOnly, (*scene).becomeReadOnly, noQuorum},
	}
}

func limitMemory(_ *testing.T, cfg *server.Config) { cfg.MemoryLimit = 1 }

func allowReadOnly(_ *testing.T, cfg *server.Config) { cfg.ReadOnlyMode = true }

func expireCertificate(t *testing.T, cfg *server.Config) {
	expired := &x509.Certificate{NotBefore: time.Unix(0, 0), NotAfter: time.Unix(1, 0)}
	own := keystoretest.NewCA(t).IssueFrom(t, expired)
	cfg.SecureClientAddress = anyLoopbackPort
	cfg.ClientTLS = &server.TLSConfig{KeyStore: server.TLSStore{Location: own.KeyStore}, ClientAuth: "none"}
}

// stage brings a trouble upon a server of this role.
func (tr trouble) stage(t *testing.T, role health.Role) (*scene, expectation) {
	s := newScene(t, role, tr.configure)
	tr.cause(s)
	want := tr.expect(s)
	name := fmt.Sprint("server ", s.subject+1)
	if role == health.Standalone {
		name = "the server"
	}
	want.reason = strings.ReplaceAll(want.reason, "NAME", name)
	return s, want
}

func newScene(t *testing.T, role health.Role, configure func(*testing.T, *server.Config)) *scene {
	s := &scene{t: t, role: role, subject: map[health.Role]int{health.Leader: 2, health.Follower: 2, health.Observer: 3}[role]}
	configs := []server.Config{{ClientAddress: anyLoopbackPort, PeerTimeout: 300 * time.Millisecond}}
	if role != health.Standalone {
		configs = nil
		var lines []string
		for i, kind := range []string{"participant", "participant", "participant", "observer"} {
			address := processtest.FreeAddr(t)
			lines = append(lines, fmt.Sprintf("server.%d=%s:1:%s;%s", i+1, processtest.FreeAddr(t), kind, address))
			configs = append(configs, server.Config{ID: uint64(i + 1), ClientAddress: address})
		}
		for i := range configs {
			configs[i].Members = lines
		}
	}
	if configure != nil {
		configure(t, &configs[s.subject])
	}
	s.servers = make(server.Ensemble, len(configs))
	s.stopped = make([]bool, len(configs))
	for i, cfg := range configs {
		cfg.DataDir = t.TempDir()
		cfg.AdminAddress = anyLoopbackPort
		cfg.Logger = slog.New(slog.NewTextHandler(t.Output(), nil)).With("server", cfg.ID)
		s.disks = append(s.disks, new(faultyDisk))
		s.start(i, cfg)
	}
	s.castRoles()
	return s
}

func (s *scene) start(i int, cfg server.Config) {
	started, err := server.StartOn(s.disks[i], cfg)
	if err != nil {
		s.t.Fatal(err)
	}
	s.servers[i], s.stopped[i] = started, false
	s.t.Cleanup(func() {
		for _, disk := range s.disks {
			disk.heal()
		}
		started.Close()
	})
}

func (s *scene) stop(i int) {
	s.servers[i].Close()
	s.stopped[i] = true
}

// castRoles makes the subject the leader, or else server 1.
func (s *scene) castRoles() {
	wanted := s.servers[0]
	if s.role == health.Leader {
		wanted = s.servers[s.subject]
	}
	servertest.Eventually(s.t, "the roles are cast", func() bool {
		if leader := s.servers.Leader(); leader != nil && leader != wanted {
			_ = leader.HandOver(wanted.Config().ID) // refused until that one has caught up
			return false
		}
		isOut := func(m health.Member) bool { return !m.Available }
		facts := verdictsOf(s.t, wanted).Facts
		return slices.Contains([]string{"leader", "standalone"}, wanted.Mode()) && !slices.ContainsFunc(facts.Members, isOut)
	})
}

// running yields the index of each server that has not been stopped.
func (s *scene) running(yield func(int, *server.Server) bool) {
	for i, one := range s.servers {
		if !s.stopped[i] && !yield(i, one) {
			return
		}
	}
}

// stallDisk hangs the subject's next fsync, and opens a session to cause one.
func (s *scene) stallDisk() {
	s.disks[s.subject].syncsHang.Store(true)
	ctx, cancel := context.WithCancel(s.t.Context())
	var connecting sync.WaitGroup
	connecting.Go(func() {
		if c, err := client.Connect(ctx, s.servers[0].Addr()); err == nil {
			c.Close()
		}
	})
	s.t.Cleanup(func() {
		s.disks[s.subject].heal()
		cancel()
		connecting.Wait()
	})
}

func (s *scene) failSnapshot() {
	s.disks[s.subject].refusesSnapshots.Store(true)
	if s.servers[s.subject].TakeSnapshot() == nil {
		s.t.Fatal("the snapshot succeeded")
	}
}

// fallBehind has the subject miss more than a leader keeps in memory, and keeps the others from reading their logs.
func (s *scene) fallBehind() {
	s.stop(s.subject)
	c := servertest.Connect(s.t, s.servers[0].Addr())
	for i := range 10 {
		if _, err := c.Create(servertest.Context(s.t), fmt.Sprint("/large", i), make([]byte, 1_000_000)); err != nil {
			s.t.Fatal(err)
		}
	}
	for i := range s.running {
		s.disks[i].readsHang.Store(true)
	}
	s.start(s.subject, s.servers[s.subject].Config())
}

// loseQuorum leaves server 3 and the observer.
func (s *scene) loseQuorum() {
	s.stop(1)
	s.stop(0)
}

func (s *scene) becomeReadOnly() {
	s.loseQuorum()
	servertest.Eventually(s.t, "read-only mode", func() bool { return s.servers[s.subject].Mode() == "read-only" })
}

// checkWrites compares what a create meets with what the verdict says of writes.
func (s *scene) checkWrites(want expectation) {
	if strings.HasPrefix(want.ensemble, "down") {
		return
	}
	c := servertest.Connect(s.t, s.servers[0].Addr())
	_, err := c.Create(servertest.Context(s.t), "/probe", nil)
	refused := strings.HasSuffix(want.ensemble, "writes refused")
	if refused && !errors.Is(err, wire.ErrNoSpace) || !refused && err != nil {
		s.t.Errorf("the ensemble is %q, and a create gets %v", want.ensemble, err)
	}
}
