package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/paddock/paddock/internal/config"
)

// Ensemble is a set of servers in one process, for development and tests.
// Server i has the id i+1.
type Ensemble []*Server

// StartEnsemble starts size servers on loopback, and returns once all serve.
// Each takes its settings from base, with a numbered folder below base's. Their
// client and admin ports count up from base's, unless those are 0.
func StartEnsemble(size int, base Config) (_ Ensemble, err error) {
	if size < 1 || size > 9 {
		return nil, fmt.Errorf("an ensemble in one process has 1 to 9 servers, not %d", size)
	}
	var e Ensemble
	var listeners []net.Listener
	defer func() {
		if err != nil {
			for _, l := range listeners[len(e):] {
				l.Close()
			}
			_ = e.Close() // the cause is already known
		}
	}()
	base.Members = nil
	base.StandaloneDisabled = true
	for id := 1; id <= size; id++ {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		listeners = append(listeners, l)
		// The line must name an election port, which is never used.
		line := fmt.Sprintf("server.%d=%s:1", id, l.Addr())
		address := base.forMember(id - 1).ClientAddress
		if address != "" && !strings.HasSuffix(address, ":0") && address[0] != ':' {
			line += ";" + address
		}
		base.Members = append(base.Members, line)
	}
	for i, l := range listeners {
		s, err := start(base.forMember(i), inheritance{peer: l})
		if err != nil {
			return nil, err
		}
		e = append(e, s)
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	for _, s := range e {
		if err := s.WaitReady(ctx); err != nil {
			return nil, err
		}
	}
	return e, nil
}

func (c Config) forMember(i int) Config {
	c.ID = uint64(i + 1)
	folder := "server-" + strconv.Itoa(i+1)
	c.DataDir = filepath.Join(cmp.Or(c.DataDir, config.DefaultDataDir), folder)
	if c.DataLogDir != "" {
		c.DataLogDir = filepath.Join(c.DataLogDir, folder)
	}
	if c.SecureClientAddress == "" {
		c.ClientAddress = cmp.Or(c.ClientAddress, config.DefaultClientAddress)
	}
	for _, address := range []*string{&c.ClientAddress, &c.SecureClientAddress, &c.AdminAddress, &c.MetricsAddress} {
		host, text, _ := net.SplitHostPort(*address)
		if port, _ := strconv.Atoi(text); port != 0 {
			*address = net.JoinHostPort(host, strconv.Itoa(port+i))
		}
	}
	c.Logger = cmp.Or(c.Logger, slog.Default()).With("server", c.ID)
	return c
}

// Addr returns the servers' client addresses, as a client takes them.
func (e Ensemble) Addr() string {
	addresses := make([]string, len(e))
	for i, s := range e {
		addresses[i] = s.Addr()
	}
	return strings.Join(addresses, ",")
}

// Leader returns the running server that leads, or nil.
func (e Ensemble) Leader() *Server {
	for _, s := range e {
		if s.life.Err() == nil && s.Mode() == "leader" {
			return s
		}
	}
	return nil
}

// Close stops every server, the leader last, so that it need not hand over.
func (e Ensemble) Close() (err error) {
	leader := e.Leader()
	for _, s := range e {
		if s != leader {
			err = errors.Join(err, s.Close())
		}
	}
	if leader != nil {
		err = errors.Join(err, leader.Close())
	}
	return err
}
