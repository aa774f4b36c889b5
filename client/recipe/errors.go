package recipe

import (
	"context"
	"errors"
	"fmt"

	"github.com/paddock/paddock/client"
)

var (
	// ErrLocked is why [Mutex.TryLock] did not get the lock.
	ErrLocked = errors.New("lock is taken")
	// ErrNodeDeleted says that someone else deleted the node of a holder or a waiter.
	ErrNodeDeleted = errors.New("node was deleted")
	// ErrReleased is the cause of the context of a [Hold] that was released.
	ErrReleased = errors.New("released")
	// ErrStale says that a [Cache] may lack changes.
	ErrStale = errors.New("cache may be stale")
)

// failedAt says which recipe an error, if any, came from. Where the end of ctx
// kept a request from being repeated, that is a cause too.
func failedAt(ctx context.Context, what, path string, err error) error {
	if err == nil {
		return nil
	}
	if ended := ctx.Err(); ended != nil && unanswered(err) && !errors.Is(err, ended) {
		err = fmt.Errorf("%w: %w", ended, err)
	}
	return fmt.Errorf("%s %q: %w", what, path, err)
}

func unanswered(err error) bool {
	return errors.Is(err, client.ErrConnectionLost) || errors.Is(err, client.ErrOutcomeUnknown) ||
		errors.Is(err, client.ErrReadOvertaken)
}

func ignore(err, harmless error) error {
	if errors.Is(err, harmless) {
		return nil
	}
	return err
}

// asDeleted names the cause when a ticket's own node is missing.
func asDeleted(err error) error {
	if errors.Is(err, client.ErrNoNode) {
		return ErrNodeDeleted
	}
	return err
}

// notApplied drops ErrOutcomeUnknown from the failure of a preparatory write, so
// that the caller does not think that its own write may have applied.
func notApplied(ctx context.Context, err error) error {
	if errors.Is(err, client.ErrOutcomeUnknown) && ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

// lacksNodeAt reports whether a multi failed because the node of that operation, or its parent, is missing.
func lacksNodeAt(err error, index int) bool {
	failure, ok := errors.AsType[*client.Error](err)
	return ok && failure.Index == index && errors.Is(err, client.ErrNoNode)
}
