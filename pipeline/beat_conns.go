package pipeline

import (
	"slices"
)

func (r *Replica) allConns() []*Conn {
	r.connsMu.Lock()
	defer r.connsMu.Unlock()
	return slices.Clone(r.conns)
}

func (r *Replica) closeConns(reason string, which func(*Conn) bool) {
	count := 0
	for _, c := range r.allConns() {
		c.mu.Lock()
		if c.phase < closing && which(c) {
			c.hangUp()
			r.touch(c)
			count++
		}
		c.mu.Unlock()
	}
	if count > 0 {
		r.opts.Logger.Info("closing client connections", "count", count, "reason", reason)
	}
}

// inspectConns gathers the sessions that are alive, and ends or forgets the connections whose time has come.
func (r *Replica) inspectConns() {
	var hoarders []hoarder
	var gone []*Conn
	var leaving int64
	for _, c := range r.allConns() {
		c.mu.Lock()
		r.inspect(c)
		if h, ok := c.asHoarder(); c.abort {
			leaving += int64(c.charged)
		} else if ok {
			hoarders = append(hoarders, h)
		}
		if c.phase == closed {
			gone = append(gone, c)
		}
		c.mu.Unlock()
	}
	r.shed(hoarders, leaving)
	if len(gone) > 0 {
		r.forget(gone)
	}
}

func (r *Replica) inspect(c *Conn) {
	if c.progressedAt.IsZero() {
		c.progressedAt = r.now
	}
	// A client is not to blame for pings that the server has left unread.
	held := c.phase == open && (c.queue.len() > 0 || c.stalled || c.awaitsReservation())
	if !c.active || r.above(trimLevel) {
		c.queue.trim()
		c.recharge()
	}
	if c.active || held && c.sending == 0 {
		if c.active, c.activeAt = false, r.now; c.session != 0 && !c.readOnly {
			r.active = append(r.active, c.session)
		}
	}
	if held {
		r.touch(c) // the shared budget may have room again
	}
	if len(c.streams) > 0 && r.beats%slowBeat == 0 {
		r.markLiveStreams(c)
	}
	switch {
	case c.phase == closed:
	case c.phase == closing:
		if r.now.Sub(c.progressedAt) > lingerTime {
			c.drop()
			r.touch(c)
		}
	case r.overstayed(c):
		c.hangUp()
		r.touch(c)
	}
}

func (r *Replica) overstayed(c *Conn) bool {
	switch {
	case c.phase < open:
		return r.now.Sub(c.opened) > handshakeTimeout || r.stop != nil ||
			c.phase == attaching && r.term == 0 && r.orphanedFor() > 2*r.opts.Zab.Timeout
	case c.readOnly:
		return r.now.Sub(c.activeAt) > c.timeout || r.stop != nil
	}
	// Without a leader the client must move, or learn of its danger, well before its session can expire.
	return r.stop != nil && c.queue.len() == 0 || r.term == 0 && r.orphanedFor()+r.Beat() > c.timeout/3
}

func (r *Replica) forget(gone []*Conn) {
	forgotten := make(map[*Conn]bool, len(gone))
	for _, c := range gone {
		forgotten[c] = true
		delete(r.byToken, c.token)
		// Writes in flight must still be audited. The session's close or resume removes the entry then.
		if r.bySession[c.session] == c && (r.opts.Audit == nil || c.seq == 0) {
			delete(r.bySession, c.session)
		}
		r.mu.RLock()
		c.mu.Lock()
		for id := range c.streams {
			c.closeStream(id)
		}
		r.watchMu.Lock()
		r.watches.RemoveAll(&c.watcher)
		r.watchMu.Unlock()
		c.mu.Unlock()
		r.mu.RUnlock()
	}
	isGone := func(c *Conn) bool { return forgotten[c] }
	r.ready = slices.DeleteFunc(r.ready, isGone)
	r.connsMu.Lock()
	r.conns = slices.DeleteFunc(r.conns, isGone)
	r.connsMu.Unlock()
}
