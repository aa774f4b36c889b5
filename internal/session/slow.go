package session

import (
	"log/slog"
	"time"

	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

const (
	slowLinesPerMinute = 30
	// slowLineGap keeps one client's pipeline from using up the minute's lines.
	slowLineGap     = 10 * time.Second
	loggedPathBytes = 200
)

// slowRequest waits for the end of the lane's turn, since the state may be locked.
type slowRequest struct {
	conn     *Conn
	op       wire.Op
	path     string
	took     time.Duration
	queued   int
	answered bool
}

// noteIfSlow is called as a request leaves the queue. One that was never queued cannot be slow.
func (c *Conn) noteIfSlow(e *entry, request []byte, answered bool) {
	l := c.lane
	took := l.now.Sub(c.opened) - time.Duration(e.admittedAt)
	if took < l.opts.SlowRequest || l.opts.SlowRequest == 0 || l.now.Sub(c.slowLoggedAt) < slowLineGap {
		return
	}
	c.slowLoggedAt = l.now
	var req wire.Request
	e.decode(request, &req)
	path := req.Path
	if len(req.Ops) > 0 {
		path = req.Ops[0].Path
	}
	path = path[:min(len(path), loggedPathBytes)]
	l.slow = append(l.slow, slowRequest{
		conn:     c,
		op:       e.op,
		path:     string(path),
		took:     took,
		queued:   c.queue.len(),
		answered: answered,
	})
}

func (l *Lane) logSlowRequests() {
	for i := range l.slow {
		l.hub.slowLines.Log(l.now, l.slow[i].describe)
	}
	l.slow = nil
}

func (s *slowRequest) describe() []slog.Attr {
	return []slog.Attr{
		slog.String("op", s.op.String()),
		slog.String("path", s.path),
		slog.Duration("took", s.took.Round(time.Millisecond)),
		slog.Bool("answered", s.answered),
		slog.String("client", s.conn.client.Address.String()),
		slog.String("session", txn.Hex(s.conn.caller.Session)),
		slog.Int("queued", s.queued),
	}
}
