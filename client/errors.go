package client

import (
	"errors"
	"fmt"

	"github.com/paddock/paddock/wire"
)

// Errors that a server gives. Package wire has the rarer ones.
const (
	ErrNoNode                  = wire.ErrNoNode
	ErrNodeExists              = wire.ErrNodeExists
	ErrBadVersion              = wire.ErrBadVersion
	ErrNotEmpty                = wire.ErrNotEmpty
	ErrNoChildrenForEphemerals = wire.ErrNoChildrenForEphemerals
	ErrBadArguments            = wire.ErrBadArguments
	ErrNoAuth                  = wire.ErrNoAuth
	ErrInvalidACL              = wire.ErrInvalidACL
	ErrAuthFailed              = wire.ErrAuthFailed
	ErrSessionExpired          = wire.ErrSessionExpired
	ErrReadOnly                = wire.ErrReadOnly
	ErrNoWatcher               = wire.ErrNoWatcher
	ErrQuotaExceeded           = wire.ErrQuotaExceeded
	ErrTooLarge                = wire.ErrTooLarge
	ErrLimitReached            = wire.ErrLimitReached
	ErrNoSpace                 = wire.ErrNoSpace
	ErrReadOvertaken           = wire.ErrReadOvertaken
	ErrHistoryLost             = wire.ErrHistoryLost
	ErrFenced                  = wire.ErrFenced
)

// Errors that arise in the client.
var (
	// ErrClosed follows the closing of a client, a watcher or a stream.
	ErrClosed = errors.New("closed")
	// ErrConnectionLost fails a request while the session may still live.
	ErrConnectionLost = errors.New("connection lost")
	// ErrOutcomeUnknown accompanies another error when the request may have taken effect.
	ErrOutcomeUnknown = errors.New("outcome unknown")
	// ErrNotSupported refuses what only the native protocol can do.
	ErrNotSupported = errors.New("not supported in ZooKeeper's protocol")
	// ErrSlowConsumer ends a watcher whose buffer is full.
	ErrSlowConsumer = errors.New("watcher fell behind and missed events")
	// ErrWatchFired is why a one-shot watcher has no second event.
	ErrWatchFired = errors.New("one-shot watch has fired")
	// ErrLeaseLost is the cause of a lease that was not renewed in time.
	ErrLeaseLost = errors.New("lease lost: the session may expire")
	// ErrCutOff says that no server has been reached for so long that the session may have expired.
	ErrCutOff = errors.New("cut off from every server")
	// ErrOldServer refuses what a server of Paddock's first release cannot do.
	ErrOldServer = errors.New("the server's version is too old")
	// ErrOtherEnsemble refuses a [Checkpoint]. It is also [ErrHistoryLost], since the remedy is the same.
	ErrOtherEnsemble error = otherEnsemble{}
)

type otherEnsemble struct{}

func (otherEnsemble) Error() string { return "the checkpoint is from another ensemble" }
func (otherEnsemble) Unwrap() error { return ErrHistoryLost }

// Error is a failed operation. Use errors.Is to test for its cause.
type Error struct {
	Op      wire.Op
	Path    string
	Index   int   // the operation that failed a multi, else -1
	Version int32 // with ErrBadVersion in the native protocol, the actual version; else -1
	Err     error
}

// Error names the operation, its path and the cause.
func (e *Error) Error() string {
	text := e.Op.String()
	if e.Index >= 0 {
		text += fmt.Sprintf(" operation %d", e.Index)
	}
	if e.Path != "" {
		text += fmt.Sprintf(" %q", e.Path)
	}
	text += ": " + e.Err.Error()
	if e.Version != -1 {
		text += fmt.Sprintf(" (it is %d)", e.Version)
	}
	return text
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

func opError(op wire.Op, path string, cause error) *Error {
	return &Error{Op: op, Path: path, Index: -1, Version: -1, Err: cause}
}

func outcomeUnknown(cause error) error { return fmt.Errorf("%w: %w", cause, ErrOutcomeUnknown) }

// replyError describes the failure in r of the operation o.
func (c *Client) replyError(o *Op, r *wire.Reply) error {
	e := opError(o.request.Op, o.path, r.Err)
	if i := int(r.Index); i >= 0 && i < len(o.innerPaths) {
		e.Index, e.Path = i, o.innerPaths[i]
	}
	switch {
	case r.Err == ErrBadVersion && c.Protocol() == wire.Native:
		e.Version = r.Version
	case r.Err == wire.ErrResultLost:
		e.Err = outcomeUnknown(r.Err)
	case r.Err == ErrNoNode && e.Op == wire.OpCreate && e.Path == "/":
		e.Err = fmt.Errorf("%w: the chroot %q has no parent", r.Err, c.chroot)
	}
	return e
}
