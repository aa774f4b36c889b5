package peer

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/tls"
	"crypto/x509"
	"encoding/binary"
	"errors"
	"io"
	"log/slog"
	"math/big"
	"math/rand/v2"
	"net"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/paddock/paddock/internal/testkit/fuzztest"
)

const patience = 20 * time.Second

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting for %s", what)
		}
	}
}

// node is a transport that checks the order of its events and records them.
type node struct {
	refused atomic.Uint64 // the ensemble of the last server that was turned away
	*Transport
	t      testing.TB
	addr   string
	events chan Event

	mu  sync.Mutex
	up  map[uint64]*Link
	log strings.Builder
}

func (n *node) Write(line []byte) (int, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.log.Write(line)
}

func (n *node) logged(err error) int {
	n.mu.Lock()
	defer n.mu.Unlock()
	return strings.Count(n.log.String(), err.Error())
}

func (n *node) awaitLog(err error) {
	n.t.Helper()
	eventually(n.t, err.Error(), func() bool { return n.logged(err) > 0 })
}

func (n *node) deliver(e Event) {
	if e.Kind == Refused {
		n.refused.Store(e.Ensemble)
		return
	}
	n.mu.Lock()
	if e.Kind == Up && n.up[e.Peer] != nil || e.Kind != Up && n.up[e.Peer] != e.Link {
		n.t.Errorf("event of kind %d is out of order", e.Kind)
	}
	n.up[e.Peer] = e.Link
	if e.Kind == Down {
		delete(n.up, e.Peer)
	}
	n.mu.Unlock()
	n.events <- e
}

func newNode(t testing.TB, id uint64, adjust ...func(*Config, *limits)) *node {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	n := &node{t: t, addr: listener.Addr().String(), events: make(chan Event, 1<<14), up: map[uint64]*Link{}}
	config := Config{ID: id, Listener: listener, Advertise: n.addr, Deliver: n.deliver, Logger: slog.New(slog.NewTextHandler(n, nil))}
	limits := limits{handshake: 3 * patience, silence: 3 * patience, pulse: time.Hour, queuedBytes: 256 << 20}
	for _, f := range adjust {
		f(&config, &limits)
	}
	n.Transport = start(config, limits)
	t.Cleanup(n.Close)
	return n
}

func (n *node) expect(kind EventKind) Event {
	n.t.Helper()
	select {
	case e := <-n.events:
		if e.Kind == Messages && len(e.Messages) == 0 {
			return n.expect(kind)
		}
		if e.Kind != kind {
			n.t.Fatalf("event of kind %d, want %d", e.Kind, kind)
		}
		return e
	case <-time.After(patience):
		n.t.Fatalf("no event of kind %d", kind)
		return Event{}
	}
}

func introduce(a, b *node) {
	addrs := map[uint64]string{a.config.ID: a.addr, b.config.ID: b.addr}
	a.SetPeers(addrs)
	b.SetPeers(addrs)
}

func ping(from *Link, to *node) {
	to.t.Helper()
	from.Send([]byte("pi"), []byte("ng"))
	from.Flush()
	if got := to.expect(Messages).Messages; len(got) != 1 || string(got[0]) != "ping" {
		to.t.Fatalf("received %q", got)
	}
}

// dialRaw connects to n and sends it some bytes.
func dialRaw(n *node, opening []byte) net.Conn {
	conn, err := net.Dial("tcp", n.addr)
	must(n.t, err)
	n.t.Cleanup(func() { conn.Close() })
	must(n.t, conn.SetDeadline(time.Now().Add(patience)))
	_, err = conn.Write(opening)
	must(n.t, err)
	return conn
}

// pose shakes hands with n as server 9 and returns the verdict.
func pose(n *node, incarnation, lost uint64) (net.Conn, uint64) {
	conn := dialRaw(n, hello{from: 9, to: n.config.ID, incarnation: incarnation}.encode())
	_, err := readHello(conn)
	must(n.t, err)
	must(n.t, writeToken(conn, lost))
	token, err := readToken(conn)
	must(n.t, err)
	return conn, token
}

func awaitClosed(t *testing.T, conn net.Conn) {
	t.Helper()
	if _, err := io.Copy(io.Discard, conn); errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatal("the connection stayed open")
	}
}

// mutualTLS returns a setting whose users trust only each other, as host.
func mutualTLS(t *testing.T, host string) func(*Config, *limits) {
	public, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	template := &x509.Certificate{SerialNumber: big.NewInt(1), NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.ParseIP(host)}}
	der, err := x509.CreateCertificate(nil, template, template, public, private)
	must(t, err)
	leaf, err := x509.ParseCertificate(der)
	must(t, err)
	pool := x509.NewCertPool()
	pool.AddCert(leaf)
	config := &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: private}},
		RootCAs:      pool, ClientCAs: pool, ClientAuth: tls.RequireAndVerifyClientCert,
	}
	return func(c *Config, _ *limits) { c.TLS = fixedTLS{config} }
}

type fixedTLS struct{ config *tls.Config }

func (f fixedTLS) ServerConfig() *tls.Config { return f.config }

func (f fixedTLS) ClientConfig(_ context.Context, host string, _ net.Addr) *tls.Config {
	config := f.config.Clone()
	config.ServerName = host
	return config
}

func TestMessagesArriveWholeAndInOrder(t *testing.T) {
	for name, setting := range map[string]func(*Config, *limits){"plain": func(*Config, *limits) {}, "tls": mutualTLS(t, "127.0.0.1")} {
		t.Run(name, func(t *testing.T) {
			a, b := newNode(t, 1, setting), newNode(t, 2, setting)
			introduce(a, b)
			link := a.expect(Up).Link
			ping(b.expect(Up).Link, a)

			rng := rand.New(rand.NewPCG(1, 1))
			noise := make([]byte, maxMessageBytes)
			_, _ = rand.NewChaCha8([32]byte{}).Read(noise[:8<<20])
			var bodies, got [][]byte
			head := make([]byte, 4)
			for i := range 3000 {
				body := noise[i:][:rng.IntN(1<<rng.IntN(18))]
				if i == 2500 && name == "plain" {
					body = noise[len(head):]
				}
				bodies = append(bodies, body)
				binary.LittleEndian.PutUint32(head, uint32(i))
				link.Send(head, body)
				if rng.IntN(4) == 0 {
					link.Flush()
				}
			}
			link.Flush()
			for len(got) < len(bodies) {
				got = append(got, b.expect(Messages).Messages...)
			}
			for i, m := range got {
				if binary.LittleEndian.Uint32(m) != uint32(i) || !bytes.Equal(m[4:], bodies[i]) {
					t.Fatalf("message %d differs", i)
				}
			}
			link.Send(head, noise)
			a.expect(Down)
			a.awaitLog(errTooLarge)
		})
	}
}

func TestCrossingDialsGiveOneLink(t *testing.T) {
	a, b := newNode(t, 1), newNode(t, 2)
	introduce(a, b)
	for round := range 40 {
		links := []*Link{a.expect(Up).Link, b.expect(Up).Link}
		ping(links[0], b)
		ping(links[1], a)
		links[round%2].Close()
		a.expect(Down)
		b.expect(Down)
	}
}

func TestOnlyARestartOrALossReplacesALink(t *testing.T) {
	a := newNode(t, 1)
	_, token := pose(a, 1, 0)
	a.expect(Up)
	if _, verdict := pose(a, 1, 0); verdict != 0 {
		t.Fatal("a crossing dial replaced the link")
	}
	pose(a, 1, token)
	a.expect(Down)
	a.expect(Up)
	pose(a, 2, 0)
	a.expect(Down)
	a.expect(Up)
}

func TestRestartedLowerIDReplacesItsLink(t *testing.T) {
	b := newNode(t, 2)
	stale := dialRaw(b, binary.LittleEndian.AppendUint64(hello{from: 1, to: 2}.encode(), 7))
	b.expect(Up)
	a := newNode(t, 1)
	a.SetPeers(map[uint64]string{2: b.addr})
	b.expect(Down)
	ping(b.expect(Up).Link, awaitUp(a))
	awaitClosed(t, stale)
}

func awaitUp(n *node) *node {
	n.expect(Up)
	return n
}

func TestStrangersDoNotDisturbALink(t *testing.T) {
	a := newNode(t, 1, func(c *Config, _ *limits) { c.Ensemble = func() uint64 { return 5 } })
	b := newNode(t, 2)
	introduce(a, b)
	link := b.expect(Up).Link
	a.expect(Up)
	newer := hello{from: 2, to: 1}.encode()
	newer[8]++
	for reason, opening := range map[refusal][]byte{
		errNotPeer:     []byte("GET / HTTP/1.1\r\n\r\n"),
		errVersion:     newer,
		errOwnID:       hello{from: 1, to: 1}.encode(),
		errWrongServer: hello{from: 2, to: 3}.encode(),
		errEnsemble:    hello{from: 2, to: 1, ensemble: 6}.encode(),
	} {
		for range 3 {
			awaitClosed(t, dialRaw(a, opening))
		}
		a.awaitLog(reason)
		if a.logged(reason) != 1 {
			t.Errorf("%q was logged %d times", reason, a.logged(reason))
		}
	}
	if got := a.refused.Load(); got != 6 {
		t.Errorf("the call from another ensemble is reported as from %d", got)
	}
	dialRaw(a, hello{from: 2, to: 1}.encode()) // from a process that has died since
	oldest := dialRaw(a, nil)
	for range maxHandshakes {
		dialRaw(a, nil)
	}
	awaitClosed(t, oldest)
	ping(link, a)

	link.Close() // and the silent crowd does not keep a peer out
	a.expect(Down)
	a.expect(Up)
}

func TestTLSRefusals(t *testing.T) {
	ours, misnamed := mutualTLS(t, "127.0.0.1"), mutualTLS(t, "127.0.0.2")
	anonymous := func(c *Config, l *limits) {
		ours(c, l)
		c.TLS = fixedTLS{&tls.Config{RootCAs: c.TLS.ServerConfig().RootCAs}}
	}
	for reason, pair := range map[string][2]func(*Config, *limits){
		"didn't provide a certificate": {ours, anonymous},
		"it called in plain text":      {ours, func(*Config, *limits) {}},
		"bad certificate":              {misnamed, misnamed},
	} {
		a, b := newNode(t, 1, pair[0]), newNode(t, 2, pair[1])
		b.SetPeers(map[uint64]string{1: a.addr})
		a.awaitLog(errors.New(reason))
		if len(a.events)+len(b.events) > 0 {
			t.Errorf("%s: linked", reason)
		}
	}
}

func TestJoinerBehindAWildcardAddress(t *testing.T) {
	a := newNode(t, 1)
	b := newNode(t, 2, func(c *Config, _ *limits) { c.Advertise = strings.Replace(c.Advertise, "127.0.0.1", "0.0.0.0", 1) })
	b.SetPeers(map[uint64]string{1: a.addr})
	link := a.expect(Up).Link
	if link.Addr() != b.addr {
		t.Errorf("address %q, want %q", link.Addr(), b.addr)
	}
	awaitUp(b).SetPeers(nil)
	ping(link, b)
}

func TestPeerIsFoundAtItsFallbackAddress(t *testing.T) {
	gone, b := newNode(t, 3), newNode(t, 2)
	a := newNode(t, 1, func(c *Config, _ *limits) { c.Fallbacks = map[uint64]string{2: b.addr} })
	a.SetPeers(map[uint64]string{2: gone.addr})
	ping(a.expect(Up).Link, awaitUp(b))
}

func TestLimitsEndALink(t *testing.T) {
	a := newNode(t, 1, func(_ *Config, l *limits) { l.queuedBytes = 8 << 20 })
	pose(a, 1, 0) // and never read
	link, body := a.expect(Up).Link, make([]byte, 100<<10)
	for range 1000 {
		link.Send(nil, body)
		link.Flush()
	}
	a.expect(Down)
	a.awaitLog(errQueueFull)

	conn, _ := pose(a, 2, 0)
	a.expect(Up)
	_, err := conn.Write(binary.LittleEndian.AppendUint32(nil, maxMessageBytes+1))
	must(t, err)
	a.expect(Down)

	a = newNode(t, 1, func(_ *Config, l *limits) { l.silence = 20 * time.Millisecond })
	pose(a, 1, 0)
	awaitUp(a).expect(Down)

	a = newNode(t, 1, func(_ *Config, l *limits) { l.handshake = 20 * time.Millisecond })
	awaitClosed(t, dialRaw(a, nil))

	a = newNode(t, 1)
	for id := range uint64(maxUnlistedPeers) {
		conn := dialRaw(a, hello{from: 9 + id, to: 1}.encode())
		must(t, writeToken(conn, 0))
		a.expect(Up)
	}
	awaitClosed(t, dialRaw(a, hello{from: 2, to: 1}.encode()))
	a.awaitLog(errTooManyUnlisted)
	pose(a, 1, 0) // one of the crowd may still restart
	a.expect(Down)
	a.expect(Up)
}

type exhaustedListener struct {
	net.Listener
	calls atomic.Int32
}

func (l *exhaustedListener) Accept() (net.Conn, error) {
	if l.calls.Add(1) <= 3 {
		return nil, syscall.EMFILE
	}
	return l.Listener.Accept()
}

func TestAcceptOutlastsDescriptorShortage(t *testing.T) {
	a := newNode(t, 1, func(c *Config, _ *limits) { c.Listener = &exhaustedListener{Listener: c.Listener} })
	pose(a, 1, 0)
	awaitUp(a).awaitLog(syscall.EMFILE)
}

func FuzzStream(f *testing.F) {
	opening := hello{from: 2, to: 1, addr: ":2888"}.encode()
	f.Add(append(opening, 2, 0, 0, 0, 'h', 'i', 0, 0, 0, 0, 0, 0, 0, 4, 'x'), uint8(2))
	f.Add(append(opening, 1, 0, 0, 0x10, 'h', 0, 0, 0, 0x30, 1, 0, 0, 0, 'x', 1, 0, 0, 0x20, 'i'), uint8(2))
	f.Fuzz(func(t *testing.T, stream []byte, step uint8) {
		fuzztest.LimitAllocation(t, len(stream))
		r := bytes.NewReader(stream)
		h, err := readHello(r)
		if err != nil {
			return
		}
		var in inbox
		again := h.encode()
		onlyWhole := true
		for err == nil && r.Len() > 0 {
			space := in.space()
			if len(space) > 2*trustedLengthBytes+4*len(stream) {
				t.Fatalf("%d bytes won a buffer of %d", len(stream), len(space))
			}
			n, _ := r.Read(space[:min(len(space), int(step)+1)])
			var got arrivals
			got, err = in.received(n)
			for _, m := range got.messages {
				onlyWhole = onlyWhole && len(again)+frameHeaderBytes <= len(stream) && stream[len(again)+frameHeaderBytes-1]>>4 == 0
				again = append(appendFrameHeader(again, wholeFrame, len(m)), m...)
			}
		}
		read := stream[:len(stream)-r.Len()]
		if len(again)+in.partBytes+len(in.buf) > len(read) {
			t.Fatal("more was decoded than read")
		}
		if onlyWhole && (!bytes.HasPrefix(read, again) || !bytes.HasSuffix(read, in.buf)) {
			t.Fatal("what was decoded encodes differently")
		}
	})
}

func BenchmarkRoundTrip(b *testing.B) {
	x := newNode(b, 1)
	echo := newNode(b, 2, func(c *Config, _ *limits) {
		c.Deliver = func(e Event) {
			for _, m := range e.Messages {
				e.Link.Send(nil, m)
			}
			e.Link.Flush()
		}
	})
	introduce(x, echo)
	link, body := x.expect(Up).Link, make([]byte, 200)
	b.ReportAllocs()
	for b.Loop() {
		link.Send(nil, body)
		link.Flush()
		<-x.events
	}
}
