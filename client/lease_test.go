package client_test

import (
	"context"
	"testing"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/wire"
)

func holdLease(t *testing.T, c *client.Client) func() context.Context {
	ctx := testContext(t)
	return inBackground(t, func() (context.Context, error) {
		held, _, err := c.Lease(ctx)
		return held, err
	})
}

func TestLeaseLivesOnlyByRenewals(t *testing.T) {
	t.Parallel()
	for protocol, renewal := range map[wire.Protocol]wire.Op{wire.Native: wire.OpSync, wire.ZooKeeper: wire.OpMulti} {
		t.Run(protocol.String(), func(t *testing.T) {
			t.Parallel()
			f := newFake(t, protocol)
			f.welcome.Timeout = 1500
			c, p := f.connect()
			granted := holdLease(t, c)
			p.serve(renewal, wire.Reply{})
			held := granted()
			for range 9 { // longer than one lease lasts
				p.serve(renewal, wire.Reply{})
			}
			check(t, held.Err())
			for held.Err() == nil { // the server answers, but confirms nothing
				if request := p.next(); request.Op == renewal {
					p.answer(request, wire.Reply{Err: wire.ErrReadOnly, Index: -1})
				} else {
					p.answer(request, wire.Reply{})
				}
			}
			wantError(t, context.Cause(held), client.ErrLeaseLost)
			equal(t, c.State(), client.StateConnected)
		})
	}
}

func TestCloseEndsLeasesBeforeTheSession(t *testing.T) {
	c, p := newFake(t, wire.Native).connect()
	granted := holdLease(t, c)
	p.serve(wire.OpSync, wire.Reply{})
	held := granted()
	go c.Close()
	p.expect(wire.OpCloseSession)
	wantError(t, context.Cause(held), client.ErrClosed)
}
