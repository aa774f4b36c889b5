package client_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit/servertest"
	"github.com/paddock/paddock/wire"
)

func errOfWatched[T any](_ T, _ *client.Watcher, err error) error { return err }

func TestEveryBlockingReadIsRepeated(t *testing.T) {
	ctx := testContext(t)
	c, p := newFake(t, wire.Native).connect()
	for _, read := range []func() error{
		func() error { return errOf(c.Get(ctx, "/a")) },
		func() error { return errOf(c.Exists(ctx, "/a")) },
		func() error { return errOf(c.Children(ctx, "/a")) },
		func() error { return errOf(c.List(ctx, "/a")) },
		func() error { return errOf(c.CountDescendants(ctx, "/a")) },
		func() error { return errOf(c.GetACL(ctx, "/a")) },
		func() error { return errOf(c.MultiRead(ctx, client.GetOp("/a"))) },
		func() error { return errOf(c.Ephemerals(ctx, "/a")) },
		func() error { return errOf(c.Membership(ctx)) },
		func() error { return errOf(c.Watch(ctx, "/a")) },
		func() error { return errOfWatched(c.GetW(ctx, "/a")) },
		func() error { return errOfWatched(c.ExistsW(ctx, "/a")) },
		func() error { return errOfWatched(c.ChildrenW(ctx, "/a")) },
	} {
		finished := inBackground(t, func() (bool, error) { return true, read() })
		first := p.next()
		p.answer(first, wire.Reply{Err: wire.ErrReadOvertaken})
		p.serve(first.Op, wire.Reply{})
		finished()
	}
}

func TestGoroutinesShareAClientThroughReconnects(t *testing.T) {
	s := startPaddock(t)
	var link cable
	c := s.connect(client.WithDialer(link.dial))
	s.create(c, "/written")
	var sharers sync.WaitGroup
	for i := range 16 {
		sharers.Go(func() {
			for round := range 100 {
				err := errOf(c.Get(s.ctx, "/"))
				if err == nil && (i+round)%2 == 0 {
					err = errOf(c.Set(s.ctx, "/written", nil, client.AnyVersion))
				}
				if err != nil {
					t.Error(err)
					return
				}
				if i == 0 && round%5 == 0 {
					link.cut()
				}
			}
		})
	}
	sharers.Wait()
}

func TestBlockingWriteThatWasNeverSentIsDropped(t *testing.T) {
	for _, options := range [][]client.Option{nil, {client.WithZooKeeperProtocol()}} {
		s := startPaddock(t)
		s.options = options
		var link cable
		c, other := s.connect(client.WithDialer(link.dial)), s.connect()
		s.create(c, "/a")
		link.held.Lock()
		link.cut()
		servertest.Eventually(t, "the client notices", func() bool { return c.State() == client.StateDisconnected })
		briefly := func() context.Context {
			ctx, cancel := context.WithTimeout(s.ctx, 10*time.Millisecond)
			t.Cleanup(cancel)
			return ctx
		}
		failures := []error{
			errOf(c.Set(briefly(), "/a", []byte("old"), client.AnyVersion)),
			errOf(c.Create(briefly(), "/a/b", nil)),
			errOf(c.SetACL(briefly(), "/a", []client.ACL{client.WorldACL(client.PermRead)}, client.AnyVersion)),
			errOf(c.Multi(briefly(), client.DeleteOp("/a", client.AnyVersion))),
			c.Delete(briefly(), "/a", client.AnyVersion),
		}
		ctx, cancel := context.WithCancel(s.ctx)
		queued := c.CreateAsync(ctx, "/async", nil)
		cancel()
		newer, err := other.Set(s.ctx, "/a", []byte("new"), client.AnyVersion)
		link.held.Unlock()
		check(t, err)
		for _, err := range failures {
			wantError(t, err, context.DeadlineExceeded)
			equal(t, errors.Is(err, client.ErrOutcomeUnknown), false)
		}
		check(t, queued.Err(s.ctx))
		node, err := c.Get(s.ctx, "/a")
		check(t, err)
		equal(t, node.Stat, newer)
	}
}

func TestBlockingWriteIsNotResentOnceItsCallerHasGone(t *testing.T) {
	f := newFake(t, wire.Native)
	c, p := f.connect()
	ctx, cancel := context.WithCancel(testContext(t))
	failure := inBackground(t, func() (error, error) { return c.Delete(ctx, "/a", 0), nil })
	p.expect(wire.OpDelete)
	cancel()
	wantError(t, failure(), context.Canceled, client.ErrOutcomeUnknown)
	p.Close()
	f.accept().settle(c)
}

func TestNilOptionsMeanTheDefaults(t *testing.T) {
	c, p := newFake(t, wire.Native).connect(client.WithLogger(nil), client.WithTLS(nil), client.WithDialer(nil))
	p.settle(c)
}

func testDeepChroot(s site, outer *client.Client) {
	s.address += "/one/two/three"
	c := s.connect()
	err := errOf(c.Create(s.ctx, "/", nil))
	wantError(s, err, client.ErrNoNode)
	equal(s, strings.Contains(err.Error(), `/one/two/three" has no parent`), true)
	check(s, c.EnsurePath(s.ctx, "/a/b"))
	check(s, errOf(outer.Get(s.ctx, "/one/two/three/a/b")))
}

func testClosedWatch(s site, c *client.Client) {
	s.create(c, "/a")
	tree, err := c.WatchTree(s.ctx, "/a")
	check(s, err)
	plain, err := c.Watch(s.ctx, "/a")
	check(s, err)
	plain.Close()
	check(s, c.Sync(s.ctx))
	// ZooKeeper 3.8 does not know the kind.
	if err := c.CheckWatches(s.ctx, "/a", wire.WatchPersistent); !errors.Is(err, wire.ErrMarshalling) {
		wantError(s, err, client.ErrNoWatcher)
	}
	s.create(c, "/a/b")
	equal(s, nextEvent(s.T, tree), "created /a/b")
}
