package client_test

import (
	"errors"
	"testing"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/servertest"
	"github.com/paddock/paddock/server"
	"github.com/paddock/paddock/wire"
)

func TestWatchesThatANewServerRefusesAreEnded(t *testing.T) {
	s, ctx := servertest.Start(t, server.Config{}), servertest.Context(t)
	c := servertest.Connect(t, s.Addr())
	var watcher *client.Watcher
	for _, path := range []string{"/a", "/b"} {
		var err error
		if _, watcher, err = c.ExistsW(ctx, path); err != nil {
			t.Fatal(err)
		}
	}
	strict := s.Config()
	strict.MaxWatchesPerConnection = 1
	s.Close()
	servertest.Start(t, strict)
	defer c.Close()
	if _, err := watcher.Next(ctx); !errors.Is(err, wire.ErrLimitReached) {
		t.Errorf("the watcher ended with %v", err)
	}
	if err := c.Sync(ctx); err != nil {
		t.Error(err)
	}
}
