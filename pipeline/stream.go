package pipeline

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	"github.com/paddock/paddock/internal/session/watch"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

// stream sends a connection every change at or below a path. While it is live,
// final feeds it. When the connection has no room it falls behind instead of
// buffering, and catches up from the log.
type stream struct {
	conn      *Conn
	id        uint32
	path      []byte
	recursive bool
	watcher   watch.Watcher[*stream]

	// Guarded by the connection's lock.
	live, closed bool
	cursor       int64 // every change up to here has been sent

	// The Core's own, once the stream is open.
	reachedBy int64 // the last transaction that concerned it
	openedAt  int64
	surveyed  int64 // the ACLs that were set up to here are known
}

func (c *Conn) openStream(req *wire.Request) wire.Code {
	r := c.r
	switch {
	case !wire.ValidPath(req.Path) || c.streams[req.Stream] != nil:
		return wire.ErrBadArguments
	case c.isAhead(req):
		r.warn("refusing a stream after a zxid that the ensemble has not reached", "client", c.client.Address, "after", txn.Hex(req.Zxid))
		return wire.ErrBadArguments
	}
	r.watchMu.Lock()
	defer r.watchMu.Unlock()
	if full := c.streamLimit(req.Path); full.err != wire.OK {
		return c.refuseWatch(full)
	}
	c.streamBytes += streamBytes(1, len(req.Path))
	s := &stream{conn: c, id: req.Stream, path: bytes.Clone(req.Path), recursive: req.Flags&wire.FlagRecursive != 0, cursor: req.Zxid}
	if req.Zxid < 0 {
		s.cursor = r.state.Zxid
	}
	s.openedAt, s.surveyed = r.state.Zxid, s.cursor
	if c.streams == nil {
		c.streams = map[uint32]*stream{}
	}
	c.streams[s.id], s.watcher.Owner = s, s
	kinds := watch.Persistent
	if s.recursive {
		kinds = watch.Recursive
	}
	r.streams.Add(&s.watcher, s.path, kinds)
	if s.live = req.Zxid < 0; !s.live {
		r.onCore(func() { r.behind = append(r.behind, s) })
	}
	return wire.OK
}

// isAhead reports whether req opens a stream after a zxid that this server has not applied.
// It then waits like a sync, since the zxid may come from a server that is further on.
func (c *Conn) isAhead(req *wire.Request) bool {
	return req.Op == wire.OpOpenStream && req.Zxid > c.r.state.Zxid && !c.readOnly
}

// closeStream holds the state's lock, for reading at least.
func (c *Conn) closeStream(id uint32) {
	if s := c.streams[id]; s != nil {
		s.closed = true
		c.streamBytes -= streamBytes(1, len(s.path))
		delete(c.streams, id)
		c.r.watchMu.Lock()
		c.r.streams.RemoveAll(&s.watcher)
		c.r.watchMu.Unlock()
	}
}

// feedStreams sends an applied transaction to the live streams that it concerns.
// previous is the zxid before it.
func (r *Replica) feedStreams(t *txn.Txn, previous int64) {
	// Past this many pairs of a stream and a change, streams take their turns at catching up instead.
	const maxPairs = 1 << 20
	reached, crowded := r.reached[:0], false
	for i := range t.Changes {
		if change := &t.Changes[i]; change.Event() != 0 {
			r.streams.Fire(change.Path, change.Event(), func(s *stream) {
				if s.reachedBy != t.Zxid {
					s.reachedBy, reached = t.Zxid, append(reached, s)
				}
			})
		}
		if crowded = len(t.Changes) > 1 && len(reached)*len(t.Changes) > maxPairs; crowded {
			reached = r.allStreams()
			break
		}
	}
	for _, s := range reached {
		s.conn.mu.Lock()
		switch {
		case !s.live || t.Zxid <= s.cursor:
		case !crowded && s.conn.hasOutputRoom(0):
			r.sendChanges(s, t)
		default:
			s.live, s.cursor = false, previous
			r.behind = append(r.behind, s)
		}
		s.conn.mu.Unlock()
	}
	clear(reached)
	r.reached = reached
}

// allStreams holds the state's lock, without which no connection opens or closes one.
func (r *Replica) allStreams() (all []*stream) {
	for _, c := range r.allConns() {
		all = append(all, c.sortedStreams()...)
	}
	return all
}

func (c *Conn) sortedStreams() []*stream {
	return slices.SortedFunc(maps.Values(c.streams), func(a, b *stream) int { return cmp.Compare(a.id, b.id) })
}

// sendChanges sends the changes of t that s covers and that its client may read.
// It sends none if that cannot be decided, which happens only in the past.
func (r *Replica) sendChanges(s *stream, t *txn.Txn) (decided bool) {
	event := r.streamEvent(s, t.Zxid)
	for i := range t.Changes {
		change := &t.Changes[i]
		if change.Event() == 0 || !s.covers(change.Path) {
			continue
		}
		switch s.visibilityOf(t.Zxid, change) {
		case hidden:
			continue
		case undecidable:
			return false
		}
		entry := wire.Entry{Event: change.Event(), Path: change.Path, Data: change.Data, Stat: wire.Stat{Mzxid: t.Zxid, Mtime: t.Time}}
		if change.Op == wire.OpSetData {
			entry.Stat.Version = change.Version
		}
		event.Entries = append(event.Entries, entry)
	}
	if len(event.Entries) > 0 {
		s.cursor = t.Zxid
		s.conn.send(event)
		s.conn.recharge()
		r.touch(s.conn)
	}
	return true
}

func (r *Replica) streamEvent(s *stream, zxid int64) *wire.Reply {
	r.event.Reset(wire.OpStreamEvent)
	r.event.Stream, r.event.Zxid = s.id, zxid
	return &r.event
}

// markProgress tells the client that its stream is complete up to zxid, so that
// a quiet stream does not resume from history that is long gone.
func (r *Replica) markProgress(s *stream, zxid int64) {
	s.cursor = max(s.cursor, zxid)
	s.conn.send(r.streamEvent(s, s.cursor))
	r.touch(s.conn)
}

func (r *Replica) markLiveStreams(c *Conn) {
	for _, s := range c.sortedStreams() {
		if s.live && s.cursor < r.state.Zxid && c.hasOutputRoom(0) {
			r.markProgress(s, r.state.Zxid)
		}
	}
}
