package server

import (
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/paddock/paddock/internal/testkit/keystoretest"
	"github.com/paddock/paddock/pipeline"
)

func startBare(t *testing.T, cfg Config) *Server {
	t.Helper()
	cfg.DataDir, cfg.ClientAddress, cfg.NoSync = t.TempDir(), "127.0.0.1:0", true
	if cfg.Logger == nil {
		cfg.Logger = slog.New(slog.DiscardHandler)
	}
	s, err := Start(cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	return s
}

// watchedConn notes a write that waited until its deadline.
type watchedConn struct {
	net.Conn
	timedOut atomic.Bool
}

func (c *watchedConn) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		c.timedOut.Store(true)
	}
	return n, err
}

func TestStopDoesNotWaitForATLSClientThatIsNotReading(t *testing.T) {
	ca := keystoretest.NewCA(t)
	s := startBare(t, Config{SecureClientAddress: "127.0.0.1:0", ClientTLS: &TLSConfig{
		KeyStore: TLSStore{Location: ca.Issue(t, "server", "server").KeyStore}, TrustStore: TLSStore{Location: ca.TrustStore},
	}})
	near, far := net.Pipe() // has no buffer, like a socket whose buffer is full
	defer far.Close()
	socket, client := &watchedConn{Conn: near}, pipeline.Client{Address: netip.MustParseAddrPort("127.0.0.1:1"), Secure: true}
	s.gate.enter(client.Address.Addr())
	s.clients.Go(func() { s.greet(socket, client) })

	config := ca.ClientConfig(ca.Issue(t, "ann"))
	config.ServerName, config.MaxVersion = "server", tls.VersionTLS12 // its handshake leaves nothing to read
	secured := tls.Client(far, config)
	for _, start := range [][]byte{{0, 0, 0, 44}, {0}} { // the second is read only once the connection is being served
		if _, err := secured.Write(start); err != nil {
			t.Fatal(err)
		}
	}
	if s.stop(nil); socket.timedOut.Load() {
		t.Error("the stop waited to say farewell")
	}
}

type exhaustedListener struct {
	net.Listener
	failures int
}

func (l *exhaustedListener) Accept() (net.Conn, error) {
	if l.failures--; l.failures < 0 {
		return nil, net.ErrClosed
	}
	return nil, errors.New("too many open files")
}

type lineCounter struct{ atomic.Int64 }

func (c *lineCounter) Write(p []byte) (int, error) {
	c.Add(1)
	return len(p), nil
}

func TestFailingAcceptIsRetriedAndLoggedOnceASecond(t *testing.T) {
	var warnings lineCounter
	s := startBare(t, Config{Logger: slog.New(slog.NewTextHandler(&warnings, &slog.HandlerOptions{Level: slog.LevelWarn}))})
	s.closeListeners()
	warnings.Store(0)
	l, started := &exhaustedListener{failures: 4}, time.Now()
	s.accept(l, false)
	s.clients.Wait()
	if lines, allowed := warnings.Load(), 1+int64(time.Since(started)/time.Second); l.failures >= 0 || lines == 0 || lines > allowed {
		t.Errorf("%d lines were logged, and %d failures were not reached", lines, l.failures+1)
	}
}
