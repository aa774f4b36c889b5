package client_test

import (
	"context"
	"errors"
	"sync"
	"testing"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/wire"
)

func TestServersWindowHoldsRequestsBack(t *testing.T) {
	for name, narrow := range map[string]func(*wire.Welcome){
		"requests": func(w *wire.Welcome) { w.WindowRequests = 2 },
		"bytes":    func(w *wire.Welcome) { w.WindowBytes = 300 },
	} {
		t.Run(name, func(t *testing.T) {
			ctx, f := testContext(t), newFake(t, wire.Native)
			narrow(&f.welcome)
			c, p := f.connect()
			const total = 50
			for range total {
				c.DeleteAsync(ctx, "/a", 0)
			}
			for range total / 2 {
				a, b := p.expect(wire.OpDelete), p.expect(wire.OpDelete)
				if len(p.in) > 0 || b.ID-p.codec.Acked > 2 {
					t.Fatalf("request %d came with %d acknowledged and %d bytes behind it", b.ID, p.codec.Acked, len(p.in))
				}
				p.answer(a, wire.Reply{})
				p.answer(b, wire.Reply{})
			}
		})
	}
}

func TestFullWindowStallsTheCaller(t *testing.T) {
	ctx, f := testContext(t), newFake(t, wire.Native)
	c, p := f.connect(client.WithWindow(1))
	c.SyncAsync(ctx)
	first := p.expect(wire.OpSync)
	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	wantError(t, c.Submit(cancelled, &wire.Request{Op: wire.OpDelete}, nil), context.Canceled)
	var callers sync.WaitGroup
	for range 3 {
		callers.Go(func() {
			if err := c.Sync(ctx); err != nil {
				t.Error(err)
			}
		})
	}
	p.answer(first, wire.Reply{})
	for range 3 {
		p.serve(wire.OpSync, wire.Reply{})
	}
	callers.Wait()
}

func TestRefusedLocally(t *testing.T) {
	ctx := testContext(t)
	for _, protocol := range []wire.Protocol{wire.Native, wire.ZooKeeper} {
		c, p := newFake(t, protocol).connect()
		wantError(t, errOf(c.Set(ctx, "/a", make([]byte, 1<<20), 0)), client.ErrTooLarge)
		for _, err := range []error{
			errOf(c.Get(ctx, "a")),
			errOf(c.Get(ctx, "/a/")),
			errOf(c.Get(ctx, "/a", client.Ephemeral())),
			errOf(c.Create(ctx, "/a", nil, client.Sequential(), client.Container())),
			errOf(c.Create(ctx, "/a", nil, client.Ephemeral(), client.TTL(1))),
			errOf(c.Multi(ctx, client.GetOp("/a"))),
			errOf(c.Multi(ctx, client.Op{})),
			errOf(c.MultiRead(ctx, client.GetOp("/a"), client.GetOp(""))),
		} {
			wantError(t, err, client.ErrBadArguments)
		}
		if protocol == wire.ZooKeeper {
			for _, err := range []error{
				errOf(c.Get(ctx, "/a", client.Linearizable())),
				errOf(c.Multi(ctx, client.CheckAbsentOp("/a"))),
				errOf(c.OpenStream(ctx, "/a")),
				c.DeleteTreeAsync(ctx, "/a", 0, 0).Err(ctx),
			} {
				wantError(t, err, client.ErrNotSupported)
			}
		}
		p.settle(c)
	}
}

func TestErrorCarriesPathIndexAndVersion(t *testing.T) {
	ctx := testContext(t)
	c, p := newFake(t, wire.Native).connect()
	multi := c.MultiAsync(ctx, client.DeleteOp("/a", 0), client.CheckOp("/b", 3))
	p.serve(wire.OpMulti, wire.Reply{Err: wire.ErrBadVersion, Index: 1, Version: 9})
	failure, _ := errors.AsType[*client.Error](multi.Err(ctx))
	equal(t, *failure, client.Error{Op: wire.OpMulti, Path: "/b", Index: 1, Version: 9, Err: client.ErrBadVersion})
	equal(t, failure.Error(), `multi operation 1 "/b": version does not match (it is 9)`)
}

func TestAbandonedWriteHasAnUnknownOutcome(t *testing.T) {
	c, p := newFake(t, wire.Native).connect()
	ctx, cancel := context.WithCancel(testContext(t))
	write := c.DeleteAsync(ctx, "/a", 0)
	cancel()
	wantError(t, write.Err(ctx), context.Canceled, client.ErrOutcomeUnknown)
	p.serve(wire.OpDelete, wire.Reply{Zxid: 5})
	check(t, write.Err(testContext(t)))
	equal(t, write.Zxid(), 5)
}

func TestReplyOutOfTurnDropsTheConnection(t *testing.T) {
	ctx, f := testContext(t), newFake(t, wire.Native)
	c, p := f.connect()
	read := c.GetAsync(ctx, "/a")
	p.send(wire.Reply{ID: p.expect(wire.OpGetData).ID + 1, Op: wire.OpGetData, Data: []byte("wrong")})
	f.accept().serve(wire.OpGetData, wire.Reply{Data: []byte("right")})
	node, err := read.Wait(ctx)
	check(t, err)
	equal(t, string(node.Data), "right")
}

// echo answers every request with its own data, in batches, and stops reading while it writes.
func (p *peer) echo() {
	var request wire.Request
	var reply wire.Reply
	in, out, end := make([]byte, 2<<20), []byte(nil), 0
	for {
		n, err := p.Read(in[end:])
		if err != nil {
			return
		}
		rest := in[:end+n]
		for ok := true; ok; rest = rest[n:] {
			n, ok, _ = p.codec.Decode(rest, &request)
			if ok {
				reply.ID, reply.Op, reply.Data = request.ID, request.Op, request.Data
				out = p.codec.AppendReply(out, &reply)
			}
		}
		p.codec.Seal(out)
		if _, err := p.Write(out); err != nil {
			return
		}
		out, end = out[:0], copy(in, rest)
	}
}

// closedLoop returns a function that keeps window copies of request in flight until total are answered.
func closedLoop(t testing.TB, c *client.Client, request *wire.Request, window int) func(total int) {
	ctx, finished := testContext(t), make(chan struct{})
	var unsent, unanswered int
	var handler client.Handler
	handler = func(reply *wire.Reply, err error) {
		if err != nil || reply.Err != wire.OK {
			t.Error(err, reply)
		}
		unsent--
		if unsent >= 0 {
			_ = c.Chain(request, handler)
		}
		unanswered--
		if unanswered == 0 {
			finished <- struct{}{}
		}
	}
	return func(total int) {
		unsent, unanswered = total-min(window, total), total
		for range min(window, total) {
			check(t, c.Submit(ctx, request, handler))
		}
		<-finished
	}
}

func TestLargeMessagesInBothDirectionsDoNotDeadlock(t *testing.T) {
	c, p := newFake(t, wire.Native).connect()
	go p.echo()
	closedLoop(t, c, &wire.Request{Op: wire.OpSASL, Data: make([]byte, 900<<10)}, 16)(64)
}

func TestSubmitDoesNotAllocate(t *testing.T) {
	for _, protocol := range []wire.Protocol{wire.Native, wire.ZooKeeper} {
		c, p := newFake(t, protocol).connect()
		go p.echo()
		run := closedLoop(t, c, &wire.Request{Op: wire.OpSetData, Path: []byte("/key"), Data: make([]byte, 100)}, 128)
		const requests = 1000
		run(requests)
		if allocs := testing.AllocsPerRun(20, func() { run(requests) }); allocs > 2 {
			t.Errorf("%v: %v allocations for %d requests", protocol, allocs, requests)
		}
	}
}

// BenchmarkSubmit includes the echoing server and the loopback.
func BenchmarkSubmit(b *testing.B) {
	for _, protocol := range []wire.Protocol{wire.Native, wire.ZooKeeper} {
		b.Run(protocol.String(), func(b *testing.B) {
			c, p := newFake(b, protocol).connect()
			go p.echo()
			run := closedLoop(b, c, &wire.Request{Op: wire.OpSetData, Path: []byte("/load/key-000001"), Data: make([]byte, 100)}, 128)
			b.ReportAllocs()
			b.ResetTimer()
			run(b.N)
		})
	}
}
