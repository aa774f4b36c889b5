package client_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/wire"
)

func TestHooksSeeRequestsAndStates(t *testing.T) {
	type spanKey struct{}
	heard := make(chan string, 16)
	hooks := client.Hooks{
		OnRequest: func(ctx context.Context, op wire.Op, path string) func(error) {
			return func(err error) { heard <- fmt.Sprint(ctx.Value(spanKey{}), " ", op, " ", path, ": ", err) }
		},
		OnState: func(change client.StateChange) { heard <- fmt.Sprint(change.State, change.Session, change.Err != nil) },
	}
	f := newFake(t, wire.Native)
	c, p := f.connect(client.WithHooks(hooks))
	equal(t, <-heard, "connected 7 false")

	ctx, cancel := context.WithCancel(context.WithValue(testContext(t), spanKey{}, "span"))
	c.GetAsync(ctx, "/a")
	p.serve(wire.OpGetData, wire.Reply{})
	equal(t, <-heard, "span getData /a: <nil>")

	failure := inBackground(t, func() (error, error) { return c.Delete(ctx, "/a", 0), nil })
	p.expect(wire.OpDelete)
	cancel()
	wantError(t, failure(), context.Canceled)
	p.Close()
	equal(t, <-heard, "disconnected 7 true")
	f.accept().serve(wire.OpPing, wire.Reply{})
	equal(t, <-heard, "connected 7 false")
	equal(t, <-heard, `span delete /a: delete "/a": dropped, since its caller had given up`)
}
