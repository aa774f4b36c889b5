package paddocktest_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit/servertest"
	"github.com/paddock/paddock/paddocktest"
	"github.com/paddock/paddock/server"
)

func create(t *testing.T, c *client.Client, path string, options ...client.CallOption) {
	t.Helper()
	if _, err := c.Create(servertest.Context(t), path, nil, options...); err != nil {
		t.Fatal(err)
	}
}

func exists(t *testing.T, c *client.Client, path string) bool {
	t.Helper()
	stat, err := c.Exists(servertest.Context(t), path, client.Linearizable())
	if err != nil {
		t.Fatal(err)
	}
	return stat != nil
}

func TestKilledLeaderIsReplacedAndComesBack(t *testing.T) {
	t.Parallel()
	e := paddocktest.Start(t, 3)
	c := e.Connect()
	old := e.Leader()
	old.Kill()
	if e.Leader() == old {
		t.Fatal("the killed server leads")
	}
	create(t, c, "/after")
	old.Start()
	e.Await("it serves again", func() bool { return old.Mode() != "" })
	if !exists(t, servertest.Connect(t, old.Addr()), "/after") {
		t.Error("the restarted server lacks a write")
	}
}

func TestPartitionedLeaderTakesNoWriteUntilHealed(t *testing.T) {
	t.Parallel()
	e := paddocktest.Start(t, 3)
	old := e.Leader()
	stranded := servertest.Connect(t, old.Addr(), client.WithSessionTimeout(time.Minute))
	e.Partition(old)
	write := stranded.CreateAsync(t.Context(), "/stranded", nil)
	majority := servertest.Connect(t, e.Leader().Addr())
	e.Await("the old leader gives up", func() bool { return old.Mode() == "" })
	if exists(t, majority, "/stranded") {
		t.Fatal("a write crossed the partition")
	}
	e.Heal()
	if err := write.Err(servertest.Context(t)); err != nil || !exists(t, majority, "/stranded") {
		t.Fatalf("after the partition: %v", err)
	}
}

func TestExpireEndsOneSession(t *testing.T) {
	t.Parallel()
	e := paddocktest.Start(t, 1)
	bystander := e.Connect()
	for _, options := range [][]client.Option{nil, {client.WithZooKeeperProtocol()}} {
		c := e.Connect(options...)
		create(t, c, "/mine", client.Ephemeral())
		e.Expire(c)
		if !errors.Is(c.Err(), client.ErrSessionExpired) || exists(t, bystander, "/mine") {
			t.Fatalf("the client ended with %v, or its node is left", c.Err())
		}
	}
}

func TestCutLinkLetsASessionTimeOut(t *testing.T) {
	t.Parallel()
	e := paddocktest.Start(t, 1)
	bystander, link := e.Connect(), e.NewLink()
	c := servertest.Connect(t, link.Addr(), client.WithSessionTimeout(time.Second))
	create(t, c, "/mine", client.Ephemeral())
	link.Cut()
	e.Await("the node goes", func() bool { return !exists(t, bystander, "/mine") })
	if c.Err() != nil {
		t.Fatalf("word of %v crossed the link", c.Err())
	}
	link.Restore()
	e.Await("the client hears", func() bool { return errors.Is(c.Err(), client.ErrSessionExpired) })
}

func TestSettingsAndDataOutlastAStop(t *testing.T) {
	t.Parallel()
	e := paddocktest.Start(t, 1, func(c *server.Config) { c.MaxRequestBytes = 4096 })
	c := e.Connect()
	create(t, c, "/mine", client.Ephemeral())
	s := e.Leader()
	s.Stop()
	s.Start()
	if !exists(t, c, "/mine") {
		t.Error("the session lost its node")
	}
	if _, err := c.Create(context.Background(), "/large", make([]byte, 5000)); !errors.Is(err, client.ErrTooLarge) {
		t.Errorf("got %v, want %v", err, client.ErrTooLarge)
	}
}

func TestEachServerCanBePartedFromTheRest(t *testing.T) {
	t.Parallel()
	e := paddocktest.Start(t, 3)
	for _, s := range e.Servers {
		c := servertest.Connect(t, s.Addr(), client.WithSessionTimeout(time.Minute))
		e.Partition(s)
		e.Await("the parted server gives up", func() bool { return s.Mode() == "" })
		create(t, servertest.Connect(t, e.Leader().Addr()), "/", client.Sequential())
		if s.Mode() != "" {
			t.Fatal("the parted server has found a quorum")
		}
		e.Heal()
		if err := c.Sync(servertest.Context(t)); err != nil {
			t.Fatal(err)
		}
	}
}
