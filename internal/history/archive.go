package history

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/paddock/paddock/internal/ensemble/store"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/txnlog"
)

const (
	readBytes = 1 << 20
	// clockSlack is how far a caller's clock may be ahead before its present counts as the future.
	clockSlack = 5 * time.Second
	logPoll    = 5 * time.Millisecond
)

var (
	// ErrNotKept refuses a point before the oldest state that can be rebuilt.
	ErrNotKept = errors.New("is no longer kept")
	// ErrFuture refuses a point that the history has not reached.
	ErrFuture = errors.New("is in the future")

	// errEnough stops eachTxn early, and is no failure.
	errEnough = errors.New("no more is needed")
)

// Archive is one server's history, up to a zxid. It serves one query, since it releases the files that it has read.
type Archive struct {
	past *store.Past
	end  int64
}

// Open waits until the log has reached end: a follower may apply what it has yet to store.
func Open(ctx context.Context, past *store.Past, end int64) (*Archive, error) {
	if n := len(past.Starts); n > 0 && past.Starts[n-1].Zxid > end {
		return nil, fmt.Errorf("the history ends at zxid %#x, before the newest snapshot", end)
	}
	for end > past.Log.Base() {
		batches, err := past.Log.Read(end-1, 1)
		if err != nil {
			return nil, explain(err)
		}
		if len(batches) > 0 {
			break
		}
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("this server's log has not reached zxid %#x: %w", end, context.Cause(ctx))
		case <-time.After(logPoll):
		}
	}
	return &Archive{past, end}, nil
}

// explain says why held files have gone.
func explain(err error) error {
	if errors.Is(err, txnlog.ErrPurged) || errors.Is(err, txnlog.ErrClosed) || errors.Is(err, fs.ErrNotExist) {
		const causes = "the server is short of disk, is stopping, or has taken its leader's snapshot"
		return fmt.Errorf("the history went while it was being read, as %s: %w", causes, err)
	}
	return err
}

// Start is the snapshot, or the empty state, from which the log is replayed to reach a point.
type Start struct {
	Mark
	file string
}

// StartFor returns the newest state on disk that is not after p.
func (a *Archive) StartFor(p Point, now time.Time) (Start, error) {
	if err := a.checkReached(p, now); err != nil {
		return Start{}, err
	}
	if len(a.past.Starts) == 0 {
		return Start{}, fmt.Errorf("%v %w: the log follows no snapshot", p, ErrNotKept)
	}
	var start Start
	for _, candidate := range slices.Backward(a.past.Starts) {
		at, dated, err := a.past.TimeOf(candidate.Zxid)
		if err != nil {
			return Start{}, explain(err)
		}
		start = Start{Mark{candidate.Zxid, at}, candidate.File}
		if p.includes(start.Zxid, at) && (dated || p.kind != byTime) {
			return start, nil
		}
	}
	return Start{}, fmt.Errorf("%v %w: the oldest is %v", p, ErrNotKept, start.Mark)
}

// Keep saves start and the history after it from being purged before a time. Call it before SendSubtree.
func (a *Archive) Keep(start Start, until time.Time) {
	a.past.KeepUntil(max(start.Zxid-1, 0), until) // the batch at the snapshot is what dates it
}

func (a *Archive) checkReached(p Point, now time.Time) error {
	switch {
	case p.kind == byZxid && p.value > a.end:
		return fmt.Errorf("%v %w: the newest zxid is %s", p, ErrFuture, txn.Hex(a.end))
	case p.kind == byTime && p.value > now.Add(clockSlack).UnixMilli():
		return fmt.Errorf("%v %w: it is %s", p, ErrFuture, FormatTime(now.UnixMilli()))
	}
	return nil
}

// eachTxn passes use the transactions after a zxid, until it returns an error.
func (a *Archive) eachTxn(after int64, use func(*txn.Txn) error) error {
	var t txn.Txn
	for after < a.end {
		a.past.LetGo(after)
		batches, err := a.past.Log.Read(after, readBytes)
		if err != nil {
			return explain(err)
		}
		if len(batches) == 0 {
			return fmt.Errorf("the log ends at zxid %#x, before %#x", after, a.end)
		}
		for _, b := range batches {
			err := eachInBatch(b, &t, func(t *txn.Txn) error {
				switch {
				case t.Zxid > a.end:
					return errEnough
				case t.Zxid <= after:
					return nil
				}
				return use(t)
			})
			if errors.Is(err, errEnough) {
				return nil
			} else if err != nil {
				return err
			}
			after = b.Last()
		}
	}
	return nil
}

func eachInBatch(b txn.Batch, scratch *txn.Txn, use func(*txn.Txn) error) error {
	cursor := b.Txns()
	for cursor.Next(scratch) {
		if err := use(scratch); err != nil {
			return err
		}
	}
	return cursor.Err()
}
