package client_test

import (
	"testing"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/wire"
)

func TestEnsurePathRefusesSequentialNames(t *testing.T) {
	c, p := newFake(t, wire.Native).connect()
	wantError(t, c.EnsurePath(testContext(t), "/a/b", client.Sequential()), client.ErrBadArguments)
	p.settle(c)
}

func TestWalkInZooKeeperReportsADeniedRoot(t *testing.T) {
	ctx := testContext(t)
	c, p := newFake(t, wire.ZooKeeper).connect()
	walked := inBackground(t, func() (failures []error, _ error) {
		for _, err := range c.Walk(ctx, "/secret") {
			failures = append(failures, err)
		}
		return failures, nil
	})
	p.serve(wire.OpGetData, wire.Reply{Err: wire.ErrNoAuth})
	failures := walked()
	equal(t, len(failures), 1)
	wantError(t, failures[0], client.ErrNoAuth)

	// Deleting a node takes no right to read it.
	deleted := inBackground(t, func() (int, error) { return c.DeleteTree(ctx, "/secret", client.AnyVersion, 0) })
	p.serve(wire.OpGetData, wire.Reply{Err: wire.ErrNoAuth})
	p.serve(wire.OpMulti, wire.Reply{Results: []wire.Reply{{Op: wire.OpDelete}}})
	equal(t, deleted(), 1)
}
