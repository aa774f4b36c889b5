package server

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/paddock/paddock/internal/monitor"
)

const (
	// maxAdminConns covers both HTTP ports, and stays well inside the descriptors that the gate holds back.
	maxAdminConns       = 16
	maxAdminHeaderBytes = 16 << 10
	adminReadTimeout    = 10 * time.Second
	adminWriteTimeout   = 30 * time.Second
	adminIdleTimeout    = 90 * time.Second
)

// admin holds a server's monitor, and serves it on the admin and metrics ports.
type admin struct {
	monitor *monitor.Monitor
	servers []*http.Server
	running sync.WaitGroup // listeners and connections

	mu      sync.Mutex
	busy    []net.Conn // have a request in progress
	waiting []net.Conn // the others, oldest first
}

// AdminAddr returns the host:port of the admin port, or "" if there is none.
func (s *Server) AdminAddr() string { return s.cfg.AdminAddress }

func startAdmin(s *Server) (*admin, error) {
	settings := s.cfg.monitorSettings()
	settings.Log = s.logs
	settings.Certificates = s.certificates.monitored()
	a := &admin{monitor: monitor.New(settings, s.replica, s.started, s.gate.refusals)}
	metrics, err := listenUnlessInherited(s.inherited.metrics, "metricsProvider.httpPort", &s.cfg.MetricsAddress)
	if err != nil {
		return nil, err
	}
	if metrics != nil {
		a.serve(s, metrics, a.monitor.MetricsHandler())
	}
	commands, err := listenUnlessInherited(s.inherited.admin, "admin.serverPort", &s.cfg.AdminAddress)
	switch {
	case commands != nil:
		a.monitor.SetAdminAddress(s.cfg.AdminAddress, s.certificates.admin != nil && !s.cfg.AdminPortUnification)
		a.serve(s, s.withAdminTLS(commands), a.monitor.AdminHandler())
	case err != nil && s.cfg.AdminOptional:
		s.cfg.Logger.Warn("serving without the admin port: set admin.serverPort to a free one", "reason", err)
		s.cfg.AdminAddress = ""
	case err != nil:
		a.close()
		return nil, err
	}
	return a, nil
}

func (a *admin) serve(s *Server, l net.Listener, handler http.Handler) {
	web := &http.Server{
		Handler:        handler,
		MaxHeaderBytes: maxAdminHeaderBytes,
		ConnState:      a.track,
		ReadTimeout:    adminReadTimeout,
		WriteTimeout:   adminWriteTimeout,
		IdleTimeout:    adminIdleTimeout,
		BaseContext:    func(net.Listener) context.Context { return s.life },
		ErrorLog:       slog.NewLogLogger(s.cfg.Logger.Handler(), slog.LevelWarn),
	}
	a.servers = append(a.servers, web)
	a.running.Go(func() {
		if err := web.Serve(l); !errors.Is(err, http.ErrServerClosed) {
			s.cfg.Logger.Error("an admin listener failed", "address", l.Addr(), "reason", err)
		}
	})
}

// track enforces maxAdminConns by closing the connection that has waited longest
// without a request, so that silent ones cannot lock out a liveness probe. If all
// others are busy, that is the newcomer.
func (a *admin) track(socket net.Conn, state http.ConnState) {
	a.mu.Lock()
	defer a.mu.Unlock()
	same := func(other net.Conn) bool { return other == socket }
	a.busy = slices.DeleteFunc(a.busy, same)
	a.waiting = slices.DeleteFunc(a.waiting, same)
	switch state {
	case http.StateNew:
		a.running.Add(1)
		a.waiting = append(a.waiting, socket)
		if len(a.busy)+len(a.waiting) > maxAdminConns {
			a.waiting[0].Close()
			a.waiting = slices.Delete(a.waiting, 0, 1)
		}
	case http.StateActive:
		a.busy = append(a.busy, socket)
	case http.StateIdle:
		a.waiting = append(a.waiting, socket)
	default:
		a.running.Done()
	}
}

// close returns once no handler can touch the replica.
func (a *admin) close() {
	if a == nil {
		return
	}
	for _, web := range a.servers {
		web.Close()
	}
	a.running.Wait()
}

func (c Config) monitorSettings() monitor.Settings {
	return monitor.Settings{
		ID:                       c.ID,
		ClientAddress:            c.ClientAddress,
		SecureClientAddress:      c.SecureClientAddress,
		DataDir:                  c.DataDir,
		DataLogDir:               c.DataLogDir,
		TickTime:                 c.TickTime,
		MinSessionTimeout:        c.MinSessionTimeout,
		MaxSessionTimeout:        c.MaxSessionTimeout,
		InitLimit:                c.InitLimit,
		SyncLimit:                c.SyncLimit,
		MaxConnectionsPerAddress: c.MaxConnectionsPerAddress,
		NoSync:                   c.NoSync,
		Words:                    c.FourLetterWords,
		CommandURL:               c.AdminCommandURL,
		SnapshotDisabled:         c.AdminSnapshotDisabled,
		Pprof:                    c.AdminPprof,
		PublicPaths:              c.AdminPublicPaths,
		EnforcesAuth:             len(c.EnforceAuthSchemes) > 0,
		Policy:                   c.policy(),
		Logger:                   c.Logger,
	}
}
