package sim

import (
	"fmt"
	"slices"
	"time"

	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/wire"
)

// client has one session at a time. A native one resends what a lost connection left unanswered.
type client struct {
	w         *world
	id        int
	native    bool
	reader    bool // it writes only after the healing
	watchless bool // it sets no watch and opens no stream
	conn      *conn
	ticks     int // numbers the timers, of which only the newest runs

	// It does not connect before awayUntil, and only pings before quietUntil.
	awayUntil, quietUntil time.Duration

	sessionState
	lastZxid     int64
	askedToClose map[int64]bool
	healedWrites int
	healedZxid   int64
}

type sessionState struct {
	session             int64
	password            [wire.PasswordBytes]byte
	lastID, lastWriteID int64
	acked               int64
	unanswered          []*op
	watches             []watch
	stream              stream
}

// op is a request, and what is known of its fate.
type op struct {
	wire.Request
	session       int64
	sentAt        time.Duration
	floor         int64 // the highest zxid that any server had applied by then
	previousWrite int64
	want          wire.Reply // a write's, once it is committed

	user user // of an auth request

	target        member.Set
	severalVoters bool
}

func (o *op) String() string {
	return fmt.Sprintf("%v %s (request %d of session %#x)", o.Op, o.Path, o.ID, o.session)
}

func (c *client) String() string { return fmt.Sprint("client ", c.id) }

func (w *world) addClient(id int) {
	c := &client{w: w, id: id, askedToClose: map[int64]bool{}}
	c.native = !w.oneIn(3)
	c.reader = id > 0 && w.restartEvery == 0 && w.oneIn(3)
	c.watchless = w.oneIn(4)
	w.clients = append(w.clients, c)
	c.tickIn(w.upTo(w.thinkTime / 4))
}

func (c *client) tickIn(d time.Duration) {
	c.ticks++
	tick := c.ticks
	c.w.after(d, func() {
		if tick == c.ticks {
			c.tick()
		}
	})
}

func (c *client) hurry() {
	c.awayUntil, c.quietUntil = 0, 0
	c.tickIn(c.w.upTo(c.w.netLag))
}

func (c *client) tick() {
	w, conn := c.w, c.conn
	c.tickIn(w.upTo(min(w.thinkTime, w.sessionTimeout/4)))
	switch {
	case w.now < c.awayUntil:
	case conn == nil:
		c.connect()
	case w.now-conn.heardAt > max(w.sessionTimeout*2/3, peerTimeout*3/2) || w.healed && !conn.process.isHealed:
		c.disconnect()
	case !c.mayWork():
	case !w.healed && w.oneIn(25):
		c.disconnect()
		if !w.busy && w.oneIn(4) {
			c.awayUntil = w.now + w.upTo(2*w.sessionTimeout)
		}
	case w.now < c.quietUntil || len(c.unanswered) > 12 || c.healedWrites >= progressWrites:
		c.send(&op{Request: wire.Request{Op: wire.OpPing}})
	default:
		c.work()
	}
}

func (c *client) mayWork() bool {
	return c.conn != nil && c.conn.welcomed() && !c.askedToClose[c.session]
}

func (c *client) connect() {
	w := c.w
	s := pick(w.rng, w.servers...)
	if w.healed {
		s = pick(w.rng, w.healedServers...)
	}
	if s.process == nil {
		return
	}
	asked := w.sessionTimeout
	if w.unevenTimeouts {
		asked *= 3
	}
	hello := wire.Hello{
		LastZxid: c.lastZxid, Timeout: int32(asked.Milliseconds()),
		Session: c.session, Password: c.password[:],
	}
	if c.native {
		hello.Protocol, hello.Version = wire.Native, wire.NativeVersion
		hello.Features = wire.FeatureExactlyOnce
	}
	w.tracef("%v connects to %v, session %#x", c, s, c.session)
	c.conn = w.newConn(c, s.process)
	c.conn.timeout = min(asked, s.maxSessionTimeout)
	c.conn.encoder.Protocol, c.conn.decoder.Protocol = hello.Protocol, hello.Protocol
	c.conn.write(c.conn.toServer, wire.AppendHello(nil, &hello))
}

func (c *client) disconnect() {
	c.w.tracef("%v disconnects", c)
	// The server may hear of it only after the session has moved. That would hold up a scripted drain.
	if c.w.healed || c.w.restartEvery > 0 || !c.w.oneIn(3) {
		c.conn.toServer.send(closePacket, nil)
	}
	c.conn = nil
	if !c.native {
		c.unanswered = nil
	}
	c.tickIn(c.w.upTo(c.w.thinkTime / 2))
}

// receive also reads a connection that the client has left, to check what its server still answers.
func (c *client) receive(conn *conn, got packet) {
	if got.kind == closePacket {
		conn.hungUp = true
		if conn == c.conn {
			c.disconnect()
		}
	}
	if conn.hungUp || conn != c.conn && !conn.welcomed() {
		return
	}
	conn.in = append(conn.in, got.data...)
	conn.heardAt = c.w.now
	for len(conn.in) > 0 {
		used, err := c.decode(conn)
		if err != nil {
			c.w.failf("%v: %v", c, err)
		}
		if used == 0 {
			return
		}
		conn.in = conn.in[used:]
	}
}

func (c *client) decode(conn *conn) (int, error) {
	if !conn.welcomed() {
		welcome, used, err := wire.DecodeWelcome(conn.in)
		if used > 0 {
			c.takeWelcome(&welcome)
		}
		return used, err
	}
	var reply wire.Reply
	due := wire.OpInvalid
	if len(conn.awaited) > 0 {
		due = conn.awaited[0].Op
	}
	used, err := conn.decoder.Decode(conn.in, due, &reply)
	if used > 0 {
		c.takeReply(conn, &reply)
	}
	return used, err
}

func (c *client) takeWelcome(welcome *wire.Welcome) {
	w, conn := c.w, c.conn
	w.tracef("%v is welcomed to session %#x", c, welcome.Session)
	if welcome.Session == 0 {
		if s := w.model.sessions[c.session]; s == nil || !s.closing {
			w.failf("%v is told that its live session %#x has expired", c, c.session)
		}
		c.endSession()
		return
	}
	known := w.model.sessions[welcome.Session] != nil
	if !known || c.session != 0 && c.session != welcome.Session || welcome.LastWriteID != conn.lastWriteID {
		w.failf("%v of session %#x, last write %d, gets %+v", c, c.session, conn.lastWriteID, welcome)
	}
	c.session, c.password = welcome.Session, welcome.Password
	conn.session = welcome.Session
	if w.healed && conn.process.isHealed {
		conn.steadySince = w.now
	}
	w.counts[resends] += len(c.unanswered)
	c.send(append(c.restoringRequests(), c.unanswered...)...)
	if !c.native && c.askedToClose[c.session] {
		c.send(c.number(wire.Request{Op: wire.OpCloseSession}))
	}
	c.tickIn(w.upTo(w.netLag))
}

// restoringRequests returns the requests that give a new connection the client's identities, watches and stream.
func (c *client) restoringRequests() (ops []*op) {
	w := c.w
	if !w.skipACL && !w.oneIn(6) {
		ops = append(ops, authRequest(user(c.id)))
	}
	if !w.skipACL && slices.ContainsFunc(c.unanswered, func(o *op) bool { return o.Op == wire.OpReconfig }) {
		ops = append(ops, authRequest(superUser))
	}
	if len(c.watches) > 0 {
		ops = append(ops, c.restoreWatches())
	}
	if c.stream.wanted && w.oneIn(3) {
		c.stream = w.newStream()
	}
	if c.stream.wanted {
		ops = append(ops, c.stream.opener())
	}
	return ops
}

func (c *client) endSession() {
	c.disconnect()
	c.sessionState = sessionState{}
}

// number makes req the session's next request.
func (c *client) number(req wire.Request) *op {
	c.lastID++
	o := &op{Request: req, session: c.session, sentAt: c.w.now, floor: c.w.ledger.applied}
	o.ID = c.lastID
	if req.Op.IsWrite() {
		o.previousWrite = c.lastWriteID
		c.lastWriteID = o.ID
	}
	c.unanswered = append(c.unanswered, o)
	return o
}

func (c *client) send(ops ...*op) {
	c.conn.encoder.Acked = c.acked
	c.conn.send(ops...)
}
