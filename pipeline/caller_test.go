package pipeline

import (
	"bytes"
	"math"
	"net/netip"
	"slices"
	"strings"

	"github.com/paddock/paddock/internal/session"
	"github.com/paddock/paddock/wire"
)

// fakeSocket holds any amount of input, and takes output for as long as it has room.
type fakeSocket struct {
	in, out      bytes.Buffer
	room         int
	full         bool // Writable is owed
	shut, closed bool
}

func (s *fakeSocket) Read(p []byte) (int, error) { return copy(p, s.in.Next(len(p))), nil }

func (s *fakeSocket) Write(p []byte) (int, error) {
	n := min(len(p), s.room)
	s.room -= n
	s.full = n < len(p)
	return s.out.Write(p[:n])
}

func (s *fakeSocket) CloseWrite() { s.shut = true }
func (s *fakeSocket) Close()      { s.closed = true }

// caller is a client of the rig. It reads promptly, unless told to stop.
type caller struct {
	g        *rig
	socket   fakeSocket
	endpoint session.Endpoint
	welcome  wire.Welcome
	encoder  wire.RequestEncoder
	decoder  wire.ReplyDecoder
	lastID   int64
	due      []wire.Op
}

// dial sends the hello as it is. The lanes get new connections in turn.
func (g *rig) dial(hello wire.Hello) *caller {
	c := &caller{g: g}
	c.socket.room = math.MaxInt
	c.encoder.Protocol = hello.Protocol
	c.decoder.Protocol = hello.Protocol
	lane := g.Lanes()[len(g.callers)%g.opts.Lanes]
	g.callers = append(g.callers, c)
	c.endpoint = lane.Connect(session.Client{Address: netip.MustParseAddrPort("127.0.0.1:1")}, &c.socket)
	hello.Version = wire.NativeVersion
	c.write(wire.AppendHello(nil, &hello))
	c.welcome, _, _ = wire.DecodeWelcome(c.read())
	return c
}

func (g *rig) connect(hello wire.Hello) *caller {
	hello.Features |= wire.FeatureExactlyOnce
	return g.dial(hello)
}

func (g *rig) native() *caller { return g.connect(wire.Hello{Protocol: wire.Native}) }

func (g *rig) natives(count int) (all []*caller) {
	for range count {
		all = append(all, g.native())
	}
	return all
}

func (c *caller) resume() *caller {
	w := &c.welcome
	return c.g.connect(wire.Hello{Protocol: w.Protocol, Features: w.Features, Session: w.Session, Password: w.Password[:]})
}

// ended reports whether the server has closed the connection, gently or not.
func (c *caller) ended() bool { return c.socket.shut || c.socket.closed }

func (c *caller) disconnect() { c.endpoint.Lost() }

func (c *caller) encode(requests ...wire.Request) (b []byte) {
	for _, request := range requests {
		c.lastID++
		request.ID = c.lastID
		c.due = append(c.due, request.Op)
		b = c.encoder.Append(b, &request)
	}
	c.encoder.Seal(b)
	return b
}

// write gives the connection one turn, and leaves the rest to the rig's steps.
func (c *caller) write(b []byte) {
	if !c.socket.closed {
		c.socket.in.Write(b)
		c.endpoint.Readable()
	}
}

func (c *caller) send(requests ...wire.Request) { c.write(c.encode(requests...)) }

// stopReading lasts until the next read.
func (c *caller) stopReading() { c.socket.room = 0 }

func (c *caller) startReading() {
	c.socket.room = math.MaxInt
	if c.socket.full && !c.socket.closed {
		c.socket.full = false
		c.endpoint.Writable()
	}
}

func (c *caller) hasOutput() bool { return c.socket.out.Len() > 0 }

// read returns all the output that comes without the clock moving.
func (c *caller) read() []byte {
	c.startReading()
	c.g.settle()
	return c.takeOutput()
}

func (c *caller) takeOutput() []byte { return bytes.Clone(c.socket.out.Next(math.MaxInt)) }

func (c *caller) replies() []wire.Reply { return c.decode(c.read()) }

// arrived returns the replies so far, and runs nothing.
func (c *caller) arrived() []wire.Reply { return c.decode(c.takeOutput()) }

func (c *caller) decode(in []byte) (replies []wire.Reply) {
	for len(in) > 0 {
		due := wire.OpInvalid
		if len(c.due) > 0 {
			due = c.due[0]
		}
		var reply wire.Reply
		n, err := c.decoder.Decode(in, due, &reply)
		if n == 0 {
			c.g.Fatalf("the output does not decode: %v", err)
		}
		in = in[n:]
		if reply.Op != wire.OpNotification && reply.Op != wire.OpStreamEvent {
			c.due = c.due[1:]
		}
		replies = append(replies, reply)
	}
	return replies
}

// expect sends one request and checks its outcome.
func (c *caller) expect(want wire.Code, request wire.Request) wire.Reply {
	c.g.Helper()
	c.send(request)
	return c.checkLast(c.replies(), want, request)
}

// expectSoon is expect for a bystander: it runs the rig only until the reply comes, within so many rounds.
func (c *caller) expectSoon(rounds int, request wire.Request) wire.Reply {
	c.g.Helper()
	c.send(request)
	if took := c.g.runUntil("the bystander has its reply", c.hasOutput); took > rounds {
		c.g.Errorf("the bystander's %v took %d rounds, want at most %d", request.Op, took, rounds)
	}
	return c.checkLast(c.arrived(), wire.OK, request)
}

func (c *caller) checkLast(replies []wire.Reply, want wire.Code, request wire.Request) wire.Reply {
	c.g.Helper()
	if len(replies) == 0 {
		c.g.Fatalf("%v %.40s: got no reply, want %v", request.Op, request.Path, want)
	}
	last := replies[len(replies)-1]
	if last.Err != want {
		c.g.Fatalf("%v %.40s: got %v, want %v", request.Op, request.Path, last.Err, want)
	}
	return last
}

// do sends requests together, all of which must succeed.
func (c *caller) do(requests ...wire.Request) []wire.Reply {
	c.g.Helper()
	c.send(requests...)
	replies := c.replies()
	if len(c.due) > 0 {
		c.g.Fatalf("%d of %d requests have no reply", len(c.due), len(requests))
	}
	for _, reply := range replies {
		if reply.Err != wire.OK {
			c.g.Fatalf("%v %.40s: %v", reply.Op, reply.Path, reply.Err)
		}
	}
	return replies
}

var (
	ping         = wire.Request{Op: wire.OpPing}
	closeSession = wire.Request{Op: wire.OpCloseSession}
)

func times(count int, request wire.Request) []wire.Request {
	return slices.Repeat([]wire.Request{request}, count)
}

func on(op wire.Op, path string) wire.Request {
	return wire.Request{Op: op, Path: []byte(path), Version: wire.AnyVersion}
}

func get(path string) wire.Request { return on(wire.OpGetData, path) }

func remove(path string) wire.Request { return on(wire.OpDelete, path) }

func create(path string, mode wire.CreateMode) wire.Request {
	return wire.Request{Op: wire.OpCreate, Path: []byte(path), Mode: mode}
}

func set(path string, data []byte) wire.Request {
	return wire.Request{Op: wire.OpSetData, Path: []byte(path), Data: data, Version: wire.AnyVersion}
}

func addWatch(path string, kind wire.WatchKind) wire.Request {
	return wire.Request{Op: wire.OpAddWatch, Path: []byte(path), WatchKind: kind}
}

func openStream(id uint32, path string, after int64) wire.Request {
	return wire.Request{Op: wire.OpOpenStream, Path: []byte(path), Flags: wire.FlagRecursive, Zxid: after, Stream: id}
}

func streamFrom(zxid int64) wire.Request { return openStream(7, "/", zxid) }

// paddedACL gives everybody perms, in a list of about padding bytes.
func paddedACL(perms wire.Perm, padding int) wire.ACLList {
	return wire.EncodeACL([]wire.ACL{
		{Perms: perms, Scheme: "world", ID: "anyone"},
		{Scheme: "digest", ID: strings.Repeat("u", padding) + ":x"},
	})
}

func restrict(path string, perms wire.Perm, padding int) wire.Request {
	request := on(wire.OpSetACL, path)
	request.ACL = paddedACL(perms|wire.PermAdmin, padding)
	return request
}

func changedPaths(events []wire.Reply) (paths []string) {
	for _, event := range events {
		for _, entry := range event.Entries {
			paths = append(paths, string(entry.Path))
		}
	}
	return paths
}
