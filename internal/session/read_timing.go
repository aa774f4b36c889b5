package session

import (
	"time"

	"github.com/paddock/paddock/wire"
)

// readsPerSample makes reading the clock cheap beside the reads.
// It is prime, so that a client's cycle of requests is sampled evenly.
const readsPerSample = 127

// timedRead is the one read of a connection whose latency is being measured, if any.
type timedRead struct {
	isSet bool
	id    int64
	since time.Time
}

// sampleRead times a few reads, from the start of the turn that admits them.
func (c *Conn) sampleRead(req *wire.Request) {
	if !req.Op.IsRead() {
		return
	}
	l := c.lane
	l.readsUntilSample--
	if l.readsUntilSample <= 0 && !c.stats.timed.isSet {
		l.readsUntilSample = readsPerSample
		c.stats.timed = timedRead{isSet: true, id: req.ID, since: l.now}
	}
}

func (c *Conn) endTimedRead() {
	c.stats.timed.isSet = false
	c.lane.opts.NoteRead(c.lane.opts.Clock().Sub(c.stats.timed.since))
}
