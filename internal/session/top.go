package session

import (
	"context"
	"slices"

	"github.com/paddock/paddock/internal/session/top"
)

// Top ranks the clients and the paths of the last few seconds. It fails only if ctx ends first.
func (h *Hub) Top(ctx context.Context, rows int) (top.Report, error) {
	lanes := make([]*top.Census, len(h.lanes))
	answered := h.askLanes(ctx, func(l *Lane, done func()) {
		census := l.meter.BeginCensus(l.now, rows)
		lanes[l.index] = census
		count := func(c *Conn) { census.Add(&c.use, c.watchCount(), c.topCaller) }
		l.visit(slices.Clone(l.conns), count, done)
	})
	if !answered {
		return top.Report{}, ctx.Err()
	}
	return top.Summarize(lanes, rows), nil
}

func (c *Conn) topCaller() top.Caller {
	identity := c.lane.opts.ACL.Describe(c.caller.Who)
	return top.Caller{Address: c.client.Address, Session: c.caller.Session, Identity: identity}
}
