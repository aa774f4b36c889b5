// Package server runs a Paddock server, in its own process or inside yours:
//
//	s, err := server.Start(server.Config{DataDir: dir, ClientAddress: "127.0.0.1:0"})
//	…
//	defer s.Close()
//	c, err := client.Connect(ctx, s.Addr())
//
// It puts a [pipeline.Replica] on goroutines and sockets. It installs no signal
// handler and never exits the process: a failure ends the server and shows in
// [Server.Err]. Any number of servers may run in one process.
package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/logging"
	"github.com/paddock/paddock/internal/transport"
	"github.com/paddock/paddock/internal/vfs"
	"github.com/paddock/paddock/pipeline"
)

// drainTimeout bounds the wait for requests in flight and for a leader's handover.
const drainTimeout = 5 * time.Second

// Server is a running server.
type Server struct {
	cfg     Config // its Logger is the queue's
	logs    *logging.Queue
	logger  *slog.Logger // the caller's, which may block
	started time.Time
	disk    vfs.FS
	replica *pipeline.Replica
	workers *workers
	network *network
	lanes   lanes
	gate    *gate

	inherited inheritance

	certificates  certificates
	handshaker    *transport.Handshaker
	plain, secure net.Listener
	admin         *admin
	reconfigs     *reconfigFollower      // nil unless the membership can be reconfigured
	movedAddress  atomic.Pointer[string] // the plain client port, once a reconfig has moved it

	// life ends when the server stops; clients counts the goroutines that serve them.
	life    context.Context
	end     context.CancelFunc
	clients sync.WaitGroup

	stopOnce sync.Once
	done     chan struct{}
	err      error
}

// Start recovers the data folder and begins to listen. A server that needs no
// peers is serving when Start returns; a member of an ensemble serves once it
// has found a quorum, which WaitReady awaits.
func Start(cfg Config) (*Server, error) { return start(cfg, inheritance{}) }

func start(cfg Config, inherited inheritance) (*Server, error) {
	s, err := newServer(cfg, inherited)
	if err != nil {
		return nil, err
	}
	return s.launch()
}

func newServer(cfg Config, inherited inheritance) (*Server, error) {
	cfg, err := cfg.withDefaults()
	if err != nil {
		return nil, err
	}
	s := &Server{
		cfg:        cfg,
		logs:       newLogQueue(cfg),
		logger:     cfg.Logger,
		started:    time.Now(),
		workers:    newWorkers(),
		network:    newNetwork(inherited.peer),
		inherited:  inherited,
		handshaker: transport.NewHandshaker(),
		done:       make(chan struct{}),
		disk:       vfs.OS{},
	}
	s.cfg.Logger = s.logs.Logger()
	s.life, s.end = context.WithCancel(context.Background())
	return s, nil
}

// launch returns s, or nil if it could not start.
func (s *Server) launch() (*Server, error) {
	if err := s.open(); err != nil {
		s.stop(nil)
		return nil, err
	}
	s.describePorts()
	s.workers.start(s)
	if s.reconfigs != nil {
		s.clients.Go(s.reconfigs.run)
	}
	if s.needsNoPeer() {
		ctx, cancel := context.WithTimeout(s.life, time.Minute)
		defer cancel()
		// A server that another ensemble claims waits for that one, as any member does.
		settled := func(view *pipeline.EnsembleView) bool { return view.Mode != "" || view.Claimed }
		if err := s.waitFor(ctx, settled); err != nil {
			s.stop(nil)
			return nil, err
		}
	}
	s.accept(s.plain, false)
	s.accept(s.secure, true)
	s.cfg.Logger.Info("listening",
		"clients", s.cfg.ClientAddress, "secureClients", s.cfg.SecureClientAddress, "admin", s.cfg.AdminAddress)
	s.logs.Flush()
	return s, nil
}

// needsNoPeer reports whether this server is the only voter, by its data and by its configuration.
func (s *Server) needsNoPeer() bool {
	listed, _ := s.cfg.internal().MemberSet() // open has checked it
	members := s.replica.View().Members
	return len(members.Voters()) == 1 && members.IsVoter(s.cfg.ID) && members.SameVoters(listed)
}

func (s *Server) open() (err error) {
	if err := s.lanes.open(s.cfg.EventLoops, s.cfg.Logger); err != nil {
		return err
	}
	opts, err := s.replicaOptions()
	if err != nil {
		return err
	}
	s.certificates, err = openCertificates(s.cfg)
	if err != nil {
		return err
	}
	s.gate, err = newGate(&s.cfg)
	if err != nil {
		return err
	}
	// A first start takes over what Apache ZooKeeper left in the folders.
	if err := s.importZooKeeper(&opts); err != nil {
		return err
	}
	// The folders come first: a second server on them is then told so, whatever its ports.
	s.replica, err = pipeline.Open(opts)
	if err != nil {
		return err
	}
	return s.openPorts(opts.Zab.Listed)
}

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
		s.reconfigs = newReconfigFollower(s, listed)
	}
	return s.network.start(s, listed)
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

// Addr returns the host:port of the plain client port.
func (s *Server) Addr() string {
	if moved := s.movedAddress.Load(); moved != nil {
		return *moved
	}
	return s.cfg.ClientAddress
}

// Config returns the settings in effect, with the ports that were bound. Passing
// it to Start, after Close, starts the same server again.
func (s *Server) Config() Config {
	cfg := s.cfg
	cfg.Logger = s.logger
	return cfg
}

// Mode returns "standalone", "leader", "follower", "observer" or "read-only",
// or "" while the server is not serving.
func (s *Server) Mode() string { return s.replica.View().Mode }

// WaitReady returns once the server is serving.
func (s *Server) WaitReady(ctx context.Context) error {
	return s.waitFor(ctx, func(view *pipeline.EnsembleView) bool { return view.Mode != "" })
}

func (s *Server) waitFor(ctx context.Context, ready func(*pipeline.EnsembleView) bool) error {
	for {
		view := s.replica.View()
		if ready(view) {
			return nil
		}
		select {
		case <-view.Outdated:
		case <-s.life.Done():
			return errors.Join(errors.New("the server has stopped"), s.Err())
		case <-ctx.Done():
			if s.life.Err() == nil {
				return fmt.Errorf("%s: %w", view.Obstacle, ctx.Err())
			}
		}
	}
}

// Done is closed once the server has stopped, by Close or by a failure.
func (s *Server) Done() <-chan struct{} { return s.done }

// Err waits for the server to stop, and returns the failure that stopped it, if any.
func (s *Server) Err() error {
	<-s.done
	return s.err
}

// Close stops the server gracefully: it answers the requests that it has
// admitted, hands over if it leads, and releases its ports and folders.
// Sessions outlive it.
func (s *Server) Close() error {
	s.stopOnce.Do(func() {
		s.closeListeners()
		select {
		case <-s.replica.Drain(drainTimeout):
		case <-s.workers.failed:
		}
		s.shutDown(nil)
	})
	return s.Err()
}

func (s *Server) stop(cause error) { s.stopOnce.Do(func() { s.shutDown(cause) }) }

func (s *Server) closeListeners() {
	for _, l := range []net.Listener{s.plain, s.secure} {
		if l != nil {
			l.Close()
		}
	}
}

func (s *Server) shutDown(cause error) {
	s.closeListeners()
	s.end()
	s.admin.close()
	s.network.close()
	s.err = errors.Join(cause, s.workers.wait())
	s.clients.Wait() // a four-letter word may be waiting for a lane
	s.lanes.close()
	if s.replica != nil {
		if err := s.replica.Close(); s.err == nil {
			s.err = err
		}
	}
	s.inherited.close()
	s.logs.Close()
	close(s.done)
}
