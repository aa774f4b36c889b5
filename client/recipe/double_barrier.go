package recipe

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/paddock/paddock/client"
)

// readyName is the node that opens a double barrier, or marks a configuration as complete.
const readyName = "ready"

// DoubleBarrier starts a number of members together, and lets them go together.
// Its path can be used for one round after another.
type DoubleBarrier struct {
	place   place
	members int
	ready   string
}

// Round is one member's stay inside a [DoubleBarrier]. It is for one goroutine.
type Round struct {
	barrier *DoubleBarrier
	member  *ticket // nil once it has gone
	began   int64   // the Czxid of the round's ready node
}

// NewDoubleBarrier returns the barrier at path. All its users must give the same number of members.
func NewDoubleBarrier(c *client.Client, path string, members int, options ...Option) *DoubleBarrier {
	return &DoubleBarrier{newPlace(c, path, options), members, child(path, readyName)}
}

// Enter waits until enough members wait with it. One who finds a round under way waits for the next.
func (b *DoubleBarrier) Enter(ctx context.Context) (*Round, error) {
	p := &b.place
	if b.members < 1 {
		return nil, p.failed(ctx, "enter barrier", fmt.Errorf("%w: %d members", client.ErrBadArguments, b.members))
	}
	member := p.newTicket(p.path, "member-")
	began, err := b.enter(ctx, member)
	if err != nil {
		member.abandon()
		return nil, p.failed(ctx, "enter barrier", err)
	}
	return &Round{b, member, began}, nil
}

func (b *DoubleBarrier) enter(ctx context.Context, member *ticket) (began int64, err error) {
	p := &b.place
	if err := b.awaitEarlierRound(ctx); err != nil {
		return 0, err
	}
	if err := member.create(ctx, p.owner, client.Container()); err != nil {
		return 0, err
	}
	state, err := b.readWithReady(ctx, client.GetOp(p.path))
	if err != nil {
		return 0, err
	}
	if state[0].Err != nil && int(state[1].Stat.NumChildren) >= b.members {
		if err := p.createOnce(ctx, b.ready); err != nil {
			return 0, err
		}
	}
	for {
		stat, w, err := p.existsW(ctx, b.ready)
		if err != nil {
			return 0, err
		}
		if stat != nil {
			w.Close()
			return stat.Czxid, nil
		}
		if _, err := await(ctx, w); err != nil {
			return 0, err
		}
	}
}

// awaitEarlierRound also clears up after a round whose members all died.
func (b *DoubleBarrier) awaitEarlierRound(ctx context.Context) error {
	if err := b.place.sync(ctx); err != nil {
		return err
	}
	ready, err := b.place.get(ctx, b.ready)
	if err != nil {
		return ignore(err, client.ErrNoNode)
	}
	return (&Round{barrier: b, began: ready.Stat.Czxid}).finish(ctx)
}

// readWithReady reads the ready node and then does op, on one state of the tree.
func (b *DoubleBarrier) readWithReady(ctx context.Context, op client.Op) ([]client.Result, error) {
	results, err := read(ctx, &b.place, func() ([]client.Result, error) {
		return b.place.client.MultiRead(ctx, client.GetOp(b.ready), op)
	})
	for _, result := range results {
		err = errors.Join(err, ignore(result.Err, client.ErrNoNode))
	}
	return results, err
}

// Leave waits until every member has called Leave or died. If it fails, this member has left all the same.
func (r *Round) Leave(ctx context.Context) error {
	err := r.finish(ctx)
	if r.member != nil {
		r.member.abandon()
		r.member = nil
	}
	return r.barrier.place.failed(ctx, "leave barrier", err)
}

// finish waits for the round's end. The first member by name stays to the last,
// and all others watch it, so a departure wakes at most that one.
func (r *Round) finish(ctx context.Context) error {
	p := &r.barrier.place
	for {
		state, err := r.barrier.readWithReady(ctx, client.ChildrenOp(p.path))
		if err != nil || state[0].Stat.Czxid != r.began {
			return err
		}
		inside := slices.DeleteFunc(state[1].Children, func(name string) bool { return name == readyName })
		stays := len(inside) > 0 && r.member != nil && inside[0] == r.member.name()
		switch {
		case len(inside) == 0:
			err = r.close(ctx)
		case stays && len(inside) == 1:
			err = r.close(ctx, client.DeleteOp(r.member.node, client.AnyVersion))
		case stays:
			err = p.awaitDeletion(ctx, child(p.path, inside[len(inside)-1]))
		default:
			if r.member != nil {
				r.member.abandon()
				r.member = nil
			}
			err = p.awaitDeletion(ctx, child(p.path, inside[0]))
		}
		if err != nil {
			return err
		}
	}
}

// close tries to end the round. The caller's next read shows whether the round has ended.
func (r *Round) close(ctx context.Context, ops ...client.Op) error {
	p := &r.barrier.place
	ready := r.barrier.ready
	ops = append(ops, p.stillThere(ready, r.began), client.DeleteOp(ready, client.AnyVersion))
	_, err := p.client.Multi(ctx, ops...)
	if p.interrupted(ctx, err) {
		return p.sync(ctx)
	}
	return ignore(ignore(err, client.ErrNoNode), client.ErrFenced)
}
