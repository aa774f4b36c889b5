package client_test

import (
	"context"
	"errors"
	"net"
	"reflect"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/wire"
)

// patience bounds every wait in a test; none should come near it.
const patience = time.Minute

func testContext(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	t.Cleanup(cancel)
	return ctx
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, want %+v", got, want)
	}
}

func wantError(t testing.TB, err error, causes ...error) {
	t.Helper()
	for _, cause := range causes {
		if !errors.Is(err, cause) {
			t.Fatalf("got error %v, want %v", err, cause)
		}
	}
}

func errOf[T any](_ T, err error) error { return err }

// fake is a server whose every move the test makes.
type fake struct {
	t        testing.TB
	listener *net.TCPListener
	welcome  wire.Welcome
}

func newFake(t testing.TB, protocol wire.Protocol) *fake {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	check(t, err)
	check(t, listener.SetDeadline(time.Now().Add(patience)))
	t.Cleanup(func() { listener.Close() })
	f := &fake{t, listener, wire.Welcome{Protocol: protocol, Timeout: 60_000, Session: 7, Password: [16]byte{1, 2, 3}, HasReadOnly: true}}
	if protocol == wire.Native {
		w := &f.welcome
		w.Version, w.Features = wire.NativeVersion, wire.FeatureExactlyOnce
		w.MaxRequestBytes = 1 << 20
		w.WindowRequests, w.WindowBytes = wire.WindowRequests, wire.WindowBytes
	}
	return f
}

func (f *fake) address() string { return f.listener.Addr().String() }

// peer is the fake's end of one connection.
type peer struct {
	net.Conn
	t     testing.TB
	hello wire.Hello
	codec wire.ServerCodec
	in    []byte
}

func (f *fake) accept() *peer {
	f.t.Helper()
	socket, err := f.listener.Accept()
	check(f.t, err)
	return f.greet(socket)
}

func (f *fake) greet(socket net.Conn) *peer {
	f.t.Helper()
	f.t.Cleanup(func() { socket.Close() })
	check(f.t, socket.SetDeadline(time.Now().Add(patience)))
	p := &peer{Conn: socket, t: f.t, codec: wire.ServerCodec{Protocol: f.welcome.Protocol, MaxRequestBytes: 1 << 20}}
	for n := 0; n == 0; p.in = p.in[n:] {
		p.fill()
		var err error
		p.hello, n, err = wire.DecodeHello(p.in)
		check(f.t, err)
	}
	check(f.t, errOf(socket.Write(wire.AppendWelcome(nil, &f.welcome))))
	return p
}

type connected struct {
	client *client.Client
	err    error
}

// dial starts to connect, and returns a function that waits for the outcome.
func dial(t testing.TB, address string, options ...client.Option) func() (*client.Client, error) {
	outcome, ctx := make(chan connected, 1), testContext(t)
	go func() {
		c, err := client.Connect(ctx, address, options...)
		outcome <- connected{c, err}
	}()
	return func() (*client.Client, error) {
		o := <-outcome
		if o.err == nil {
			t.Cleanup(func() { o.client.Detach() })
		}
		return o.client, o.err
	}
}

func (f *fake) connect(options ...client.Option) (*client.Client, *peer) {
	f.t.Helper()
	wait := dial(f.t, f.address(), options...)
	p := f.accept()
	c, err := wait()
	check(f.t, err)
	return c, p
}

func (p *peer) fill() {
	p.t.Helper()
	buffer := make([]byte, 64<<10)
	n, err := p.Read(buffer)
	check(p.t, err)
	p.in = append(p.in, buffer[:n]...)
}

func (p *peer) next() *wire.Request {
	p.t.Helper()
	for r := new(wire.Request); ; p.fill() {
		n, ok, err := p.codec.Decode(p.in, r)
		check(p.t, err)
		p.in = p.in[n:]
		if ok {
			return r
		}
	}
}

// expect reads the next request, answering pings on the way.
func (p *peer) expect(op wire.Op) *wire.Request {
	p.t.Helper()
	r := p.next()
	for ; r.Op == wire.OpPing && op != wire.OpPing; r = p.next() {
		p.answer(r, wire.Reply{})
	}
	if r.Op != op {
		p.t.Fatalf("got %v %q, want %v", r.Op, r.Path, op)
	}
	return r
}

func (p *peer) send(r wire.Reply) {
	p.t.Helper()
	message := p.codec.AppendReply(nil, &r)
	p.codec.Seal(message)
	check(p.t, errOf(p.Write(message)))
}

func (p *peer) answer(request *wire.Request, r wire.Reply) {
	p.t.Helper()
	r.ID, r.Op = request.ID, request.Op
	if r.Op != wire.OpMulti {
		r.Index = -1
	}
	p.send(r)
}

func (p *peer) serve(op wire.Op, r wire.Reply) *wire.Request {
	p.t.Helper()
	request := p.expect(op)
	p.answer(request, r)
	return request
}

func (p *peer) notify(event wire.EventType, path string, zxid int64) {
	p.send(wire.Reply{Op: wire.OpNotification, Event: event, Path: []byte(path), Zxid: zxid})
}

// settle proves that c has sent nothing else, and has taken all that p sent.
func (p *peer) settle(c *client.Client) {
	p.t.Helper()
	ctx := testContext(p.t)
	who := c.WhoAmIAsync(ctx)
	p.serve(wire.OpWhoAmI, wire.Reply{})
	check(p.t, who.Err(ctx))
}
