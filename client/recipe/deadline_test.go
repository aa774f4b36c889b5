package recipe

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit/servertest"
	"github.com/paddock/paddock/server"
)

// lateContext can pass its deadline without waking anyone, so that a lost connection is always heard of first.
type lateContext struct {
	context.Context
	passed atomic.Bool
}

func (c *lateContext) Err() error {
	if c.passed.Load() {
		return context.DeadlineExceeded
	}
	return c.Context.Err()
}

// cutAtDeadline makes the nth write from now lose both the connection and the context.
func cutAtDeadline(ctx context.Context, l *link, n int32) *lateContext {
	late := &lateContext{Context: ctx}
	var writes atomic.Int32
	l.change(func() {
		l.beforeWrite = func([]byte) {
			if writes.Add(1) == n {
				late.passed.Store(true)
				l.cut()
			}
		}
	})
	return late
}

func TestDeadlineShowsThroughALostConnection(t *testing.T) {
	t.Parallel()
	type call = func(context.Context) error
	address := servertest.Start(t, server.Config{NoSync: true}).Addr()
	for name, prepare := range map[string]func(*testing.T, *client.Client, string) call{
		"semaphore": func(_ *testing.T, c *client.Client, path string) call {
			return func(ctx context.Context) error { return errOf(NewSemaphore(c, path, 1).Acquire(ctx)) }
		},
		"group": func(_ *testing.T, c *client.Client, path string) call {
			return func(ctx context.Context) error { return errOf(NewGroup(c, path).Join(ctx, nil)) }
		},
		"barrier": func(_ *testing.T, c *client.Client, path string) call { return NewBarrier(c, path).Raise },
		"double-barrier": func(_ *testing.T, c *client.Client, path string) call {
			return func(ctx context.Context) error { return errOf(NewDoubleBarrier(c, path, 1).Enter(ctx)) }
		},
		"counter": func(_ *testing.T, c *client.Client, path string) call {
			return func(ctx context.Context) error { return errOf(NewCounter(c, path).Add(ctx, 1)) }
		},
		"config": func(_ *testing.T, c *client.Client, path string) call {
			return func(ctx context.Context) error { return NewConfig(c, path).Publish(ctx, map[string][]byte{"a": nil}) }
		},
		"ack": func(t *testing.T, c *client.Client, path string) call {
			queue, ctx := NewQueue(c, path), servertest.Context(t)
			check(t, queue.Put(ctx, nil))
			item := must(queue.Take(ctx))(t)
			item.unwatch() // or the watch's removal might be the write that is cut
			check(t, c.Sync(ctx))
			return func(ctx context.Context) error { return item.Ack(ctx) }
		},
	} {
		t.Run(name, func(t *testing.T) {
			s, lost := newSite(t, address, "/"+name, client.WithZooKeeperProtocol()), 0
			for n, reached := int32(1), true; reached; n++ {
				c, l := s.connect(time.Minute)
				call := prepare(t, c, fmt.Sprint("/", n))
				late := cutAtDeadline(s.ctx, l, n)
				err := call(late)
				reached = late.passed.Load()
				if err != nil {
					wantErr(t, err, context.DeadlineExceeded)
				}
				if errors.Is(err, client.ErrConnectionLost) {
					lost++
				}
				l.change(func() { l.beforeWrite = nil })
			}
			if lost == 0 {
				t.Error("no call lost its connection")
			}
		})
	}
}
