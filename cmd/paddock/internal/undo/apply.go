package undo

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/znode/txn"
)

const (
	// A transaction holds at most this many steps and about this many bytes, so that other writes get their turns.
	groupSteps = 1000
	groupBytes = 512 << 10
	stepBytes  = 64
)

// ErrChanged reports a node that is no longer as the plan found it.
var ErrChanged = errors.New("has changed since the preview")

// Writer carries out a plan.
type Writer struct {
	Client *client.Client
	// ClientPath undoes the client's chroot.
	ClientPath func(string) string
	// Progress is told how many steps are done, after each transaction.
	Progress func(done int)

	plan *Plan
	done int
}

// Apply stops at the first transaction that fails.
func (w *Writer) Apply(ctx context.Context, p *Plan) error {
	w.plan = p
	for rest := p.Steps; len(rest) > 0; {
		count := 1
		for size := p.bytesOf(rest[0]); count < min(len(rest), groupSteps); count++ {
			size += p.bytesOf(rest[count])
			if size > groupBytes {
				break
			}
		}
		count = cutNear(rest, count)
		if err := w.write(ctx, rest[:count]); err != nil {
			return explain(err)
		}
		rest = rest[count:]
	}
	return nil
}

// cutNear returns where a transaction may end, at or just after count steps. A node's ACL and
// data go back together, or those whom the old ACL lets in could read the present data.
func cutNear(steps []Step, count int) int {
	if count < len(steps) && steps[count].Action == SetData && steps[count].Path == steps[count-1].Path {
		return count + 1
	}
	return count
}

func (p *Plan) bytesOf(step Step) int {
	size := stepBytes + 2*len(step.Path)
	if step.Action == Create || step.Action == SetData {
		size += p.subtree.Then.DataLen(step.then)
	}
	if step.Action == Create || step.Action == SetACL {
		size += len(p.subtree.Then.ACL(step.then))
	}
	return size
}

// write halves a group that is over the server's limit.
func (w *Writer) write(ctx context.Context, steps []Step) error {
	var ops []client.Op
	for _, step := range steps {
		ops = w.appendOps(ops, step, w.dataOf(step))
	}
	_, err := w.Client.Multi(ctx, ops...)
	half := cutNear(steps, max(len(steps)/2, 1))
	if errors.Is(err, client.ErrTooLarge) && half < len(steps) {
		if err := w.write(ctx, steps[:half]); err != nil {
			return err
		}
		return w.write(ctx, steps[half:])
	}
	if errors.Is(err, client.ErrTooLarge) && w.dataOf(steps[len(steps)-1]) != nil {
		err = w.writeLarge(ctx, steps)
	}
	if err == nil {
		w.done += len(steps)
		w.Progress(w.done)
	}
	return err
}

func (w *Writer) dataOf(step Step) []byte {
	if step.Action != Create && step.Action != SetData {
		return nil
	}
	return w.plan.subtree.Then.Data(step.then)
}

// writeLarge is for the steps of one node, whose data fits a request only by itself, as it came.
// If the node's ACL changes too, the node is empty from then until it has that data.
func (w *Writer) writeLarge(ctx context.Context, steps []Step) error {
	var first []client.Op
	for _, step := range steps {
		first = w.appendOps(first, step, nil)
	}
	last := steps[len(steps)-1]
	var version int32
	if last.Action == SetData {
		version = w.plan.subtree.Now.Meta(last.now).Version
	}
	switch steps[0].Action {
	case SetData:
		first = first[:1] // its check
	case SetACL:
		version++ // the multi empties the node
	}
	if _, err := w.Client.Multi(ctx, first...); err != nil {
		return err
	}
	_, err := w.Client.Set(ctx, w.ClientPath(last.Path), w.dataOf(last), version)
	return err
}

func (w *Writer) appendOps(ops []client.Op, step Step, data []byte) []client.Op {
	s := w.plan.subtree
	path := w.ClientPath(step.Path)
	if step.Action == Create {
		ops = append(ops, client.CreateOp(path, data, w.modeOf(step)...))
	}
	// Raising it with the create leaves no moment in which a used number could be given out again.
	if step.Counter > 0 {
		ops = append(ops, client.RaiseCounterOp(path, step.Counter))
	}
	if step.Action == Create || step.Action == RaiseCounter {
		return ops
	}
	now := s.Now.Meta(step.now)
	ops = append(ops, client.CheckCreatedOp(path, now.Czxid)) // a node that is made again starts at version 0 again
	switch step.Action {
	case SetData:
		return append(ops, client.SetOp(path, data, now.Version, client.WithoutStat()))
	case SetACL:
		return append(ops, client.SetACLOp(path, s.Then.ACL(step.then).Decode(), now.Aversion))
	}
	return append(ops, client.DeleteOp(path, now.Version))
}

func (w *Writer) modeOf(step Step) []client.CallOption {
	then := w.plan.subtree.Then
	options := []client.CallOption{client.WithoutStat(), client.WithACL(then.ACL(step.then).Decode()...)}
	switch m := then.Meta(step.then); m.Lifetime {
	case txn.Container:
		return append(options, client.Container())
	case txn.TTL:
		return append(options, client.TTL(time.Duration(m.Owner)*time.Millisecond))
	}
	return options
}

func explain(err error) error {
	changes := []error{
		client.ErrBadVersion, client.ErrFenced, client.ErrNodeExists, client.ErrNotEmpty, client.ErrNoNode,
		client.ErrNoChildrenForEphemerals,
	}
	var failed *client.Error
	if errors.As(err, &failed) && slices.Contains(changes, failed.Err) {
		return fmt.Errorf("%q %w (%w)", failed.Path, ErrChanged, failed.Err)
	}
	return err
}
