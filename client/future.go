package client

import (
	"context"

	"github.com/paddock/paddock/wire"
)

// Future is the result of an operation that may not have finished.
type Future[T any] struct {
	done  chan struct{}
	value T
	err   error
	zxid  int64
	op    wire.Op
	path  string
	id    int64 // of the request
}

// Done is closed when the result is there.
func (f *Future[T]) Done() <-chan struct{} { return f.done }

// Wait returns the result. If ctx ends first the operation goes on, and Wait
// may be called again.
func (f *Future[T]) Wait(ctx context.Context) (T, error) {
	if f.await(ctx) {
		return f.value, f.err
	}
	var none T
	return none, f.interruption(ctx, f.op.IsWrite())
}

// await reports whether the result came before ctx ended.
func (f *Future[T]) await(ctx context.Context) bool {
	select {
	case <-f.done:
		return true
	case <-ctx.Done():
	}
	select {
	case <-f.done:
		return true
	default:
		return false
	}
}

// interruption is the error of a wait that ctx has ended.
func (f *Future[T]) interruption(ctx context.Context, mayApply bool) error {
	if mayApply {
		return opError(f.op, f.path, outcomeUnknown(ctx.Err()))
	}
	return opError(f.op, f.path, ctx.Err())
}

// Err is Wait without the value.
func (f *Future[T]) Err(ctx context.Context) error {
	_, err := f.Wait(ctx)
	return err
}

// Zxid is the transaction of a write, or the state that a read saw. It is 0
// until a server has replied.
func (f *Future[T]) Zxid() int64 {
	select {
	case <-f.done:
		return f.zxid
	default:
		return 0
	}
}

// start submits o. The reader calls result with a reply that o counts as success.
func start[T any](ctx context.Context, c *Client, o Op, result func(*wire.Reply) T) *Future[T] {
	f := &Future[T]{done: make(chan struct{}), op: o.request.Op, path: o.path}
	observe := c.config.hooks.begin(ctx, f.op, f.path)
	finish := func(err error) {
		f.err = err
		if observe != nil {
			observe(err)
		}
		if err != nil && o.watcher != nil {
			o.watcher.end(err)
		}
		close(f.done)
	}
	var handler Handler
	handler = func(r *wire.Reply, err error) {
		if err == nil && r.Op == wire.OpPing { // see cancelLocked
			err = errAbandoned
		}
		if err == nil && r.Err == ErrReadOvertaken && o.repeatable {
			err = c.Chain(&o.request, handler)
			if err == nil {
				return
			}
		}
		if err != nil {
			finish(opError(f.op, f.path, err))
			return
		}
		f.zxid = r.Zxid
		if r.Err != wire.OK && (r.Err != ErrNoNode || !o.mayBeAbsent) {
			finish(c.replyError(&o, r))
			return
		}
		if o.watcher != nil {
			o.watcher.activate(r.Err == ErrNoNode)
		}
		f.value = result(r)
		finish(nil)
	}
	if err := c.resolve(&o); err != nil {
		finish(err)
		return f
	}
	err := ctx.Err()
	if err == nil {
		f.id, err = c.submit(ctx, &o.request, handler)
	}
	if err != nil {
		finish(opError(f.op, f.path, err))
	}
	return f
}

// block is start for a caller that waits. An overtaken read is repeated, since that caller
// has made no later write. A write is abandoned if the caller stops waiting.
func block[T any](ctx context.Context, c *Client, o Op, result func(*wire.Reply) T) (T, error) {
	o.repeatable = true
	f := start(ctx, c, o, result)
	if f.await(ctx) {
		return f.value, f.err
	}
	mayApply := f.op.IsWrite()
	if mayApply {
		mayApply = c.abandon(f.id)
	}
	var none T
	return none, f.interruption(ctx, mayApply)
}

func noResult(*wire.Reply) struct{} { return struct{}{} }
