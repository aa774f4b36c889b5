package client

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/paddock/paddock/wire"
)

func TestLeaseRunsFromTheSendingOfItsRenewal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := &Client{protocol: wire.Native, timeout: 10 * time.Second, maxRequestBytes: 100}
		c.queue.startAt(1)
		sent := time.Now()
		time.AfterFunc(3*time.Second, func() { c.pending().ring.at(1).handler(&wire.Reply{}, nil) })
		held, release, err := c.Lease(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		defer release()
		<-held.Done()
		if lasted := time.Since(sent); lasted != 9*time.Second || !errors.Is(context.Cause(held), ErrLeaseLost) {
			t.Fatalf("ended %v after the renewal was sent, with %v", lasted, context.Cause(held))
		}
	})
}
