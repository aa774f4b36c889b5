package session

import (
	"time"

	"github.com/paddock/paddock/internal/session/top"
	"github.com/paddock/paddock/internal/session/watch"
	"github.com/paddock/paddock/internal/znode/acl"
	"github.com/paddock/paddock/internal/znode/read"
	"github.com/paddock/paddock/wire"
)

// connState is where a connection is in its life. It only ever rises.
type connState uint8

const (
	awaitingHello connState = iota
	attaching               // the hello is on its way through the log
	open                    // it has a session, and its requests are served
	closing                 // only its last output remains, and input is thrown away
	// shut has sent it all, and waits for the client to close. Closing with input
	// unread would reset the connection, and could destroy the last replies.
	shut
	closed
)

// Conn is one client connection.
type Conn struct {
	lane   *Lane
	index  int // in the lane's list
	socket Socket
	client Client
	opened time.Time

	state   connState
	isReady bool // it is in Lane.ready
	isBusy  bool // it is in Lane.busy
	codec   wire.ServerCodec
	attachment
	caller read.Caller
	login  *login // nil between SASL exchanges

	// A request goes through these in order. It skips the two in the middle if it need not wait.
	in       input
	queue    queue
	deferred deferred
	out      output

	writes  writes
	charges charges
	watcher watch.Watcher[*Conn]
	streams connStreams
	// isRecipient says that a watch has fired, and its notification is not yet queued.
	isRecipient bool
	// watchesAs is the identity for watches and streams. It becomes caller.Who when a login's reply is queued.
	watchesAs acl.Identities

	active   bool // the client has been heard from since the last beat
	activeAt time.Time
	stats    connStats
	use      top.Counter

	slowLoggedAt time.Time
}

// Connect adds a connection. The transport owes a call of Readable once it has bytes.
func (l *Lane) Connect(client Client, socket Socket) Endpoint {
	now := l.opts.Clock()
	c := &Conn{lane: l, index: len(l.conns), socket: socket, client: client, opened: now, activeAt: now}
	c.watcher.Owner = c
	c.use = l.meter.NewCounter()
	c.codec.MaxRequestBytes = l.opts.MaxRequestBytes
	c.caller.Who = acl.FromAddress(client.Address.Addr())
	if client.Certificate != nil {
		c.caller.Who = l.opts.ACL.WithCertificate(c.caller.Who, client.Certificate)
	}
	c.watchesAs = c.caller.Who
	l.conns = append(l.conns, c)
	l.publish()
	return c
}

// Readable implements Endpoint.
func (c *Conn) Readable() {
	if c.in.flow == drained {
		c.in.flow = readable
	}
	if c.isBusy || c.in.reserved > 0 {
		c.handle(c.markBusy)
	} else {
		c.handle(c.pump)
	}
}

// Writable implements Endpoint.
func (c *Conn) Writable() {
	c.out.full = false
	c.handle(c.pump)
}

// Lost implements Endpoint. The session lives on.
func (c *Conn) Lost() { c.handle(c.close) }

// handle runs a call from the transport, and leaves to a step whatever that could not finish.
func (c *Conn) handle(event func()) {
	l := c.lane
	l.begin()
	l.run(event)
	l.submitter.submit()
	if l.end() {
		l.wake()
	}
}

// pump is a connection's turn: one read, the requests in it, and one write.
func (c *Conn) pump() {
	if c.state == closed {
		return
	}
	c.lane.work -= turnCost
	c.receive()
	c.lane.submitter.offer(c)
	if c.lane.serving.Stopping && c.unanswered() == 0 {
		c.hangUp()
	}
	c.recount()
	c.flush()
	c.resumeStreams()
	c.recharge()
}

func (c *Conn) markReady() {
	if !c.isReady {
		c.isReady = true
		c.lane.ready.Push(c)
	}
}

func (c *Conn) markBusy() {
	if !c.isBusy {
		c.isBusy = true
		c.lane.busy.Push(c)
	}
}

func (c *Conn) unanswered() int { return c.queue.len() + c.deferred.answers.Len() }

// hangUp ends the connection once its output is sent. Requests that are still unanswered get no reply.
func (c *Conn) hangUp() {
	if c.state >= closing {
		return
	}
	l := c.lane
	if c.hasLocalSession() {
		l.stats.LocalSessions--
	}
	if c.queue.len() > 0 {
		c.noteIfSlow(c.queue.first(), c.queue.firstRequest(), false)
	}
	c.state = closing
	c.in.blocked = false
	c.in.reserved = 0
	c.queue = queue{}
	c.deferred = deferred{dueAt: c.deferred.dueAt}
	c.recount()
	c.charges.restartStallTimer(l.now)
	delete(l.byToken, c.token)
	l.submitter.forgetIfIdle(c)
	l.watches.abandon(c)
	c.markReady()
}

// close ends the connection at once, and frees what it holds.
func (c *Conn) close() {
	if c.state == closed {
		return
	}
	l := c.lane
	c.hangUp()
	c.state = closed
	c.socket.Close()
	l.meter.Close(&c.use, c.client.Address.Addr(), l.opts.ACL.Describe(c.caller.Who))
	c.in = input{}
	c.out = output{}
	c.recharge()

	last := l.conns[len(l.conns)-1]
	last.index = c.index
	l.conns[c.index] = last
	l.conns[len(l.conns)-1] = nil
	l.conns = l.conns[:len(l.conns)-1]
	if len(l.conns) == 0 && l.serving.Stopping {
		l.publish()
		l.opts.WakeCore()
	}
}

// refuse ends a connection that has broken the protocol.
func (c *Conn) refuse(err error) {
	c.lane.warnings.Warn("closing a connection", "client", c.client.Address, "reason", err)
	c.lane.stats.Dropped++
	c.hangUp()
}

// drop closes a connection whose buffers the server will hold no longer.
func (c *Conn) drop(message string) {
	l := c.lane
	l.warnings.Warn(message, "client", c.client.Address, "clientBufferLimit", l.opts.BufferBytes)
	l.stats.Dropped++
	c.close()
}

// Token returns the number by which a handshake's transaction names the connection, or 0 before its hello is submitted.
func (c *Conn) Token() uint64 { return c.token }
