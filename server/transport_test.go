package server

import (
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/paddock/paddock/internal/testkit/keystoretest"
	"github.com/paddock/paddock/wire"
)

func need(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// waitUntil stands in for servertest.Eventually, whose package imports this one.
func waitUntil(t *testing.T, what string, condition func() bool) {
	t.Helper()
	deadline := time.Now().Add(30 * time.Second)
	for !condition() {
		if time.Now().After(deadline) {
			t.Fatalf("it is still not true that %s", what)
		}
		time.Sleep(time.Millisecond)
	}
}

func startBare(t *testing.T, cfg Config) *Server {
	t.Helper()
	cfg.DataDir = t.TempDir()
	cfg.ClientAddress = "127.0.0.1:0"
	cfg.NoSync = true
	if cfg.Logger == nil {
		cfg.Logger = slog.New(slog.DiscardHandler)
	}
	s, err := Start(cfg)
	need(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

func TestStopDoesNotWaitForATLSClientThatIsNotReading(t *testing.T) {
	ca := keystoretest.NewCA(t)
	s := startBare(t, Config{SecureClientAddress: "127.0.0.1:0", ClientTLS: &TLSConfig{
		KeyStore:   TLSStore{Location: ca.Issue(t, "server", "server").KeyStore},
		TrustStore: TLSStore{Location: ca.TrustStore},
	}})
	config := ca.ClientConfig(ca.Issue(t, "ann"))
	config.ServerName = "server"
	raw, err := net.Dial("tcp", s.cfg.SecureClientAddress)
	need(t, err)
	defer raw.Close()

	encoder := wire.RequestEncoder{Protocol: wire.ZooKeeper}
	requests := wire.AppendHello(nil, &wire.Hello{Protocol: wire.ZooKeeper, Timeout: 40_000})
	fill := wire.Request{ID: 1, Op: wire.OpSetData, Path: []byte("/"), Data: make([]byte, 1_000_000)}
	requests = encoder.Append(requests, &fill)
	for id := range int64(100) {
		requests = encoder.Append(requests, &wire.Request{ID: id + 2, Op: wire.OpGetData, Path: []byte("/")})
	}
	_, err = tls.Client(raw, config).Write(requests)
	need(t, err)
	waitUntil(t, "the client's socket is full", func() bool {
		status := s.replica.Status()
		return status.Reads > 0 && status.Pauses > 0
	})

	started := time.Now()
	s.stop()
	const farewellTimeout = 5 * time.Second // for which crypto/tls tries to send its last alert
	if took := time.Since(started); took >= farewellTimeout {
		t.Errorf("the stop waited %v to say farewell", took)
	}
}

func TestClosedServerIsNotReady(t *testing.T) {
	s := startBare(t, Config{})
	need(t, s.WaitReady(t.Context()))
	need(t, s.Close())
	if mode := s.Mode(); mode != "" {
		t.Errorf("the mode is %q", mode)
	}
	if s.WaitReady(t.Context()) == nil {
		t.Error("WaitReady succeeds")
	}
}

type exhaustedListener struct {
	net.Listener
	failures int
}

func (l *exhaustedListener) Accept() (net.Conn, error) {
	l.failures--
	if l.failures < 0 {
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
	logger := slog.New(slog.NewTextHandler(&warnings, &slog.HandlerOptions{Level: slog.LevelWarn}))
	s := startBare(t, Config{Logger: logger})
	s.closeListeners()
	s.logs.Flush()
	warnings.Store(0)
	l, started := &exhaustedListener{failures: 4}, time.Now()
	s.accept(l, false)
	s.background.Wait()
	s.logs.Flush()
	lines := warnings.Load()
	allowed := 1 + int64(time.Since(started)/time.Second)
	if l.failures >= 0 || lines == 0 || lines > allowed {
		t.Errorf("%d lines were logged, and %d failures were not reached", lines, l.failures+1)
	}
}
