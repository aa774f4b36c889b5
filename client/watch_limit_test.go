package client_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit/servertest"
	"github.com/paddock/paddock/server"
	"github.com/paddock/paddock/wire"
)

func TestWatchesThatANewServerRefusesAreEnded(t *testing.T) {
	for want, tighten := range map[wire.Code]func(*server.Config){
		wire.ErrLimitReached: func(c *server.Config) { c.MaxWatchesPerConnection = 1 },
		wire.ErrNoSpace:      func(c *server.Config) { c.MemoryLimit = 1 << 20 },
	} {
		t.Run(want.Error(), func(t *testing.T) {
			s, ctx := servertest.Start(t, server.Config{}), servertest.Context(t)
			c := servertest.Connect(t, s.Addr())
			var watcher *client.Watcher
			for i := range 20 {
				var err error
				_, watcher, err = c.ExistsW(ctx, fmt.Sprint("/", i, strings.Repeat("x", 100_000)))
				if err != nil {
					t.Fatal(err)
				}
			}
			strict := s.Config()
			tighten(&strict)
			s.Close()
			servertest.Start(t, strict)
			defer c.Close()
			if _, err := watcher.Next(ctx); !errors.Is(err, want) {
				t.Errorf("the watcher ended with %v", err)
			}
			if err := c.Sync(ctx); err != nil {
				t.Error(err)
			}
		})
	}
}
