package pipeline

import (
	"bytes"
	"log/slog"
	"math"
	"math/rand/v2"
	"net/netip"
	"testing"
	"time"

	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/ensemble/store"
	"github.com/paddock/paddock/internal/ensemble/zab"
	"github.com/paddock/paddock/internal/vfs"
	"github.com/paddock/paddock/wire"
)

// rig runs one standalone replica on the test's goroutine, with a clock that the test moves.
type rig struct {
	testing.TB
	*Replica
	fs    *vfs.Mem
	clock time.Time
	woken [Workers]bool
	log   bytes.Buffer
	// stalledDisk keeps the LogWriter from running.
	stalledDisk bool
}

type noPeers struct{}

func (noPeers) Send(uint64, []byte, []byte) {}
func (noPeers) Flush()                      {}
func (noPeers) Drop(uint64)                 {}
func (noPeers) SetMembers([]member.Member)  {}

func newRig(t testing.TB, adjust func(*Options)) *rig {
	g := &rig{TB: t, fs: vfs.NewMem(), clock: time.Unix(1_800_000_000, 0)}
	alone, logger := member.Set{Members: []member.Member{{ID: 1}}}, slog.New(slog.NewTextHandler(&g.log, nil))
	o := Options{
		Store: store.Options{
			Folders: store.Folders{FS: g.fs, DataDir: "/data", LogDir: "/data"}, Listed: alone, RetainSnapshots: 3,
			Rand: rand.New(rand.NewPCG(1, 1)), Logger: logger,
		},
		Zab: zab.Config{
			ID: 1, Listed: alone, Timeout: time.Second, DiskDeadline: 5 * time.Second, WindowBytes: 1 << 20,
			CounterLimit: math.MaxInt32, Rand: rand.New(rand.NewPCG(2, 2)), Logger: logger,
		},
		Clock: func() time.Time { return g.clock }, Secrets: rand.NewChaCha8([32]byte{}), Network: noPeers{},
		Wake: func(w Worker) { g.woken[w] = true }, Logger: logger,
		MinSessionTimeout: 4 * time.Second, MaxSessionTimeout: 40 * time.Second, MaxSessions: 100, MaxWatches: 1000,
		MaxRequestBytes: 1 << 20, BufferBytes: 128 << 20, BatchBytes: 256 << 10, UncommittedBytes: 8 << 20, SlowSync: time.Second,
		SnapshotMinBytes: 64 << 20, SnapshotMaxBytes: math.MaxInt64, SweepInterval: time.Minute, SweepPerMinute: 1000,
	}
	if adjust != nil {
		adjust(&o)
	}
	g.open(o)
	t.Cleanup(func() { g.Close() })
	return g
}

func (g *rig) open(o Options) {
	var err error
	if g.Replica, err = Open(o); err != nil {
		g.Fatal(err)
	}
	g.settle()
}

// restart is kill -9 and a new start.
func (g *rig) restart() {
	o := g.opts
	g.fs = g.fs.Kill()
	g.Close()
	o.Store.FS = g.fs
	g.open(o)
}

// settle steps the workers until none has anything to do.
func (g *rig) settle() {
	g.woken[Core] = true
	for busy := true; busy; {
		busy = false
		for w := range Workers {
			if !g.woken[w] || w == LogWriter && g.stalledDisk {
				continue
			}
			g.woken[w], busy = false, true
			more, err := g.Step(w)
			if err != nil {
				g.Fatal(err)
			}
			g.woken[w] = g.woken[w] || more
		}
	}
}

func (g *rig) pass(d time.Duration) {
	for end := g.clock.Add(d); g.clock.Before(end); g.settle() {
		g.clock = g.clock.Add(g.Beat())
	}
}

// caller is a client of the rig.
type caller struct {
	g       *rig
	conn    *Conn
	welcome wire.Welcome
	encoder wire.RequestEncoder
	decoder wire.ReplyDecoder
	lastID  int64
	due     []wire.Op
	ended   bool
}

func (g *rig) connect(hello wire.Hello) *caller {
	c := &caller{g: g, conn: g.Connect(Client{Address: netip.MustParseAddrPort("127.0.0.1:1"), Wake: func() {}})}
	hello.Version, hello.Features = wire.NativeVersion, wire.FeatureExactlyOnce
	c.encoder.Protocol, c.decoder.Protocol = hello.Protocol, hello.Protocol
	c.conn.Receive(wire.AppendHello(nil, &hello))
	c.welcome, _, _ = wire.DecodeWelcome(c.read())
	return c
}

func (g *rig) native() *caller { return g.connect(wire.Hello{Protocol: wire.Native}) }

func (c *caller) resume() *caller {
	return c.g.connect(wire.Hello{Protocol: c.welcome.Protocol, Session: c.welcome.Session, Password: c.welcome.Password[:]})
}

func (c *caller) encode(requests ...wire.Request) (b []byte) {
	for i := range requests {
		c.lastID++
		requests[i].ID, c.due = c.lastID, append(c.due, requests[i].Op)
		b = c.encoder.Append(b, &requests[i])
	}
	c.encoder.Seal(b)
	return b
}

func (c *caller) send(requests ...wire.Request) { c.conn.Receive(c.encode(requests...)) }

// read returns all the output that comes without the clock moving.
func (c *caller) read() (all []byte) {
	for {
		c.conn.Receive(nil)
		c.g.settle()
		out, last := c.conn.Output()
		if c.ended = last; out == nil {
			return all
		}
		all = append(all, out.B...)
		c.conn.Sent(out)
	}
}

func (c *caller) replies() (replies []wire.Reply) {
	for in := c.read(); len(in) > 0; {
		var reply wire.Reply
		n, err := c.decoder.Decode(in, append(c.due, wire.OpInvalid)[0], &reply)
		if n == 0 {
			c.g.Fatalf("the output does not decode: %v", err)
		}
		if in = in[n:]; reply.Op != wire.OpNotification && reply.Op != wire.OpStreamEvent {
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
	replies := c.replies()
	if len(replies) == 0 || replies[len(replies)-1].Err != want {
		c.g.Fatalf("%v %.40s: got %+v, want %v", request.Op, request.Path, replies, want)
	}
	return replies[len(replies)-1]
}

func create(path string, mode wire.CreateMode) wire.Request {
	return wire.Request{Op: wire.OpCreate, Path: []byte(path), Mode: mode}
}

func set(path string, data []byte) wire.Request {
	return wire.Request{Op: wire.OpSetData, Path: []byte(path), Data: data, Version: wire.AnyVersion}
}

func get(path string) wire.Request { return wire.Request{Op: wire.OpGetData, Path: []byte(path)} }
