package pipeline

import (
	"container/heap"
	"context"
	"errors"
	"log/slog"
	"net/netip"
	"strconv"
	"time"

	"github.com/paddock/paddock/internal/ensemble/forward"
	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/znode/txn"
)

const (
	expiryLinesPerMinute = 200
	loggedEphemerals     = 3
	loggedPathBytes      = 200
)

// Why KillSession may refuse.
var (
	ErrNotLeader = errors.New("this server is not the leader")
	ErrNoSession = errors.New("there is no such session")
)

// lastSeen is what a leader remembers of a session's client, for the line that it logs at the end.
type lastSeen struct {
	at        time.Time // by the real clock; at first, when this leader took over
	client    netip.AddrPort
	server    uint64
	hasServer bool
}

// noteOrigins tells the leader the addresses of this server's clients.
func (c *core) noteOrigins(origins []forward.Origin) {
	switch {
	case len(origins) == 0:
	case c.prep != nil:
		c.prep.noteOrigins(c.opts.Zab.ID, origins)
	case c.node.Members().Level >= member.LevelFolders:
		c.node.Forward(forward.EncodeOrigins(origins))
	}
}

func (p *prep) noteOrigins(server uint64, origins []forward.Origin) {
	for _, o := range origins {
		if s := p.sessions.get(p.now, o.Session); s != nil && s.generation == o.Generation {
			s.seen = lastSeen{at: s.seen.at, client: o.Client, server: server, hasServer: true}
		}
	}
}

// KillSession asks this server, if it leads, to end a session as if it had expired.
// The channel gets nil once that is decided. It takes effect if this server goes on leading.
func (r *Replica) KillSession(id int64) <-chan error {
	result := make(chan error, 1)
	c := r.core
	c.calls.Put(func() {
		if c.prep == nil {
			result <- ErrNotLeader
			return
		}
		result <- c.prep.sessions.kill(c.now, id)
	})
	return result
}

// kill makes a session due at once, whatever its deadline.
func (t *sessionTable) kill(now time.Time, id int64) error {
	s := t.get(now, id)
	if s == nil {
		return ErrNoSession
	}
	if !s.closing {
		s.killed = true
		s.checkAt = time.Time{}
		heap.Fix(&t.deadlines, s.index)
	}
	return nil
}

// expire ends a session whose deadline has passed, or that was killed.
func (p *prep) expire(s *liveSession) {
	if s.killed {
		p.opts.Logger.LogAttrs(context.Background(), slog.LevelInfo, "killing a session", p.describe(s)...)
	} else {
		p.expiryLines.Log(p.now, func() []slog.Attr { return p.describe(s) })
		p.metrics.expired.Add(1)
	}
	p.closeSession(s, txn.Txn{})
}

func (p *prep) describe(s *liveSession) []slog.Attr {
	client, server := "unknown", "unknown"
	if s.seen.client.IsValid() {
		client = s.seen.client.String()
	}
	if s.seen.hasServer {
		server = strconv.FormatUint(s.seen.server, 10)
	}
	var paths []string
	for node := range p.state.EphemeralsAfter(s.id, 0) {
		path := p.state.Tree.AppendPath(nil, node)
		paths = append(paths, string(path[:min(len(path), loggedPathBytes)]))
		if len(paths) == loggedEphemerals {
			break
		}
	}
	return []slog.Attr{
		slog.String("session", txn.Hex(s.id)),
		slog.String("client", client),
		slog.String("lastServer", server),
		slog.Duration("silence", p.now.Sub(s.seen.at).Round(time.Millisecond)),
		slog.Duration("timeout", s.timeout),
		slog.Int("ephemerals", p.state.EphemeralCountOf(s.id)),
		slog.Any("paths", paths),
	}
}
