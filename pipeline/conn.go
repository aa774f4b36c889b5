package pipeline

import (
	"crypto/x509"
	"net/netip"
	"sync"
	"time"

	"github.com/valyala/bytebufferpool"

	"github.com/paddock/paddock/internal/sasl"
	"github.com/paddock/paddock/internal/session/watch"
	"github.com/paddock/paddock/internal/znode/acl"
	"github.com/paddock/paddock/wire"
)

type phase uint8

const (
	awaitingHello phase = iota
	attaching           // the hello is on its way through the log
	open
	closing // only its last output remains
	closed
)

// Client describes the other end of a new connection.
type Client struct {
	Address     netip.AddrPort
	Secure      bool
	Certificate *x509.Certificate // verified; nil if there is none
	// Wake asks the transport to call Receive(nil) and Output. The Core calls
	// it with no lock held, and it must not block.
	Wake func()
}

// Conn is one client connection, without its socket. A transport feeds it with
// Receive, empties it with Output and Sent, and ends it with Close.
type Conn struct {
	r      *Replica
	client Client
	opened time.Time

	mu    sync.Mutex
	phase phase
	abort bool // closing, and the output is not worth sending
	codec wire.ServerCodec

	in      *bytebufferpool.ByteBuffer // undecoded input, from inStart on
	inStart int
	stalled bool // admission stopped for want of room or a leader, not of bytes
	fenced  bool // admit nothing until the queue is empty
	queue   queue
	listed  bool // in the Core's ready list
	visited int  // nodes that reads have looked at in this turn

	out     *bytebufferpool.ByteBuffer
	sending int  // bytes between Output and Sent
	starved bool // a stream waits for them to go

	inAppetite, outAppetite appetite

	charged      int       // this connection's share of Replica.buffered
	reservedIn   int       // of which, room for a large request that is still arriving
	progressedAt time.Time // zero: since the last beat
	active       bool      // a request came since the last beat
	activeAt     time.Time

	attachment
	who     acl.Identities
	sasl    *sasl.Exchange
	watcher watch.Watcher[*Conn]
	streams map[uint32]*stream
	stats   connStats

	streamBytes int // the memory that its streams take

	touched bool // the Core's own: it owes this connection a Wake
}

// Connect adds a connection.
func (r *Replica) Connect(client Client) *Conn {
	now := r.opts.Clock()
	c := &Conn{r: r, client: client, opened: now, progressedAt: now, activeAt: now, who: acl.FromAddress(client.Address.Addr())}
	c.watcher.Owner = c
	c.codec.MaxRequestBytes = r.opts.MaxRequestBytes
	if client.Certificate != nil {
		c.who = r.opts.ACL.WithCertificate(c.who, client.Certificate)
	}
	r.connsMu.Lock()
	r.conns = append(r.conns, c)
	r.connsMu.Unlock()
	r.metrics.connections.Add(1)
	return c
}

// Receive takes bytes from the client, or with none carries on after a stall.
// It returns false if the transport must stop reading until a later call returns true.
func (c *Conn) Receive(data []byte) (wantsMore bool) {
	r := c.r
	c.mu.Lock()
	idle := len(data) == 0 && !c.stalled && c.codec.Need <= readAheadBytes
	c.mu.Unlock()
	if idle {
		return true
	}
	s := r.scratch()
	s.now = r.opts.Clock()
	r.metrics.bytesReceived.Add(int64(len(data)))

	r.mu.RLock()
	c.mu.Lock()
	if c.in != nil {
		c.in.B = append(c.in.B, data...)
		data = c.in.B[c.inStart:]
	}
	used := c.admit(s, data)
	r.mu.RUnlock()
	c.keepInput(data[used:])
	wantsMore = c.wantsInput()
	c.recharge()
	enlist := !c.listed && c.hasForwardable()
	c.listed = c.listed || enlist
	c.mu.Unlock()

	if enlist {
		r.post(func(in *inbox) { in.ready = append(in.ready, c) })
	}
	r.recycle(s)
	return wantsMore
}

func (c *Conn) keepInput(rest []byte) {
	switch {
	case len(rest) == 0 || c.phase >= closing:
		c.r.inPool.put(c.in, &c.inAppetite)
		c.in, c.inStart = nil, 0
	case c.in == nil:
		c.in = c.r.inPool.get(c.inAppetite)
		c.in.B = append(c.in.B, rest...)
	default:
		if c.inStart = len(c.in.B) - len(rest); c.inStart > len(rest) {
			c.in.B, c.inStart = c.in.B[:copy(c.in.B, rest)], 0
		}
	}
}

// Output takes what is ready to send, if anything; the transport then owes a
// call of Sent. With last, it closes the socket once that is sent.
func (c *Conn) Output() (out *bytebufferpool.ByteBuffer, last bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if out, c.out = c.out, nil; out != nil {
		c.codec.Seal(out.B)
		c.sending += cap(out.B)
		c.r.metrics.bytesSent.Add(int64(len(out.B)))
		c.stats.report(&c.r.metrics)
	}
	return out, c.phase >= closing
}

// Sent takes back a buffer from Output. It returns true if Receive(nil) may now get further.
func (c *Conn) Sent(out *bytebufferpool.ByteBuffer) (resume bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sending -= cap(out.B)
	c.r.outPool.put(out, &c.outAppetite)
	if c.starved {
		c.starved = false
		c.r.opts.Wake(Core)
	}
	c.noteSending()
	c.recharge()
	return c.stalled
}

// Sending reports that the client has taken another part of a large buffer.
func (c *Conn) Sending() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.noteSending()
}

func (c *Conn) noteSending() {
	c.active = c.active || c.stalled // its pings are unread, but it is reading
	c.progressedAt = time.Time{}
}

// Aborted reports whether the transport should close the socket without finishing a write.
func (c *Conn) Aborted() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.abort
}

// Close reports that the socket is gone. The session lives on.
func (c *Conn) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.phase != closed {
		c.drop()
		c.phase = closed
		c.stats.report(&c.r.metrics)
		c.r.metrics.connections.Add(-1)
	}
}

// hangUp ends the connection once its output is sent. Requests still queued get no reply.
func (c *Conn) hangUp() {
	if c.phase < closing {
		c.phase, c.stalled, c.queue, c.reservedIn = closing, false, queue{}, 0
		c.progressedAt = time.Time{}
	}
}

// drop ends the connection at once, and frees what it holds.
func (c *Conn) drop() {
	c.hangUp()
	c.abort = true
	c.in, c.inStart = nil, 0 // not pooled: a request that is being answered may alias it
	if c.out != nil {
		c.codec.Seal(c.out.B)
		c.r.outPool.put(c.out, &c.outAppetite)
		c.out = nil
	}
	c.recharge()
}

func (c *Conn) output() *bytebufferpool.ByteBuffer {
	if c.out == nil {
		c.out = c.r.outPool.get(c.outAppetite)
	}
	return c.out
}

// send queues a reply or an event.
func (c *Conn) send(reply *wire.Reply) {
	if c.phase != open {
		return
	}
	out := c.output()
	if len(reply.Names)+len(reply.Results) > 0 {
		c.r.outPool.grow(out, contentBytes(reply))
	}
	out.B = c.codec.AppendReply(out.B, reply)
	c.stats.sent++
	if len(out.B)+c.sending > overflowBytes {
		c.overflow()
	}
}
