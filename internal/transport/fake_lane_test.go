package transport

import (
	"bytes"
	"crypto/rand"
	"crypto/tls"
	"io"
	"log/slog"
	"net"
	"testing"
	"time"

	"github.com/paddock/paddock/internal/mailbox"
	"github.com/paddock/paddock/internal/session"
	"github.com/paddock/paddock/internal/testkit/keystoretest"
)

// patience ends a test that would otherwise hang.
const patience = time.Minute

// fakeLane echoes, and runs the test's functions in Step.
type fakeLane struct {
	loop      *Loop
	calls     *mailbox.Mailbox[func()]
	connected chan *echo
	busy      bool // Step always has more to do
}

func startLane(t testing.TB) *fakeLane {
	loop, err := NewLoop(slog.New(slog.DiscardHandler))
	check(t, err)
	t.Cleanup(loop.Close)
	lane := &fakeLane{loop: loop, calls: mailbox.New[func()](loop.Wake), connected: make(chan *echo, 1)}
	check(t, loop.Start(lane))
	return lane
}

func (l *fakeLane) Connect(_ session.Client, socket session.Socket) session.Endpoint {
	e := &echo{socket: socket, buffer: make([]byte, 48<<10)}
	l.connected <- e
	return e
}

func (l *fakeLane) Step() bool {
	for _, call := range l.calls.Take() {
		call()
	}
	return l.busy
}

// do runs f on the loop, and waits for it.
func (l *fakeLane) do(f func()) {
	done := make(chan struct{})
	l.calls.Put(func() {
		f()
		close(done)
	})
	<-done
}

// await returns once the condition, tested on the loop, holds.
func (l *fakeLane) await(t testing.TB, what string, condition func() bool) {
	t.Helper()
	eventually(t, what, func() (holds bool) {
		l.do(func() { holds = condition() })
		return holds
	})
}

// echo sends back what it reads. It reads nothing while paused or while its socket is full.
type echo struct {
	socket session.Socket
	buffer []byte
	unsent []byte
	paused bool

	events   int
	received int
	err      error
	lost     bool
	closed   bool
}

func (e *echo) Readable() { e.pump() }
func (e *echo) Writable() { e.pump() }

func (e *echo) Lost() {
	e.lost = true
	e.end(nil)
}

func (e *echo) resume() {
	e.paused = false
	e.pump()
}

func (e *echo) pump() {
	if e.closed {
		panic("an endpoint was called after Close")
	}
	e.events++
	more := true
	for e.flush() && more && !e.paused {
		n, err := e.socket.Read(e.buffer)
		if err != nil {
			e.end(err)
			return
		}
		e.received += n
		e.unsent = e.buffer[:n]
		more = n == len(e.buffer)
	}
}

func (e *echo) flush() bool {
	if len(e.unsent) == 0 {
		return true
	}
	n, err := e.socket.Write(e.unsent)
	if err != nil {
		e.end(err)
	}
	e.unsent = e.unsent[n:]
	return err == nil && len(e.unsent) == 0
}

func (e *echo) end(err error) {
	if e.closed {
		panic("a connection ended twice")
	}
	e.err = err
	e.closed = true
	e.socket.Close()
}

// pair is both ends of a connection.
type pair struct {
	client    net.Conn
	clientTCP *net.TCPConn
	server    net.Conn
	echo      *echo         // set by adopt
	closed    chan struct{} // closed by Adopt's callback
}

// plain stands for no TLS among the versions.
const plain = 0

func forEachVersion(t *testing.T, test func(*testing.T, uint16)) {
	t.Run("plain", func(t *testing.T) { test(t, plain) })
	t.Run("TLS1.2", func(t *testing.T) { test(t, tls.VersionTLS12) })
	t.Run("TLS1.3", func(t *testing.T) { test(t, tls.VersionTLS13) })
}

func newPair(t testing.TB, version uint16) *pair {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	client, err := net.Dial("tcp", listener.Addr().String())
	check(t, err)
	t.Cleanup(func() { client.Close() })
	check(t, client.SetDeadline(time.Now().Add(patience)))
	server, err := listener.Accept()
	check(t, err)
	t.Cleanup(func() { server.Close() })
	check(t, server.(*net.TCPConn).SetWriteBuffer(64<<10))
	p := &pair{client: client, clientTCP: client.(*net.TCPConn), server: server, closed: make(chan struct{})}
	if version != plain {
		serverConfig, clientConfig := configs(t, version)
		p.secure(t, NewHandshaker(), serverConfig, clientConfig)
	}
	return p
}

func configs(t testing.TB, version uint16) (server, client *tls.Config) {
	ca := keystoretest.NewCA(t)
	server = &tls.Config{Certificates: []tls.Certificate{ca.Issue(t, "server").Certificate}, MaxVersion: version}
	return server, ca.ClientConfig()
}

func (p *pair) secure(t testing.TB, h *Handshaker, serverConfig, clientConfig *tls.Config) {
	shaken := p.startClient(clientConfig)
	var err error
	p.server, _, err = h.Handshake(t.Context(), p.server, serverConfig, patience)
	check(t, err)
	check(t, <-shaken)
}

// startClient runs the client's side of the handshake.
func (p *pair) startClient(config *tls.Config) <-chan error {
	client := tls.Client(p.client, config)
	p.client = client
	return inBackground(client.Handshake)
}

func (l *fakeLane) adopt(t testing.TB, p *pair, first []byte) *pair {
	check(t, l.loop.Adopt(p.server, session.Client{}, first, func() { close(p.closed) }))
	p.echo = <-l.connected
	return p
}

func (p *pair) send(data []byte) error {
	_, err := p.client.Write(data)
	return err
}

func (p *pair) expect(t testing.TB, want []byte) {
	t.Helper()
	got := make([]byte, len(want))
	_, err := io.ReadFull(p.client, got)
	check(t, err)
	if !bytes.Equal(got, want) {
		t.Fatalf("the %d bytes received are not those expected", len(got))
	}
}

func (p *pair) roundTrip(t testing.TB) {
	t.Helper()
	check(t, p.send([]byte("ping")))
	p.expect(t, []byte("ping"))
}

func randomBytes(n int) []byte {
	data := make([]byte, n)
	rand.Read(data)
	return data
}

func inBackground(f func() error) <-chan error {
	result := make(chan error, 1)
	go func() { result <- f() }()
	return result
}

func eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for !condition() {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
		time.Sleep(time.Millisecond)
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
