package server_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit/servertest"
	"github.com/paddock/paddock/server"
)

// trial is a server under test, with its log, and the protocol in which to talk to it.
type trial struct {
	*testing.T
	ctx      context.Context
	server   *server.Server
	log      *trialLog
	protocol []client.Option
}

type trialLog struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *trialLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *trialLog) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

func newTrial(t *testing.T, cfg *server.Config) *trial {
	tr := &trial{T: t, ctx: servertest.Context(t), log: new(trialLog)}
	cfg.NoSync = true
	cfg.Logger = slog.New(slog.NewTextHandler(io.MultiWriter(tr.log, t.Output()), &slog.HandlerOptions{Level: slog.LevelDebug}))
	return tr
}

func startTrial(t *testing.T, cfg server.Config) *trial {
	tr := newTrial(t, &cfg)
	tr.server = servertest.Start(t, cfg)
	return tr
}

func trialInBothProtocols(t *testing.T, cfg server.Config, test func(t *trial)) {
	for name, protocol := range map[string][]client.Option{"native": nil, "zookeeper": {client.WithZooKeeperProtocol()}} {
		t.Run(name, func(t *testing.T) {
			tr := startTrial(t, cfg)
			tr.protocol = protocol
			test(tr)
		})
	}
}

func (t *trial) native() bool { return t.protocol == nil }

func (t *trial) connect(options ...client.Option) *client.Client {
	t.Helper()
	return t.connectTo(t.server.Addr(), options...)
}

func (t *trial) connectTo(address string, options ...client.Option) *client.Client {
	t.Helper()
	return servertest.Connect(t, address, slices.Concat(t.protocol, options)...)
}

func (t *trial) ok(err error) {
	t.Helper()
	t.is(err, nil)
}

func (t *trial) is(err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got the error %v, want %v", err, want)
	}
}

func trialError[T any](_ T, err error) error { return err }

func trialEqual[T any](t *trial, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, want %+v", got, want)
	}
}

func (t *trial) create(c *client.Client, path, data string, options ...client.CallOption) client.Node {
	t.Helper()
	n, err := c.Create(t.ctx, path, []byte(data), options...)
	t.ok(err)
	return n
}

func (t *trial) get(c *client.Client, path string) client.Node {
	t.Helper()
	n, err := c.Get(t.ctx, path)
	t.ok(err)
	return n
}

func (t *trial) exists(c *client.Client, path string) bool {
	t.Helper()
	stat, err := c.Exists(t.ctx, path)
	t.ok(err)
	return stat != nil
}

func (t *trial) nextEvent(w *client.Watcher, kind client.EventType, path string) client.Event {
	t.Helper()
	e, err := w.Next(t.ctx)
	t.ok(err)
	trialEqual(t, e, client.Event{Type: kind, Path: path, Zxid: e.Zxid})
	return e
}

// logged waits for a line of the log that has all the parts.
func (t *trial) logged(parts ...string) {
	t.Helper()
	servertest.Eventually(t, fmt.Sprintf("the log has a line with %q", parts), func() bool {
		return slices.ContainsFunc(strings.Split(t.log.String(), "\n"), func(line string) bool {
			return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(line, part) })
		})
	})
}

// expectRefusal tries to connect until the server has logged the reason, and fails if it gets a session.
func (t *trial) expectRefusal(address string, options []client.Option, reason ...string) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.ctx)
	defer cancel()
	outcome := make(chan error, 1)
	go func() { outcome <- trialError(client.Connect(ctx, address, slices.Concat(t.protocol, options)...)) }()
	t.logged(reason...)
	cancel()
	if <-outcome == nil {
		t.Fatalf("the client connected in spite of %q", reason)
	}
}
