package transport

import (
	"context"
	"crypto/tls"
	"net"
	"time"
)

// pacedConn makes a handshake hold a slot between its reads and writes, which is when it computes.
type pacedConn struct {
	ctx      context.Context
	raw      net.Conn
	slots    *slots
	deadline time.Time
	holding  bool
	answered bool // the server has spent CPU on this client
}

func (c *pacedConn) Read(p []byte) (int, error) { return c.transfer(c.raw.Read, p) }

func (c *pacedConn) Write(p []byte) (int, error) {
	c.answered = true
	return c.transfer(c.raw.Write, p)
}

func (c *pacedConn) transfer(move func([]byte) (int, error), p []byte) (int, error) {
	c.release()
	if err := c.raw.SetDeadline(c.deadline); err != nil {
		return 0, err
	}
	n, err := move(p)
	if err != nil {
		return n, err
	}
	c.acquire()
	if err := c.ctx.Err(); err != nil {
		return 0, err // with no bytes, or the handshake would compute on them first
	}
	return n, nil
}

// adapt frees the slot during VerifyConnection, which may look up the client's name in DNS.
func (c *pacedConn) adapt(config *tls.Config) *tls.Config {
	if config == nil || config.VerifyConnection == nil && config.GetConfigForClient == nil {
		return config
	}
	adapted := config.Clone()
	if config.VerifyConnection != nil {
		adapted.VerifyConnection = func(state tls.ConnectionState) error {
			c.release()
			defer c.acquire()
			return config.VerifyConnection(state)
		}
	}
	if config.GetConfigForClient != nil {
		adapted.GetConfigForClient = func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
			chosen, err := config.GetConfigForClient(hello)
			return c.adapt(chosen), err
		}
	}
	return adapted
}

func (c *pacedConn) acquire() {
	queued := time.Now()
	c.slots.acquire(c.answered)
	c.holding = true
	c.deadline = c.deadline.Add(time.Since(queued))
}

func (c *pacedConn) release() {
	if c.holding {
		c.holding = false
		c.slots.release()
	}
}
