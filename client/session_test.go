package client_test

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/sasl"
	"github.com/paddock/paddock/wire"
)

func TestResendKeepsIDsAndOrder(t *testing.T) {
	ctx, f := testContext(t), newFake(t, wire.Native)
	c, p := f.connect()
	first := c.SetAsync(ctx, "/a", []byte("1"), 0)
	read := c.GetAsync(ctx, "/a")
	repeated := c.GetAsync(ctx, "/b", client.Repeatable())
	second := c.SetAsync(ctx, "/a", []byte("2"), 1)
	p.serve(wire.OpSetData, wire.Reply{Zxid: 40})
	p.expect(wire.OpGetData)
	p.expect(wire.OpGetData)
	p.expect(wire.OpSetData)
	check(t, first.Err(ctx))
	p.Close()

	f.welcome.LastWriteID = 4
	p = f.accept()
	equal(t, [2]int64{p.hello.Session, p.hello.LastZxid}, [2]int64{7, 40})
	equal(t, p.hello.Password, f.welcome.Password[:])
	equal(t, p.serve(wire.OpGetData, wire.Reply{Err: wire.ErrReadOvertaken, Zxid: 50}).ID, 2)
	equal(t, p.codec.Acked, 1)
	equal(t, p.serve(wire.OpGetData, wire.Reply{Err: wire.ErrReadOvertaken, Zxid: 50}).ID, 3)
	resent := p.serve(wire.OpSetData, wire.Reply{Zxid: 41, HasStat: true, Stat: wire.Stat{Version: 2}})
	equal(t, resent.ID, 4)
	equal(t, string(resent.Data), "2")
	equal(t, p.serve(wire.OpGetData, wire.Reply{Data: []byte("b"), Zxid: 50}).ID, 5)

	wantError(t, read.Err(ctx), client.ErrReadOvertaken)
	stat, err := second.Wait(ctx)
	check(t, err)
	equal(t, stat.Version, 2)
	check(t, repeated.Err(ctx))
	equal(t, c.Session().LastZxid, 50)
}

func TestZooKeeperFailsOnlyWhatWasSent(t *testing.T) {
	ctx, f := testContext(t), newFake(t, wire.ZooKeeper)
	c, p := f.connect()
	equal(t, [2]wire.Protocol{p.hello.Protocol, c.Protocol()}, [2]wire.Protocol{wire.Native, wire.ZooKeeper})
	sent := c.DeleteAsync(ctx, "/sent", 0)
	p.expect(wire.OpDelete)
	p.Close()
	wantError(t, sent.Err(ctx), client.ErrConnectionLost, client.ErrOutcomeUnknown)
	queued := c.DeleteAsync(ctx, "/queued", 0)
	equal(t, string(f.accept().serve(wire.OpDelete, wire.Reply{}).Path), "/queued")
	check(t, queued.Err(ctx))
}

func TestNativeSessionMovesToZooKeeper(t *testing.T) {
	ctx, f := testContext(t), newFake(t, wire.Native)
	c, p := f.connect()
	sent := c.DeleteAsync(ctx, "/a", 0)
	p.expect(wire.OpDelete)
	p.Close()
	f.welcome.Protocol = wire.ZooKeeper
	p = f.accept()
	wantError(t, sent.Err(ctx), client.ErrOutcomeUnknown)
	p.settle(c)
}

func TestAdoptedSessionNumbersAboveItsLastWrite(t *testing.T) {
	f := newFake(t, wire.Native)
	f.welcome.LastWriteID = 900
	c, p := f.connect(client.WithSession(client.Session{ID: 7, Password: f.welcome.Password, LastZxid: 33}))
	equal(t, p.hello.LastZxid, 33)
	c.DeleteAsync(testContext(t), "/a", 0)
	equal(t, p.expect(wire.OpDelete).ID, 901)
}

func TestDisplacedClientEnds(t *testing.T) {
	f := newFake(t, wire.Native)
	c, p := f.connect()
	p.Close()
	f.welcome.LastWriteID = 1
	f.accept()
	wantError(t, c.Delete(testContext(t), "/a", 0), wire.ErrSessionMoved)
}

func TestExpiryEndsEverything(t *testing.T) {
	ctx, f := testContext(t), newFake(t, wire.Native)
	c, p := f.connect()
	states := c.States(ctx)
	_, watcher := c.WatchAsync(ctx, "/w")
	p.serve(wire.OpAddWatch, wire.Reply{})
	p.settle(c)
	write := c.DeleteAsync(ctx, "/a", 0)
	p.expect(wire.OpDelete)
	p.Close()
	f.welcome.Session = 0
	f.accept()
	wantError(t, write.Err(ctx), client.ErrSessionExpired, client.ErrOutcomeUnknown)
	wantError(t, errOf(watcher.Next(ctx)), client.ErrSessionExpired)
	wantError(t, c.Sync(ctx), client.ErrSessionExpired)
	var seen []client.State
	for state := range states {
		seen = append(seen, state)
	}
	equal(t, seen, []client.State{client.StateConnected, client.StateDisconnected, client.StateExpired})
	check(t, c.Close())
}

func TestCallsEndWhenNoServerAnswers(t *testing.T) {
	t.Parallel()
	ctx, f := testContext(t), newFake(t, wire.Native)
	f.welcome.Timeout = 150
	var unreachable atomic.Bool
	c, p := f.connect(client.WithDialer(func(ctx context.Context, network, address string) (net.Conn, error) {
		if unreachable.Load() {
			return nil, errors.New("unreachable")
		}
		return new(net.Dialer).DialContext(ctx, network, address)
	}))
	unreachable.Store(true)
	sent := c.DeleteAsync(ctx, "/a", 0)
	p.expect(wire.OpDelete) // and never answer, so that the client must notice the silence
	wantError(t, sent.Err(ctx), client.ErrConnectionLost, client.ErrOutcomeUnknown)
	if err := c.Delete(ctx, "/b", 0); !errors.Is(err, client.ErrConnectionLost) || errors.Is(err, client.ErrOutcomeUnknown) {
		t.Fatalf("a request that was never sent failed with %v", err)
	}
	f.welcome.Timeout = 60_000
	unreachable.Store(false)
	f.accept().settle(c)
}

func TestRequestThatKillsEveryConnectionEnds(t *testing.T) {
	t.Parallel()
	ctx, f := testContext(t), newFake(t, wire.Native)
	f.welcome.Timeout = 300
	c, p := f.connect()
	poison := c.DeleteAsync(ctx, "/a", 0)
	p.expect(wire.OpDelete)
	p.Close()
	connections := 0
	for ; ; connections++ {
		p := f.accept()
		select {
		case <-poison.Done():
			wantError(t, poison.Err(ctx), client.ErrOutcomeUnknown)
			if connections > 60 { // twice the timeout, in pauses of over 10 ms
				t.Fatalf("%d connections", connections)
			}
			return
		default:
			p.expect(wire.OpDelete)
			p.Close()
		}
	}
}

func TestIdleClientPings(t *testing.T) {
	t.Parallel()
	f := newFake(t, wire.ZooKeeper)
	f.welcome.Timeout = 900
	c, p := f.connect()
	p.serve(wire.OpPing, wire.Reply{})
	p.settle(c)
}

func TestConnectSkipsServersThatDoNotServe(t *testing.T) {
	t.Parallel()
	silent, good := newFake(t, wire.Native), newFake(t, wire.Native)
	var attempts atomic.Int32
	wait := dial(t, "one.invalid,two.invalid", client.WithSessionTimeout(3*time.Second),
		client.WithDialer(func(ctx context.Context, network, _ string) (net.Conn, error) {
			if attempts.Add(1) == 1 {
				return new(net.Dialer).DialContext(ctx, network, silent.address())
			}
			return new(net.Dialer).DialContext(ctx, network, good.address())
		}))
	socket, err := good.listener.Accept()
	check(t, err)
	socket.Close()
	good.accept()
	check(t, errOf(wait()))
}

func TestConnectNamesTheCause(t *testing.T) {
	f := newFake(t, wire.Native)
	f.listener.Close()
	for address, want := range map[string]string{
		"":                   "names no server",
		"127.0.0.1:port":     `"127.0.0.1:port" is not host:port`,
		f.address() + "/a//": "not a valid path",
		f.address():          "connection refused",
	} {
		if _, err := client.Connect(testContext(t), address, client.WithFailFast()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", address, err, want)
		}
	}
}

func TestConnectReportsTheServerThatItReached(t *testing.T) {
	attempts := 0
	onlyTheFirstListens := func(context.Context, string, string) (net.Conn, error) {
		attempts++
		if attempts > 1 {
			return nil, &net.OpError{Op: "dial", Err: errors.New("connection refused")}
		}
		near, far := net.Pipe()
		return near, far.Close()
	}
	_, err := client.Connect(testContext(t), "a,b,c", client.WithFailFast(), client.WithDialer(onlyTheFirstListens))
	wantError(t, err, io.ErrClosedPipe)
}

func (p *peer) serveSASL(password string) {
	p.t.Helper()
	exchange := sasl.NewExchange(sasl.Users{"ann": password}, rand.Reader)
	for range 2 {
		request := p.expect(wire.OpSASL)
		equal(p.t, request.ID, 0)
		if token, _, err := exchange.Step(request.Data); err != nil {
			p.answer(request, wire.Reply{Err: wire.ErrAuthFailed})
		} else {
			p.answer(request, wire.Reply{Data: token})
		}
	}
}

func TestIdentitiesComeBackBeforeResends(t *testing.T) {
	ctx, f := testContext(t), newFake(t, wire.Native)
	wait := dial(t, f.address(), client.WithSASL("ann", "secret"), client.WithDigest("bob", "pw"))
	p := f.accept()
	p.serveSASL("secret")
	p.serve(wire.OpAuth, wire.Reply{})
	c, err := wait()
	check(t, err)
	c.AddAuthAsync(ctx, "digest", []byte("cat:pw"))
	p.serve(wire.OpAuth, wire.Reply{})
	refused := c.AddAuthAsync(ctx, "unknown", nil)
	pending := c.SyncAsync(ctx)
	p.serve(wire.OpAuth, wire.Reply{Err: wire.ErrAuthFailed})
	wantError(t, refused.Err(ctx), client.ErrAuthFailed)
	p.Close()

	p = f.accept()
	p.serveSASL("secret")
	equal(t, string(p.serve(wire.OpAuth, wire.Reply{}).Data), "bob:pw")
	equal(t, string(p.serve(wire.OpAuth, wire.Reply{}).Data), "cat:pw")
	p.serve(wire.OpSync, wire.Reply{})
	check(t, pending.Err(ctx))

	p.Close()
	f.accept().serveSASL("changed")
	<-c.Done()
	wantError(t, c.Err(), client.ErrAuthFailed)
	wantError(t, c.Close(), client.ErrAuthFailed)
}

func TestTLS(t *testing.T) {
	certified := httptest.NewTLSServer(nil) // only for its certificate, which names 127.0.0.1
	certified.Close()
	roots := x509.NewCertPool()
	roots.AddCert(certified.Certificate())
	f := newFake(t, wire.Native)
	wait := dial(t, f.address(), client.WithTLS(&tls.Config{RootCAs: roots}))
	socket, err := f.listener.Accept()
	check(t, err)
	p := f.greet(tls.Server(socket, &tls.Config{Certificates: certified.TLS.Certificates}))
	c, err := wait()
	check(t, err)
	check(t, c.Submit(testContext(t), &wire.Request{Op: wire.OpSync}, func(*wire.Reply, error) {
		_ = c.Chain(&wire.Request{Op: wire.OpExists}, func(*wire.Reply, error) {})
	}))
	p.serve(wire.OpSync, wire.Reply{})
	p.expect(wire.OpExists)
}

func TestReadOnlyClientMovesToAQuorum(t *testing.T) {
	t.Parallel()
	cutOff, healthy := newFake(t, wire.Native), newFake(t, wire.Native)
	cutOff.welcome.ReadOnly, healthy.welcome.Session = true, 8
	var healed atomic.Bool
	wait := dial(t, cutOff.address()+","+healthy.address(), client.WithReadOnly(),
		client.WithDialer(func(ctx context.Context, network, address string) (net.Conn, error) {
			if address == healthy.address() && !healed.Load() {
				return nil, errors.New("unreachable")
			}
			return new(net.Dialer).DialContext(ctx, network, address)
		}))
	equal(t, cutOff.accept().hello.ReadOnly, true)
	c, err := wait()
	check(t, err)
	equal(t, c.State(), client.StateReadOnly)
	healed.Store(true)

	probe, err := healthy.listener.Accept()
	check(t, err)
	defer probe.Close()
	word := make([]byte, 4)
	check(t, errOf(io.ReadFull(probe, word)))
	equal(t, string(word), "isro")
	check(t, errOf(io.WriteString(probe, "rw")))
	p := healthy.accept()
	equal(t, p.hello.Session, 0)
	p.settle(c)
	equal(t, c.State(), client.StateConnected)
	equal(t, c.Session().ID, 8)
}

func TestCloseWaitsForEarlierRequests(t *testing.T) {
	ctx, f := testContext(t), newFake(t, wire.Native)
	c, p := f.connect()
	write := c.DeleteAsync(ctx, "/a", 0)
	closed := make(chan error)
	go func() { closed <- c.Close() }()
	request, goodbye := p.expect(wire.OpDelete), p.expect(wire.OpCloseSession)
	wantError(t, c.Sync(ctx), client.ErrClosed)
	p.answer(request, wire.Reply{})
	p.answer(goodbye, wire.Reply{})
	check(t, <-closed)
	check(t, write.Err(ctx))
	equal(t, c.State(), client.StateClosed)
}

func TestCloseWithoutAServerSaysSo(t *testing.T) {
	f := newFake(t, wire.Native)
	c, p := f.connect()
	f.listener.Close()
	p.Close()
	if err := c.Close(); err == nil || !strings.Contains(err.Error(), "left to expire") {
		t.Fatalf("got %v", err)
	}
}

func TestReadOnlyClientStopsThoughItsOnlyServerIsListedTwice(t *testing.T) {
	f := newFake(t, wire.Native)
	f.welcome.ReadOnly = true
	ctx := testContext(t)
	connecting := inBackground(t, func() (*client.Client, error) {
		return client.Connect(ctx, f.address()+","+f.address(), client.WithReadOnly())
	})
	p := f.accept()
	c := connecting()
	p.settle(c)
	go c.Detach()
	select {
	case <-c.Done():
	case <-ctx.Done():
		t.Fatal("the client never stopped")
	}
}
