package server

import (
	"fmt"
	"log/slog"
	"math"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// gate counts client connections, and refuses those past a limit.
type gate struct {
	perAddress, total, descriptors int
	logger                         *slog.Logger

	mu        sync.Mutex
	open      int
	byAddress map[netip.Addr]int
	refused   int64
	warnedAt  map[string]time.Time
}

func newGate(c *Config) (*gate, error) {
	var files unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NOFILE, &files); err != nil {
		return nil, fmt.Errorf("read the limit on open files: %w", err)
	}
	limit := int(min(files.Cur, math.MaxInt32))
	return &gate{
		perAddress:  c.MaxConnectionsPerAddress,
		total:       c.MaxConnections,
		descriptors: limit - reservedDescriptors(limit),
		logger:      c.Logger,
		byAddress:   map[netip.Addr]int{},
		warnedAt:    map[string]time.Time{},
	}, nil
}

// reservedDescriptors returns how many clients must leave for the log, the snapshots, the peers and the admin port.
func reservedDescriptors(limit int) int {
	const least, most = 40, 256
	const leastForClients = 4
	needed := min(least, limit-leastForClients)
	return min(max(limit/2, needed), most)
}

// enter admits a connection, for which leave must then be called.
func (g *gate) enter(address netip.Addr) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case g.perAddress > 0 && g.byAddress[address] >= g.perAddress:
		g.refuse(address, "maxClientCnxns", g.perAddress)
	case g.total > 0 && g.open >= g.total:
		g.refuse(address, "maxCnxns", g.total)
	case g.open >= g.descriptors:
		g.refuse(address, "open files (ulimit -n)", g.descriptors)
	default:
		g.open++
		g.byAddress[address]++
		return true
	}
	return false
}

func (g *gate) refuse(address netip.Addr, limit string, value int) {
	g.refused++
	if g.mayWarn(limit) {
		g.logger.Warn("refusing a connection", "client", address, "limit", limit, "connections", value)
	}
}

func (g *gate) handshakeFailed(address netip.AddrPort, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.refused++
	if g.mayWarn("TLS") {
		g.logger.Warn("refusing a connection whose TLS handshake failed", "client", address, "reason", err)
	}
}

func (g *gate) acceptFailed(err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.mayWarn("accept") {
		g.logger.Warn("cannot accept a connection", "reason", err)
	}
}

// mayWarn allows one log line a second for each cause.
func (g *gate) mayWarn(cause string) bool {
	now := time.Now()
	if now.Sub(g.warnedAt[cause]) < time.Second {
		return false
	}
	g.warnedAt[cause] = now
	return true
}

func (g *gate) leave(address netip.Addr) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.open--
	g.byAddress[address]--
	if g.byAddress[address] == 0 {
		delete(g.byAddress, address)
	}
}

// refusals returns the number of connections that a limit has refused.
func (g *gate) refusals() int64 {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.refused
}
