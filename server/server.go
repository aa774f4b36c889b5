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

	"github.com/paddock/paddock/internal/logging"
	"github.com/paddock/paddock/internal/transport"
	"github.com/paddock/paddock/internal/vfs"
	"github.com/paddock/paddock/pipeline"
)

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
	reconfigs     *reconfigTracker       // nil unless the membership can be reconfigured
	movedAddress  atomic.Pointer[string] // the plain client port, once a reconfig has moved it

	life context.Context // ends when the server stops
	end  context.CancelFunc
	// background counts the goroutines that have no other owner: those that accept and
	// greet clients, check Kerberos tickets and certificates, and track reconfigs.
	background sync.WaitGroup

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
		s.stop()
		return nil, err
	}
	s.describePorts()
	s.workers.start(s)
	if s.reconfigs != nil {
		s.background.Go(s.reconfigs.run)
	}
	if s.needsNoPeer() {
		ctx, cancel := context.WithTimeout(s.life, time.Minute)
		defer cancel()
		// If a larger ensemble claims this server, Start returns before it serves, as for any member.
		servingOrClaimed := func(view *pipeline.EnsembleView) bool { return view.Mode != "" || view.Claimed }
		if err := s.waitFor(ctx, servingOrClaimed); err != nil {
			s.stop()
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

func (s *Server) open() error {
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
	// Open the folders before the ports, so that a second server's error names the locked folder.
	s.replica, err = pipeline.Open(opts)
	if err != nil {
		return err
	}
	return s.openPorts(opts.Zab.Listed)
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
