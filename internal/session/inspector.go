package session

import "time"

const (
	handshakeTimeout = 10 * time.Second
	// lingerTime is how long a closing connection may take to read its last output.
	lingerTime = 2 * time.Second
	// stallTimeout is how long a client may leave its buffers unmoved while others need them.
	stallTimeout = time.Second
	// pauseTimeout is how long notifications wait for the slowest readers.
	pauseTimeout = 2 * time.Second
	// Quiet streams are marked, and full sockets tried again, on every so many beats.
	slowBeats = 5
)

// inspector looks at each of a lane's connections once a beat.
type inspector struct {
	lane *Lane
	// left counts the connections that this round has yet to look at. It goes through the
	// lane's list backwards, so none is missed when a close moves the last into the gap.
	left   int
	rounds int
}

func (s *inspector) start() {
	if s.left > 0 {
		return
	}
	l := s.lane
	s.left = len(l.conns)
	s.rounds++
	l.meter.Tick(l.now)
	l.hub.slowLines.Tick(l.now)
	l.watches.noteOtherLanes()
	l.replay.trim()
	l.view.trim()
}

func (s *inspector) step() {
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

func (s *inspector) inspect(c *Conn) {
	isSlowBeat := s.rounds%slowBeats == 0
	// The kernel reports room only when there is much of it, so only a write finds that a slow reader has moved.
	mayBeReadingSlowly := isSlowBeat && c.out.full && c.in.blocked
	if mayBeReadingSlowly || c.isLingering() || c.isHoldingBuffers() {
		c.retrySocket()
	}
	if c.state == closed {
		return
	}
	c.in.streaming = c.in.streaming && c.active
	s.lane.meter.Roll(&c.use)
	c.renewSession()
	c.queue.trim()
	c.deferred.trim()
	c.trimInput()
	if isSlowBeat {
		c.markLiveStreams()
	}
	switch {
	case c.isLingering():
		c.close()
	case c.isHoldingBuffers():
		c.drop("closing a stalled connection to free its buffers")
	case c.isHoldingUpDelivery():
		c.drop("closing a connection that is far behind with its notifications")
	case c.shouldHangUp():
		c.hangUp()
	}
}

func (c *Conn) retrySocket() {
	c.out.full = false
	if c.in.flow == drained {
		c.in.flow = readable
	}
	c.pump()
}

// renewSession reports the session as alive if its client was heard from, or if the server
// is keeping it waiting, and so may have left its pings unread.
func (c *Conn) renewSession() {
	hasPendingInput := c.unanswered() > 0 || c.in.blocked || c.in.flow == paused
	isKeptWaiting := c.state == open && hasPendingInput && !c.out.full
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
		if s.state == live && s.reported < cursor {
			s.markProgress(cursor)
		}
	}
}

// hasStalledFor reports whether the client has moved next to nothing for so long.
func (c *Conn) hasStalledFor(timeout time.Duration) bool {
	return c.waitsForClient() && c.lane.now.Sub(c.charges.stalledAt) > timeout
}

func (c *Conn) isLingering() bool { return c.state >= closing && c.hasStalledFor(lingerTime) }

func (c *Conn) isHoldingBuffers() bool {
	return c.charges.total() > 0 && c.lane.budget.isTight() && c.hasStalledFor(stallTimeout)
}

// isHoldingUpDelivery reports whether notifications have waited long, and c has a large
// part of those unsent. If many watchers are equally behind, writes slow to their pace.
func (c *Conn) isHoldingUpDelivery() bool {
	l := c.lane
	hasLargePart := c.charges.bytes[eventAccount] > l.budget.used[eventAccount]/16
	return hasLargePart && l.delivery.isPaused() && l.now.Sub(l.delivery.pausedAt) > pauseTimeout
}

// shouldHangUp reports whether the connection has timed out, or would be better served by another server.
func (c *Conn) shouldHangUp() bool {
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
	case l.serving.Tenure == 0 && c.isWatching() && l.undelivered.Load() > 4*int64(l.opts.WindowBytes):
		return true // a server that is catching up does not wait for its lanes
	case c.readOnly:
		return l.now.Sub(c.activeAt) > c.timeout
	}
	// Without a leader the client must move, or learn of its danger, well before its session can expire.
	return l.serving.Tenure == 0 && orphanedFor+l.opts.Beat > c.timeout/3
}
