package session

import (
	"bytes"
	"slices"

	"github.com/paddock/paddock/internal/session/watch"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

// streamState says who owes a stream its next event.
type streamState uint8

const (
	live      streamState = iota // the lane's delivery, as the cursor moves
	stalled                      // nobody, until its connection has room: it costs nothing meanwhile
	behind                       // the lane's replay, when its turn comes
	replaying                    // the piece of history that the replay is reading
	ended
)

// stream sends a connection every change at or below a path. When the
// connection has no room it falls behind instead of buffering, and catches up from history.
type stream struct {
	conn      *Conn
	id        uint32
	path      []byte
	recursive bool
	// followsListings says that the client asked for wire.FeatureStreamACLs.
	followsListings bool

	state    streamState
	cursor   int64 // every change up to here has been sent
	reported int64 // the client has been told that the stream is complete up to here
	watcher  watch.Watcher[*stream]
	reached  bool // it is in a feed's list for the current transaction

	openedAt int64
	scanned  int64 // history up to here has been scanned for ACLs
}

// connStreams are a connection's streams, oldest first.
type connStreams struct {
	all        []*stream
	pathBytes  int
	hasStalled bool
}

func (cs *connStreams) index(id uint32) int {
	return slices.IndexFunc(cs.all, func(s *stream) bool { return s.id == id })
}

// openStream runs with the lane's cursor at the request's zxid.
func (c *Conn) openStream(req *wire.Request) wire.Code {
	l := c.lane
	now := l.delivery.cursor
	switch {
	case !wire.ValidPath(req.Path) || c.streams.index(req.Stream) >= 0:
		return wire.ErrBadArguments
	case req.Zxid > now && !c.readOnly:
		const message = "refusing a stream after a zxid that the ensemble has not reached"
		l.warnings.Warn(message, "client", c.client.Address, "after", txn.Hex(req.Zxid))
		return wire.ErrBadArguments
	}
	if full := l.watches.streamLimit(c, req.Path); full.err != wire.OK {
		return l.watches.refuse(c, full)
	}
	s := &stream{conn: c, id: req.Stream, path: bytes.Clone(req.Path), state: stalled, openedAt: now}
	s.recursive = req.Flags&wire.FlagRecursive != 0
	s.followsListings = c.hello.Features&wire.FeatureStreamACLs != 0
	if s.followsListings && s.isDenied() {
		return wire.ErrNoAuth
	}
	s.watcher.Owner = s
	c.streams.all = append(c.streams.all, s)
	c.countStream(s, 1)
	l.work -= turnCost
	if req.Zxid < 0 {
		s.cursor = now
		s.scanned = now
		s.moveTo(live)
	} else {
		s.cursor = req.Zxid
		s.scanned = req.Zxid
		s.moveTo(behind)
	}
	s.reported = s.cursor
	return wire.OK
}

func (c *Conn) countStream(s *stream, sign int) {
	c.streams.pathBytes += sign * len(s.path)
	c.lane.watches.streamPathBytes += sign * len(s.path)
	c.lane.watches.streams += sign
}

func (c *Conn) closeStream(id uint32) {
	if i := c.streams.index(id); i >= 0 {
		c.streams.all[i].moveTo(ended)
		c.streams.all = slices.Delete(c.streams.all, i, i+1)
	}
}

func (c *Conn) closeStreams() {
	for _, s := range c.streams.all {
		s.moveTo(ended)
	}
	c.streams.all = nil
}

// moveTo changes the stream's state, and hands it to whoever then owes it events.
func (s *stream) moveTo(next streamState) {
	l := s.conn.lane
	switch s.state {
	case live:
		l.delivery.live.remove(s)
	case replaying:
		l.replay.feed.remove(s)
	}
	s.state = next
	switch next {
	case live:
		l.delivery.live.add(s)
		if l.delivery.inTxn {
			l.delivery.live.reach(s)
		}
	case stalled:
		s.conn.streams.hasStalled = true
	case behind:
		l.replay.behind = append(l.replay.behind, s)
	case replaying:
		l.replay.feed.add(s)
	case ended:
		s.conn.countStream(s, -1)
	}
}

// resumeStreams lets the stalled streams catch up, once the connection has room again.
func (c *Conn) resumeStreams() {
	if !c.streams.hasStalled || c.state != open || !c.hasStreamRoom() || c.out.full {
		return
	}
	c.streams.hasStalled = false
	c.lane.work -= itemCost * len(c.streams.all)
	for _, s := range c.streams.all {
		if s.state == stalled {
			s.moveTo(behind)
		}
	}
}

func (c *Conn) hasStreamRoom() bool {
	return c.replyBytes() < maxUnsentBytes && !c.charges.waits[replyAccount]
}

// sendChanges sends the changes of t that s covers and that its client may
// read. If there is no room for them, s stalls at previous, the zxid before t.
func (s *stream) sendChanges(t *txn.Txn, previous int64) {
	c := s.conn
	l := c.lane
	s.cursor = max(s.cursor, previous)
	if c.state != open || !c.hasStreamRoom() {
		s.moveTo(stalled)
		return
	}
	event := s.event(t.Zxid)
	size, stop := s.addEntries(event, t)
	switch {
	case stop == wire.ErrNoAuth:
		s.fail(stop)
	case stop != wire.OK:
		const message = "ending a stream whose history has too many ACLs of one path"
		l.warnings.Warn(message, "client", c.client.Address, "limit", maxPastACLsPerPath)
		s.fail(stop)
	case size == 0:
	case c.replyBytes()+size > l.budget.floor && !l.budget.hasRoom(replyAccount):
		l.budget.wait(c, replyAccount)
		s.moveTo(stalled)
	default:
		s.cursor = t.Zxid
		s.reported = t.Zxid
		c.sendEvent(event)
	}
}

// addEntries returns their size, or else the error that must end the stream.
func (s *stream) addEntries(event *wire.Reply, t *txn.Txn) (size int, stop wire.Code) {
	l := s.conn.lane
	defer l.view.unlock()
	l.work -= itemCost * len(t.Changes)
	for i := range t.Changes {
		change := &t.Changes[i]
		if !isStreamed(change) || !s.covers(change.Path) {
			continue
		}
		switch s.visibilityOf(t.Zxid, change) {
		case hidden:
			continue
		case undecidable:
			return 0, wire.ErrHistoryLost
		case denied:
			return 0, wire.ErrNoAuth
		}
		event.Entries = append(event.Entries, s.entry(t, change))
		size += itemCost + len(change.Path) + len(change.Data)
	}
	return size, wire.OK
}

func isStreamed(change *txn.Change) bool { return change.Event() != 0 || change.Op == wire.OpSetACL }

func (s *stream) entry(t *txn.Txn, change *txn.Change) wire.Entry {
	if s.isACLEvent(change) {
		if s.mayRead(change.ACL) {
			return wire.Entry{Event: wire.NodeShown, Path: change.Path}
		}
		return wire.Entry{Event: wire.NodeHidden, Path: change.Path}
	}
	entry := wire.Entry{Event: change.Event(), Path: change.Path, Data: change.Data}
	entry.Stat = wire.Stat{Mzxid: t.Zxid, Mtime: t.Time}
	if change.Op == wire.OpSetData {
		entry.Stat.Version = change.Version
	}
	return entry
}

func (s *stream) covers(path []byte) bool {
	if s.recursive {
		return wire.IsWithin(path, s.path)
	}
	return bytes.Equal(path, s.path)
}

func (s *stream) event(zxid int64) *wire.Reply {
	event := &s.conn.lane.view.reply
	event.Reset(wire.OpStreamEvent)
	event.Stream = s.id
	event.Zxid = zxid
	return event
}

// markProgress tells the client that its stream is complete up to zxid, so that
// a quiet stream does not resume from history that is long gone.
func (s *stream) markProgress(zxid int64) {
	s.cursor = max(s.cursor, zxid)
	if s.conn.hasStreamRoom() {
		s.reported = s.cursor
		s.conn.sendEvent(s.event(s.cursor))
	}
}

// lose ends a stream that cannot be given its history.
func (s *stream) lose() { s.fail(wire.ErrHistoryLost) }

func (s *stream) fail(cause wire.Code) {
	event := s.event(s.cursor)
	event.Err = cause
	event.Path = s.path
	s.conn.sendEvent(event)
	s.conn.closeStream(s.id)
}
