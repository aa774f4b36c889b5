package client

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
	"unsafe"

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

// beforeSuspend is a reading of the clock from just before the machine slept for
// d: the wall clock has gone on since, and the monotonic clock has not.
func beforeSuspend(t *testing.T, d time.Duration) time.Time {
	then := time.Now().Add(-d)
	(*struct {
		_         uint64
		monotonic time.Duration
	})(unsafe.Pointer(&then)).monotonic += d
	if time.Since(then) >= d || time.Since(then.Round(0)) < d {
		t.Skip("time.Time has another layout")
	}
	return then
}

func TestLeaseCountsTheTimeThatTheMachineSlept(t *testing.T) {
	l := &lease{table: &leaseTable{confirmedAt: beforeSuspend(t, time.Hour), length: time.Minute}}
	l.Context, l.cancel = context.WithCancelCause(t.Context())
	if l.Err() == nil {
		t.Fatal("a lease of a minute outlived an hour's sleep")
	}
}
