package processtest

import (
	"sync"
	"time"
)

// Speed is that of each direction of a link. The zero value is no limit.
type Speed struct {
	BitsPerSecond int
	Delay         time.Duration // one way
}

// line is one direction of a slow link, which a proxy's connections share.
type line struct {
	mu     sync.Mutex
	speed  Speed
	freeAt time.Time
}

func (l *line) setSpeed(speed Speed) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.speed = speed
}

// pieceBytes returns how much to take at once, so that bytes trickle as on a real link.
func (l *line) pieceBytes(limit int) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.speed.BitsPerSecond == 0 {
		return limit
	}
	return min(limit, max(1, l.speed.BitsPerSecond/8/100))
}

// schedule reserves the line for so many bytes, and returns when they will have left and when they arrive.
func (l *line) schedule(bytes int) (sentAt, arrivesAt time.Time) {
	// A sleep that ends this late costs no bandwidth.
	const slack = 20 * time.Millisecond
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	if l.speed.BitsPerSecond == 0 {
		return now, now.Add(l.speed.Delay)
	}
	if earliest := now.Add(-slack); l.freeAt.Before(earliest) {
		l.freeAt = earliest
	}
	l.freeAt = l.freeAt.Add(time.Duration(8*bytes) * time.Second / time.Duration(l.speed.BitsPerSecond))
	return l.freeAt, l.freeAt.Add(l.speed.Delay)
}

// Throttle slows both directions of the proxy. Bytes queue in the sockets' buffers
// meanwhile, as they would in a router whose buffers are far too large.
func (p *Proxy) Throttle(speed Speed) {
	for i := range p.lines {
		p.lines[i].setSpeed(speed)
	}
}

// Throttle slows each link between a server and the others, in a proxied ensemble.
func (e *Ensemble) Throttle(s *Server, speed Speed) {
	for ends, proxy := range e.links {
		if ends[0] == s.ID || ends[1] == s.ID {
			proxy.Throttle(speed)
		}
	}
}
