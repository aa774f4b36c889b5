package client

import (
	"fmt"
	"time"
)

// WithMaxOutage ends a client with [ErrCutOff] once it has had no connection for d.
// By default it tries for ever, since a session outlives an outage of the whole ensemble.
func WithMaxOutage(d time.Duration) Option { return func(c *config) { c.maxOutage = d } }

// ConnectionErr is nil while the client is connected to a server that has a quorum.
// With no connection it is [ErrConnectionLost], and says for how long and why. From the
// session timeout on, it is [ErrCutOff] too. It is [ErrReadOnly] on a server without a
// quorum, and [Client.Err] once the client has ended.
func (c *Client) ConnectionErr() error {
	if err := c.Err(); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	switch c.state {
	case StateConnected:
		return nil
	case StateReadOnly:
		return fmt.Errorf("%s: %w", c.server, ErrReadOnly)
	}
	if time.Since(c.outageBegan) < c.timeout {
		return fmt.Errorf("%w %s", ErrConnectionLost, c.describeOutageLocked())
	}
	return fmt.Errorf("%w: %w %s", ErrConnectionLost, ErrCutOff, c.describeOutageLocked())
}

func (c *Client) describeOutageLocked() string {
	return fmt.Sprintf("for %v (%v)", time.Since(c.outageBegan).Round(time.Millisecond), c.outageCause)
}

func (c *Client) beginOutage(cause error) {
	c.mu.Lock()
	c.outageBegan = time.Now()
	c.outageCause = cause
	c.mu.Unlock()
	c.setState(StateDisconnected)
}

func (c *Client) noteFailedAttempt(cause error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.outageCause = cause
}

// limitOutage ends the client when its longest outage has passed, unless stop is called first.
func (c *Client) limitOutage() (stop func()) {
	limit := c.config.maxOutage
	if limit == 0 && c.config.supervised {
		limit = c.SessionTimeout()
	}
	if limit == 0 {
		return func() {}
	}
	timer := time.AfterFunc(limit, func() {
		c.mu.Lock()
		// Not ErrConnectionLost too, which would tell a caller to try again.
		cause := fmt.Errorf("%w %s", ErrCutOff, c.describeOutageLocked())
		c.mu.Unlock()
		c.end(cause)
	})
	return func() { timer.Stop() }
}
