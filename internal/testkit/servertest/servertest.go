// Package servertest starts embedded servers and clients for tests, and stops them when the test ends.
package servertest

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/server"
)

// Patience bounds every wait. It is long, since it only ever runs out on a failure.
const Patience = time.Minute

func prepare(t testing.TB, cfg server.Config) server.Config {
	if cfg.DataDir == "" {
		cfg.DataDir = t.TempDir()
	}
	if cfg.ClientAddress == "" {
		cfg.ClientAddress = "127.0.0.1:0"
	}
	if cfg.Logger == nil {
		cfg.Logger = slog.New(slog.NewTextHandler(t.Output(), nil))
	}
	return cfg
}

// Start starts a server, in a temporary folder and on a free port unless cfg says otherwise.
func Start(t testing.TB, cfg server.Config) *server.Server {
	t.Helper()
	s, err := server.Start(prepare(t, cfg))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
	return s
}

// StartEnsemble starts size servers. A test may replace one with Start(t, old.Config()).
func StartEnsemble(t testing.TB, size int, cfg server.Config) server.Ensemble {
	t.Helper()
	e, err := server.StartEnsemble(size, prepare(t, cfg))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := e.Close(); err != nil {
			t.Error(err)
		}
	})
	return e
}

// Context returns a context that ends with the test, or after Patience.
func Context(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), Patience)
	t.Cleanup(cancel)
	return ctx
}

// Connect opens a session.
func Connect(t testing.TB, address string, options ...client.Option) *client.Client {
	t.Helper()
	c, err := client.Connect(Context(t), address, options...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.Close() })
	return c
}

// Eventually waits until condition holds.
func Eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !condition(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
