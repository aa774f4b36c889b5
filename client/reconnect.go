package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/paddock/paddock/wire"
)

// stallTimeouts is for how many session timeouts requests wait for a working connection.
const stallTimeouts = 2

// isFinal reports whether another server would give the same answer.
func isFinal(err error) bool {
	return errors.Is(err, ErrSessionExpired) || errors.Is(err, ErrAuthFailed) || errors.Is(err, wire.ErrSessionMoved)
}

func (c *Client) connectFirst(ctx context.Context) (*connection, error) {
	var pause backoff
	var failure error
	giveUp := time.Now().Add(c.config.timeout)
	for attempt := 1; ctx.Err() == nil; attempt++ {
		conn, err := c.connectNext(ctx)
		if err == nil || isFinal(err) {
			return conn, err
		}
		if ctx.Err() == nil {
			failure = moreInformative(failure, err)
		}
		if attempt%len(c.servers.hosts()) == 0 && ctx.Err() == nil {
			if c.config.failFast || time.Now().After(giveUp) {
				return nil, failure
			}
			pause.wait(ctx, c.config.timeout)
		}
	}
	if failure == nil {
		return nil, ctx.Err()
	}
	return nil, fmt.Errorf("%w: %w", ctx.Err(), failure)
}

// moreInformative prefers the failure of a server that was reached, such as the last one left of a quorum.
func moreInformative(earlier, later error) error {
	if earlier != nil && !isDialFailure(earlier) && isDialFailure(later) {
		return earlier
	}
	return later
}

func isDialFailure(err error) bool {
	failure, ok := errors.AsType[*net.OpError](err)
	return ok && failure.Op == "dial"
}

// stall is a time in which no request is answered. Unlike an outage, it can span several connections.
type stall struct {
	since time.Time
	pause backoff
}

// run is the reader: it serves one connection after another until the client ends.
func (c *Client) run(conn *connection) {
	defer c.finish()
	var stalled stall
	for conn != nil {
		before := c.pending()
		began := time.Now()
		err := c.serve(conn)
		if c.life.Err() != nil {
			return
		}
		c.config.log.Warn("connection lost", "server", conn.address, "error", err)
		c.beginOutage(err)
		c.mu.Lock()
		c.queue.rewind()
		c.cancelAbandonedLocked()
		after := c.queue
		c.mu.Unlock()
		if !conn.exactlyOnce() {
			//nolint:errorlint // the socket's error is detail, not a cause to test for
			cause := fmt.Errorf("%w (%v)", ErrConnectionLost, err)
			c.failCalls(after.neverSent, cause)
		}
		answered := after.head > before.head
		if answered || before.len() == 0 || stalled.since.IsZero() {
			stalled.since = time.Now()
		}
		if answered || time.Since(began) > maxBackoff {
			stalled.pause = backoff{}
		}
		conn = c.reconnect(&stalled)
	}
}

// reconnect returns nil once the client has ended.
func (c *Client) reconnect(stalled *stall) *connection {
	stopLimit := c.limitOutage()
	defer stopLimit()
	for attempt := 0; c.life.Err() == nil; attempt++ {
		timeout := c.SessionTimeout()
		if waited := time.Since(stalled.since); waited > stallTimeouts*timeout {
			// The session outlives an outage of the whole ensemble, so only the calls end.
			cause := fmt.Errorf("%w: no server has answered for %v", ErrConnectionLost, waited.Round(time.Millisecond))
			c.failCalls(c.pending().tail, cause)
			stalled.since = time.Now()
		}
		if attempt%len(c.servers.hosts()) == 0 {
			if attempt > 0 && c.closing() {
				c.end(ErrClosed)
			}
			stalled.pause.wait(c.life, timeout)
		}
		conn, err := c.connectNext(c.life)
		if err == nil {
			c.attach(conn)
			c.watches.reconnected()
			c.streams.reconnected()
			return conn
		}
		c.config.log.Debug("cannot connect", "error", err)
		c.noteFailedAttempt(err)
		if isFinal(err) {
			c.end(err)
		}
	}
	return nil
}

func (c *Client) closing() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.refusal != nil
}

// attach makes conn the connection that queued calls go to.
func (c *Client) attach(conn *connection) {
	w := &conn.welcome
	c.features = w.Features
	c.ensemble = cmp.Or(w.Ensemble, c.ensemble) // a session stays with one ensemble, whose servers may not all say
	c.mu.Lock()
	var unusable int64 // calls before this id cannot go to conn
	if w.Protocol != c.protocol {
		unusable = c.queue.tail
	} else if !conn.exactlyOnce() {
		unusable = c.queue.neverSent
	}
	c.protocol = w.Protocol
	c.maxRequestBytes = w.MaxRequestBytes
	c.server = conn.address
	c.mu.Unlock()
	c.failCalls(unusable, fmt.Errorf("%w, and %s cannot take over the request", ErrConnectionLost, conn.address))
	session := fmt.Sprintf("%#x", uint64(w.Session))
	c.config.log.Info("connected",
		"server", conn.address, "protocol", w.Protocol.String(), "tls", c.config.tls != nil, "session", session)
	if w.ReadOnly {
		c.setState(StateReadOnly)
	} else {
		c.setState(StateConnected)
	}
}

// finish ends everything that waits on the client.
func (c *Client) finish() {
	cause := context.Cause(c.life)
	c.leases.endAll(cause)
	c.mu.Lock()
	c.refusal = cause
	c.mu.Unlock()
	if errors.Is(cause, wire.ErrSessionExpired) {
		c.setState(StateExpired)
	} else {
		c.setState(StateClosed)
	}
	c.failCalls(c.pending().tail, cause)
	c.watches.endAll(cause)
	c.streams.endAll(cause)
	close(c.done)
}
