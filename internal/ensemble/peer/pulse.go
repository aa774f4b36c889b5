package peer

import (
	"errors"
	"time"
)

var errCallerStuck = errors.New("this server has made no progress for too long")

// heartbeat is the last message given to SendHeartbeat.
type heartbeat struct {
	message []byte
	age     int // in pulses
}

// SendHeartbeat is Send for a message that may be repeated. The link repeats it
// while the caller is too busy to send the next, and ends if that takes longer
// than Config.Patience.
func (l *Link) SendHeartbeat(message []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.heartbeat = heartbeat{message: append(l.heartbeat.message[:0], message...)}
	l.sendLocked(message, nil)
}

// pulseLoop returns when the link ends. It counts ticks, and not time, so a
// pause of the whole process is not held against the caller.
func (l *Link) pulseLoop() {
	ticker := time.NewTicker(l.transport.limits.pulse)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
		case <-l.ctx.Done():
			return
		}
		repeated := l.repeatHeartbeat()
		if repeated {
			l.Flush()
		}
	}
}

func (l *Link) repeatHeartbeat() (repeated bool) {
	limits := &l.transport.limits
	l.mu.Lock()
	defer l.mu.Unlock()
	h := &l.heartbeat
	h.age++
	switch {
	case len(h.message) == 0 || h.age == 1:
		return false
	case time.Duration(h.age)*limits.pulse > limits.patience:
		l.cancel(errCallerStuck)
		return false
	}
	l.sendLocked(h.message, nil)
	return true
}
