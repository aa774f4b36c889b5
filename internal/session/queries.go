package session

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"time"

	"github.com/paddock/paddock/internal/session/watch"
	"github.com/paddock/paddock/internal/znode/acl"
	"github.com/paddock/paddock/wire"
)

// ConnInfo describes a client connection.
type ConnInfo struct {
	Address          netip.AddrPort
	Secure           bool
	Protocol         wire.Protocol
	Session          int64 // 0 before the handshake ends
	Timeout          time.Duration
	Opened, ActiveAt time.Time
	Queued           int
	Traffic          Traffic
	LastOp           wire.Op
	LastID, LastZxid int64
	LastLatency      time.Duration
	Who              acl.Identities
	WatchCount       int // watched paths and streams
	// Watches holds the paths with a watch other than a one-shot child watch, sorted, if asked for.
	Watches []string
}

// Conns describes the open connections, oldest first. It returns none if ctx ends first.
func (h *Hub) Conns(ctx context.Context, withWatches bool) []ConnInfo {
	byLane := make([][]ConnInfo, len(h.lanes))
	describe := func(c *Conn) {
		byLane[c.lane.index] = append(byLane[c.lane.index], c.describe(withWatches))
	}
	if !h.visitConns(ctx, describe) {
		return nil
	}
	infos := slices.Concat(byLane...)
	for i := range infos {
		slices.Sort(infos[i].Watches)
	}
	slices.SortFunc(infos, func(a, b ConnInfo) int {
		return cmp.Or(a.Opened.Compare(b.Opened), a.Address.Compare(b.Address))
	})
	return infos
}

func (c *Conn) describe(withWatches bool) ConnInfo {
	info := ConnInfo{
		Address:     c.client.Address,
		Secure:      c.client.Secure,
		Protocol:    c.codec.Protocol,
		Session:     c.caller.Session,
		Timeout:     c.timeout,
		Opened:      c.opened,
		ActiveAt:    c.activeAt,
		Queued:      c.unanswered(),
		Traffic:     c.stats.Traffic,
		LastOp:      c.stats.lastOp,
		LastID:      c.stats.lastID,
		LastZxid:    c.stats.lastZxid,
		LastLatency: c.stats.lastLatency,
		Who:         c.caller.Who,
		WatchCount:  c.watchCount(),
	}
	if withWatches {
		for path, kinds := range c.watcher.All() {
			c.lane.work -= itemCost
			if kinds != watch.Children {
				info.Watches = append(info.Watches, path)
			}
		}
	}
	return info
}

func (c *Conn) watchCount() int {
	paths, _ := c.watcher.Paths()
	return paths + len(c.streams.all)
}

// ResetTraffic zeroes the totals of Stats.Traffic, or with perConn those of each connection.
func (h *Hub) ResetTraffic(ctx context.Context, perConn bool) {
	if perConn {
		h.visitConns(ctx, func(c *Conn) { c.stats.Traffic = Traffic{} })
		return
	}
	h.askLanes(ctx, func(l *Lane, done func()) {
		l.stats.beforeReset = l.stats.Lifetime()
		l.stats.Traffic = Traffic{}
		l.publish()
		done()
	})
}

// Ping reports whether every lane takes a step before ctx ends.
func (h *Hub) Ping(ctx context.Context) bool {
	return h.askLanes(ctx, func(_ *Lane, done func()) { done() })
}

// askLanes runs ask on each lane, and reports whether all have called done before ctx ends.
func (h *Hub) askLanes(ctx context.Context, ask func(l *Lane, done func())) bool {
	answers := make(chan struct{}, len(h.lanes))
	for _, l := range h.lanes {
		l.calls.Put(func() { ask(l, func() { answers <- struct{}{} }) })
	}
	for range h.lanes {
		select {
		case <-answers:
		case <-ctx.Done():
			return false
		}
	}
	return true
}

// visitConns calls visit, on each connection's own lane, over as many steps as it takes.
func (h *Hub) visitConns(ctx context.Context, visit func(*Conn)) bool {
	return h.askLanes(ctx, func(l *Lane, done func()) { l.visit(slices.Clone(l.conns), visit, done) })
}

func (l *Lane) visit(conns []*Conn, visit func(*Conn), done func()) {
	for l.work = l.opts.Bounds.StepBytes; len(conns) > 0 && l.work > 0; conns = conns[1:] {
		l.work -= 4 * itemCost
		if conns[0].state != closed {
			visit(conns[0])
		}
	}
	if len(conns) == 0 {
		done()
		return
	}
	l.calls.Put(func() { l.visit(conns, visit, done) })
}
