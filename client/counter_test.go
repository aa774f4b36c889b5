package client_test

import (
	"errors"
	"testing"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit/servertest"
	"github.com/paddock/paddock/server"
)

func TestRaiseCounterAndSetACLInAMulti(t *testing.T) {
	ctx := servertest.Context(t)
	s := servertest.Start(t, server.Config{})
	c := servertest.Connect(t, s.Addr())
	multi := func(want error, ops ...client.Op) []client.Result {
		t.Helper()
		results, err := c.Multi(ctx, ops...)
		if !errors.Is(err, want) {
			t.Fatalf("got %v, want %v", err, want)
		}
		return results
	}
	wantNext := func(want string) {
		t.Helper()
		if got := multi(nil, client.CreateOp("/q/", nil, client.Sequential()))[0].Path; got != want {
			t.Fatalf("created %s, want %s", got, want)
		}
	}
	readOnly := []client.ACL{client.WorldACL(client.PermRead)}
	multi(nil, client.CreateOp("/q", nil), client.RaiseCounterOp("/q", 500))
	wantNext("/q/0000000500")
	multi(nil, client.RaiseCounterOp("/q", 7))
	multi(client.ErrBadVersion, client.RaiseCounterOp("/q", 900), client.SetACLOp("/q", readOnly, 3))
	multi(client.ErrNoNode, client.SetACLOp("/q", readOnly, 0), client.RaiseCounterOp("/missing", 1))
	multi(client.ErrBadArguments, client.RaiseCounterOp("/q", -1))
	multi(client.ErrNoAuth, client.SetACLOp("/q", readOnly, 0), client.RaiseCounterOp("/q", 900))
	multi(client.ErrNoChildrenForEphemerals, client.CreateOp("/e", nil, client.Ephemeral()), client.RaiseCounterOp("/e", 1))
	wantNext("/q/0000000501")

	multi(nil, client.RaiseCounterOp("/q", 2000))
	if err := errors.Join(c.Close(), s.Close()); err != nil {
		t.Fatal(err)
	}
	s = servertest.Start(t, s.Config())
	c = servertest.Connect(t, s.Addr())
	wantNext("/q/0000002000")
	if got := multi(nil, client.SetACLOp("/q", readOnly, 0))[0].Stat.Aversion; got != 1 {
		t.Errorf("the aversion is %d", got)
	}

	c = servertest.Connect(t, s.Addr(), client.WithZooKeeperProtocol())
	multi(client.ErrNotSupported, client.RaiseCounterOp("/", 1))
	multi(client.ErrNotSupported, client.SetACLOp("/", readOnly, 0))
}
