package session

import "time"

const (
	handshakeTimeout = 10 * time.Second
	// lingerTime is how long a closing connection may take to read its last output.
	lingerTime = 2 * time.Second
	// stallPatience is how long a client may leave its buffers unmoved while others need them.
	stallPatience = time.Second
	// pausePatience is how long notifications wait for the slowest readers.
	pausePatience = 2 * time.Second
	// Quiet streams are marked on every so many beats.
	markBeats = 5
)

// sweep looks at each of a lane's connections once a beat.
type sweep struct {
	lane   *Lane
	left   int // connections, from the first on: going backwards, none is missed when another closes
	sweeps int
	// The most that one connection had in unsent notifications, in this sweep and in the last.
	mostEvents, mostEventsBefore int
}

func (s *sweep) start() {
	if s.left > 0 {
		return
	}
	l := s.lane
	*s = sweep{lane: l, left: len(l.conns), sweeps: s.sweeps + 1, mostEventsBefore: s.mostEvents}
	l.watches.noteOtherLanes()
	l.replay.trim()
	l.view.trim()
}

func (s *sweep) step() {
	l := s.lane
	for l.work > 0 {
		s.left = min(s.left, len(l.conns))
		if s.left == 0 {
			return
		}
		s.left--
		l.work -= 4 * itemCost
		s.inspect(l.conns[s.left])
	}
}

func (s *sweep) inspect(c *Conn) {
	l := s.lane
	c.in.streaming = c.in.streaming && c.active
	c.reportLife()
	c.queue.trim()
	c.deferred.trim()
	c.trimInput()
	s.mostEvents = max(s.mostEvents, c.charges.bytes[eventAccount])
	if s.sweeps%markBeats == 0 {
		c.markLiveStreams()
	}
	switch {
	case c.state >= closing && c.hasStalledFor(lingerTime):
		c.close()
	case c.charges.total() > 0 && l.budget.isTight() && c.hasStalledFor(stallPatience):
		c.drop("closing a stalled connection to free its buffers")
	case s.holdsUpDelivery(c):
		c.drop("closing a connection that is far behind with its notifications")
	case c.hasOverstayed():
		c.hangUp()
	}
}

// reportLife renews the session. A client is not to blame for pings that the server has left unread.
func (c *Conn) reportLife() {
	isKeptWaiting := c.state == open && (c.unanswered() > 0 || c.in.stalled || c.in.flow == paused) && !c.out.full
	if !c.active && !isKeptWaiting {
		return
	}
	c.active = false
	c.activeAt = c.lane.now
	if c.caller.Session != 0 && !c.readOnly {
		c.lane.submitter.noteAlive(c.caller.Session)
	}
}

func (c *Conn) markLiveStreams() {
	cursor := c.lane.delivery.cursor
	c.lane.work -= itemCost * len(c.streams.all)
	for _, s := range c.streams.all {
		if s.state == live && s.cursor < cursor {
			s.markProgress(cursor)
		}
	}
}

// hasStalledFor reports whether the client has moved next to nothing for so long.
// It tries the socket first, since the kernel reports room only when there is much of it.
func (c *Conn) hasStalledFor(patience time.Duration) bool {
	isOverdue := func() bool {
		return c.state != closed && c.waitsForClient() && c.lane.now.Sub(c.charges.stalledAt) > patience
	}
	if !isOverdue() {
		return false
	}
	c.out.full = false
	c.in.flow = readable
	c.pump()
	return isOverdue()
}

// holdsUpDelivery reports whether notifications have waited long, and c is among those that they wait for.
func (s *sweep) holdsUpDelivery(c *Conn) bool {
	d := &s.lane.delivery
	events := c.charges.bytes[eventAccount]
	return events > s.mostEventsBefore/2 && d.isPaused() && s.lane.now.Sub(d.pausedAt) > pausePatience
}

func (c *Conn) hasOverstayed() bool {
	l := c.lane
	var orphanedFor time.Duration
	if l.serving.Tenure == 0 {
		orphanedFor = l.now.Sub(l.serving.OrphanedAt)
	}
	switch {
	case l.serving.Stopping && (c.unanswered() == 0 || orphanedFor > l.opts.PeerTimeout):
		return true
	case c.state < open:
		return l.now.Sub(c.opened) > handshakeTimeout || c.state == attaching && orphanedFor > 2*l.opts.PeerTimeout
	case c.readOnly:
		return l.now.Sub(c.activeAt) > c.timeout
	}
	// Without a leader the client must move, or learn of its danger, well before its session can expire.
	return l.serving.Tenure == 0 && orphanedFor+l.opts.Beat > c.timeout/3
}
