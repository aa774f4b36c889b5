package pipeline

import (
	"encoding/binary"
	"io"
	"time"

	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

// attachment ties a connection to its session.
type attachment struct {
	hello          wire.Hello
	password       [wire.PasswordBytes]byte
	helloForwarded bool
	token          uint64

	session    int64
	generation uint32
	timeout    time.Duration
	readOnly   bool // the session is known only to this server

	seq          uint64 // of the last write admitted
	exactlyOnce  bool
	lastWriteID  int64 // as of the attach; requests up to it are resends
	largestWrite int
}

// takeHello starts the handshake, and returns the bytes used.
func (c *Conn) takeHello(data []byte) int {
	hello, n, err := wire.DecodeHello(data)
	if err != nil {
		c.refuse(err)
	}
	if n == 0 {
		return 0
	}
	opts := &c.r.opts
	c.r.metrics.handshakes.Add(1)
	c.stats.received++
	c.timeout = min(max(time.Duration(hello.Timeout)*time.Millisecond, opts.MinSessionTimeout), opts.MaxSessionTimeout)
	if hello.Session == 0 {
		if _, err := io.ReadFull(opts.Secrets, c.password[:]); err != nil {
			c.refuse(err)
			return n
		}
	} else if len(hello.Password) == len(c.password) {
		c.password = [wire.PasswordBytes]byte(hello.Password)
	}
	hello.Password = nil
	c.hello, c.phase, c.codec.Protocol = hello, attaching, hello.Protocol
	if c.r.mode == readOnly {
		c.openReadOnly()
	}
	return n
}

// openReadOnly gives the client a session that no other server will know.
func (c *Conn) openReadOnly() {
	var id [8]byte
	_, err := io.ReadFull(c.r.opts.Secrets, id[:])
	if err != nil || !c.hello.ReadOnly || c.hello.Session != 0 || c.hello.LastZxid > c.r.state.Zxid {
		c.hangUp()
		return
	}
	// Replicated ids are zxids, which never get this high.
	c.session, c.readOnly = int64(binary.LittleEndian.Uint64(id[:])>>8|0x7f<<56), true
	c.welcome()
}

// welcome answers the hello. With no session, that tells the client its own has expired.
func (c *Conn) welcome() {
	w := wire.Welcome{Protocol: c.hello.Protocol, HasReadOnly: c.hello.HasReadOnly, Version: wire.NativeVersion}
	if c.session != 0 {
		c.exactlyOnce = c.hello.Features&wire.FeatureExactlyOnce != 0
		w.Session, w.Password, w.Timeout, w.ReadOnly = c.session, c.password, int32(c.timeout.Milliseconds()), c.readOnly
		w.Features, w.LastWriteID = c.hello.Features&wire.FeatureExactlyOnce, c.lastWriteID
		w.MaxRequestBytes, w.WindowRequests, w.WindowBytes = c.r.opts.MaxRequestBytes, wire.WindowRequests, wire.WindowBytes
		if !c.exactlyOnce {
			c.lastWriteID = 0
		}
	}
	out := c.output()
	out.B = wire.AppendWelcome(out.B, &w)
	c.stats.sent++
	c.phase, c.active = open, true
	if c.session == 0 {
		c.hangUp()
	}
}

// finishHandshake answers the connection that waits for t, if it is here. The
// session's earlier connection is closed, wherever that is.
func (r *Replica) finishHandshake(t *txn.Txn) {
	if t.Kind == txn.AttachSession {
		r.endSessionConn(t.Session)
	}
	if r.prep != nil && t.Failure.Err == wire.OK {
		r.prep.renew(t.Session) // its client could not ping before now
	}
	c := r.byToken[t.Token]
	if c == nil {
		return
	}
	delete(r.byToken, t.Token)
	r.touch(c)
	c.mu.Lock()
	defer c.mu.Unlock()
	switch err := t.Failure.Err; {
	case c.phase != attaching:
	case err == wire.OK:
		c.session, c.generation = t.Session, t.Generation
		c.lastWriteID = r.state.Session(t.Session).LastWriteID
		r.bySession[t.Session] = c
		c.welcome()
	case err == wire.ErrSessionExpired:
		c.welcome()
	case err == wire.ErrLimitReached:
		r.warn("refusing a session", "client", c.client.Address, "maxSessions", r.opts.MaxSessions)
		c.hangUp()
	default:
		r.warn("refusing a client that has seen a later zxid than this ensemble has",
			"client", c.client.Address, "seen", txn.Hex(c.hello.LastZxid), "zxid", txn.Hex(t.Zxid))
		c.hangUp()
	}
}

func (r *Replica) endSessionConn(session int64) {
	if c := r.bySession[session]; c != nil {
		delete(r.bySession, session)
		c.mu.Lock()
		c.hangUp()
		c.mu.Unlock()
		r.touch(c)
	}
}
