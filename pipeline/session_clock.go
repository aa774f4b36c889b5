package pipeline

import (
	"slices"
	"time"
)

// sessionClock measures the time in which the leader could have heard from every
// client. It stops while the leader is paused or in a long step, and while the
// report of a follower that serves clients is overdue.
//
// It never runs faster than the real clock, so it can only make a session last
// longer, and a lease stays safe.
type sessionClock struct {
	// maxGap is the longest usual gap between two steps, or two reports of one follower.
	maxGap time.Duration
	// isServing reports whether a server follows this leader, and has caught up.
	isServing func(server uint64) bool

	real, now time.Time
	reporters []reporter
}

// reporter is a follower, with the time by this clock of its last report.
type reporter struct {
	server     uint64
	reportedAt time.Time
}

func newSessionClock(now time.Time, maxGap time.Duration, isServing func(uint64) bool) sessionClock {
	return sessionClock{maxGap: maxGap, isServing: isServing, real: now, now: now}
}

// at moves the clock on to a real time, and returns its own.
func (c *sessionClock) at(real time.Time) time.Time {
	if !real.After(c.real) {
		return c.now
	}
	passed := min(real.Sub(c.real), c.maxGap)
	for _, r := range c.reporters {
		if left := c.maxGap - c.now.Sub(r.reportedAt); left < passed && c.isServing(r.server) {
			passed = max(0, left)
		}
	}
	c.real = real
	c.now = c.now.Add(passed)
	return c.now
}

func (c *sessionClock) noteReport(real time.Time, server uint64) {
	now := c.at(real)
	for i := range c.reporters {
		if c.reporters[i].server == server {
			c.reporters[i].reportedAt = now
			return
		}
	}
	c.reporters = append(c.reporters, reporter{server, now})
}

// forget drops a lost follower's last report, which would stop the clock when that follower is back.
func (c *sessionClock) forget(server uint64) {
	c.reporters = slices.DeleteFunc(c.reporters, func(r reporter) bool { return r.server == server })
}
