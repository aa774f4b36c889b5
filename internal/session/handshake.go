package session

import (
	"io"
	"time"

	"github.com/paddock/paddock/internal/ensemble/forward"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

// attachment ties a connection to its session.
type attachment struct {
	hello          wire.Hello
	password       [wire.PasswordBytes]byte
	helloSubmitted bool
	token          uint64

	generation  uint32
	timeout     time.Duration
	readOnly    bool // the connection is known only to this server
	exactlyOnce bool
	lastWriteID int64 // as of the attach; requests up to it are resends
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
	l := c.lane
	l.stats.Handshakes++
	if hello.Session != 0 {
		l.stats.Resumptions++
	}
	c.noteRequest()
	asked := time.Duration(hello.Timeout) * time.Millisecond
	c.timeout = min(max(asked, l.opts.MinSessionTimeout), l.opts.MaxSessionTimeout)
	if hello.Session == 0 {
		if _, err := io.ReadFull(l.opts.Secrets, c.password[:]); err != nil {
			c.refuse(err)
			return n
		}
	} else if len(hello.Password) == len(c.password) {
		c.password = [wire.PasswordBytes]byte(hello.Password)
	}
	hello.Password = nil
	c.hello = hello
	c.codec.Protocol = hello.Protocol
	c.state = attaching
	if l.serving.ReadOnly {
		c.openReadOnly()
	}
	return n
}

func (c *Conn) forwardedHello() forward.Hello {
	return forward.Hello{
		Token:    c.token,
		Session:  c.hello.Session,
		Secret:   txn.SecretOf(c.password[:]),
		Timeout:  c.timeout,
		LastZxid: c.hello.LastZxid,
	}
}

// takeGreeting ends the handshake that waits for o, if its connection is still there.
func (l *Lane) takeGreeting(o *Outcome, zxid int64) {
	c := l.byToken[o.Token]
	if c == nil {
		return
	}
	delete(l.byToken, o.Token)
	c.markReady()
	switch o.Err {
	case wire.OK:
		c.caller.Session = o.Session
		c.generation = o.Generation
		c.lastWriteID = o.LastWriteID
		l.bySession[o.Session] = c
		l.submitter.noteOrigin(c)
		c.welcome()
	case wire.ErrSessionExpired:
		c.welcome()
	case wire.ErrLimitReached:
		l.warnings.Warn("refusing a session", "client", c.client.Address, "maxSessions", l.opts.MaxSessions)
		c.hangUp()
	default:
		l.warnings.Warn("refusing a client that has seen a later zxid than this ensemble has",
			"client", c.client.Address, "seen", txn.Hex(c.hello.LastZxid), "zxid", txn.Hex(zxid))
		c.hangUp()
	}
}

func (c *Conn) ensemble() uint64 {
	v := &c.lane.view
	if !v.locked {
		defer v.unlock()
	}
	return v.lock(c).Members.Ensemble
}

// welcome answers the hello. With no session, that tells the client that its own has expired.
func (c *Conn) welcome() {
	w := wire.Welcome{Protocol: c.hello.Protocol, HasReadOnly: c.hello.HasReadOnly, Version: wire.NativeVersion}
	if c.caller.Session != 0 {
		w.Session = c.caller.Session
		w.Password = c.password
		w.Timeout = int32(c.timeout.Milliseconds())
		w.ReadOnly = c.readOnly
		w.Features = c.hello.Features & wire.AllFeatures
		w.LastWriteID = c.lastWriteID
		w.MaxRequestBytes = c.lane.opts.MaxRequestBytes
		w.WindowRequests = wire.WindowRequests
		w.WindowBytes = wire.WindowBytes
	}
	if w.Features&wire.FeatureEnsemble != 0 {
		w.Ensemble = c.ensemble()
	}
	c.exactlyOnce = w.Features&wire.FeatureExactlyOnce != 0
	if !c.exactlyOnce {
		c.lastWriteID = 0
	}
	buffer := c.outputBuffer()
	buffer.B = wire.AppendWelcome(buffer.B, &w)
	c.noteOutput(len(buffer.B))
	c.state = open
	if c.hasLocalSession() {
		c.lane.stats.LocalSessions++
	}
	c.active = true
	if c.caller.Session == 0 {
		c.hangUp()
	}
}
