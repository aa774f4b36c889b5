package session

import (
	"bytes"

	"github.com/paddock/paddock/internal/fifo"
	"github.com/paddock/paddock/internal/sasl"
)

// MaxGSSAPISteps is the most steps that one lane has handed to GSSAPI.Run and not yet got back.
const MaxGSSAPISteps = 64

// GSSAPI is Kerberos. Its steps read a keytab and compute, so no lane runs them.
type GSSAPI interface {
	// NewExchange starts a login. It must not block.
	NewExchange() sasl.Stepper
	// Run later calls step on another goroutine. It must not block.
	Run(step func())
}

// gssapiSteps hands a lane's GSSAPI tokens to other goroutines, and takes back their answers.
// A token that waits stays in its connection's queue, and so goes with it if that closes.
type gssapiSteps struct {
	lane    *Lane
	running int
	line    fifo.Queue[*Conn]
}

// ask puts a connection in line for the answer to its first request.
func (g *gssapiSteps) ask(c *Conn) {
	c.login.state = loginInLine
	g.line.Push(c)
}

// hasWork is also true if the first in line has closed, so that it leaves the line even while every step is stuck.
func (g *gssapiSteps) hasWork() bool {
	return g.line.Len() > 0 && (g.running < MaxGSSAPISteps || (*g.line.First()).state != open)
}

func (g *gssapiSteps) step() {
	l := g.lane
	for g.hasWork() && l.work > 0 {
		l.work -= itemCost
		c := g.line.Pop()
		if c.state == open {
			g.start(c)
		}
	}
}

func (g *gssapiSteps) start(c *Conn) {
	l := g.lane
	req := &l.view.request
	c.queue.first().decode(c.queue.firstRequest(), req)
	token := bytes.Clone(req.Data)
	l.work -= len(token)
	exchange := c.login.exchange
	c.login.state = loginRunning
	g.running++
	l.opts.GSSAPI.Run(func() {
		answer := takeStep(exchange, token)
		l.calls.Put(func() { g.finish(c, answer) })
	})
}

func (g *gssapiSteps) finish(c *Conn, answer saslAnswer) {
	g.running--
	c.login.answer = answer
	c.login.state = loginAnswered
	c.markReady()
}
