package session

import (
	"sync"
	"time"

	"github.com/paddock/paddock/wire"
)

// Traffic counts requests and replies. Latency is that of writes, from admission to outcome.
type Traffic struct {
	Received, Sent, Reads, Writes        int64
	MinLatency, MaxLatency, TotalLatency time.Duration
}

func (t *Traffic) add(more *Traffic) {
	if more.Writes > 0 && (t.Writes == 0 || more.MinLatency < t.MinLatency) {
		t.MinLatency = more.MinLatency
	}
	t.Received += more.Received
	t.Sent += more.Sent
	t.Reads += more.Reads
	t.Writes += more.Writes
	t.MaxLatency = max(t.MaxLatency, more.MaxLatency)
	t.TotalLatency += more.TotalLatency
}

func (t *Traffic) addWrite(latency time.Duration) {
	if t.Writes == 0 || latency < t.MinLatency {
		t.MinLatency = latency
	}
	t.Writes++
	t.MaxLatency = max(t.MaxLatency, latency)
	t.TotalLatency += latency
}

// Stats are the figures of a lane, or of all.
type Stats struct {
	Traffic
	beforeReset Traffic
	WatchUse
	SteppedAt time.Time // of all lanes, the earliest

	Connections   int64
	LocalSessions int64
	Outstanding   int64 // requests that are admitted and not answered
	Unsubmitted   int64 // of those, writes that the Core has not been given
	PendingSyncs  int64
	BufferedBytes int64 // above the connections' floors

	Handshakes, AuthFailures int64
	Resumptions              int64 // handshakes that named a session
	Dropped                  int64
	Pauses                   int64 // times that a socket was left unread for want of room, or was found full
	BytesReceived, BytesSent int64
	Notifications            int64
}

// Lifetime returns the traffic since the start, whatever has been reset.
func (s *Stats) Lifetime() Traffic {
	all := s.beforeReset
	all.add(&s.Traffic)
	return all
}

func (s *Stats) add(more *Stats) {
	if s.SteppedAt.IsZero() || !more.SteppedAt.IsZero() && more.SteppedAt.Before(s.SteppedAt) {
		s.SteppedAt = more.SteppedAt
	}
	s.beforeReset.add(&more.beforeReset)
	s.Traffic.add(&more.Traffic)
	s.WatchUse.add(&more.WatchUse)
	s.Connections += more.Connections
	s.Outstanding += more.Outstanding
	s.Unsubmitted += more.Unsubmitted
	s.PendingSyncs += more.PendingSyncs
	s.Handshakes += more.Handshakes
	s.Resumptions += more.Resumptions
	s.LocalSessions += more.LocalSessions
	s.AuthFailures += more.AuthFailures
	s.Dropped += more.Dropped
	s.Pauses += more.Pauses
	s.BytesReceived += more.BytesReceived
	s.BytesSent += more.BytesSent
	s.Notifications += more.Notifications
}

// publishedStats is a copy of a lane's figures, for other goroutines.
type publishedStats struct {
	mu    sync.Mutex
	stats Stats
}

func (p *publishedStats) read() Stats {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.stats
}

func (l *Lane) publish() {
	l.stats.WatchUse = l.watches.laneUse()
	l.stats.SteppedAt = l.now
	l.stats.Connections = int64(len(l.conns))
	l.stats.PendingSyncs = int64(l.syncs.waiters.Len())
	l.published.mu.Lock()
	l.published.stats = l.stats
	l.published.mu.Unlock()
}

// Stats adds up the lanes' figures. Any goroutine may call it.
func (h *Hub) Stats() Stats {
	total := Stats{BufferedBytes: h.buffered.Load()}
	for _, l := range h.lanes {
		stats := l.published.read()
		total.add(&stats)
	}
	return total
}

// connStats is one connection's traffic.
type connStats struct {
	Traffic
	lastOp           wire.Op
	lastID, lastZxid int64
	lastLatency      time.Duration
	timed            timedRead

	// What the lane's figures hold for it.
	outstanding, unsubmitted int
}

func (c *Conn) noteWrite(latency time.Duration) {
	latency = max(latency, 0)
	c.stats.lastLatency = latency
	c.stats.addWrite(latency)
	c.lane.stats.addWrite(latency)
}

func (c *Conn) noteReply(reply *wire.Reply) {
	c.stats.lastOp = reply.Op
	c.stats.lastID = reply.ID
	c.stats.lastZxid = reply.Zxid
	c.use.NoteReply(reply)
	if reply.Op.IsRead() {
		c.stats.Reads++
		c.lane.stats.Reads++
	}
	if c.stats.timed.isSet && reply.ID == c.stats.timed.id {
		c.endTimedRead()
	}
}

// recount brings the lane's figures up to date with the connection's queues.
func (c *Conn) recount() {
	total := &c.lane.stats
	total.Outstanding += int64(c.unanswered() - c.stats.outstanding)
	total.Unsubmitted += int64(c.queue.unsubmitted - c.stats.unsubmitted)
	c.stats.outstanding = c.unanswered()
	c.stats.unsubmitted = c.queue.unsubmitted
}
