package shell

import (
	"errors"
	"fmt"
	"slices"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/wire"
)

// Exit codes. docs/cli.md promises them to scripts.
const (
	ExitFailure     = 1
	ExitUsage       = 2
	ExitUnreachable = 3
	ExitNoNode      = 4
	ExitConflict    = 5
	ExitDenied      = 6
	ExitDegraded    = 7
	ExitDown        = 8

	ExitLockBusy  = 124
	ExitLockLost  = 125
	ExitCannotRun = 126
	ExitNoCommand = 127
	exitSignalled = 128 // plus the signal's number

	ExitInterrupted = 130
)

// ExitError is a failure with its exit code. A nil Err means that the command has already printed why.
type ExitError struct {
	Code int
	Err  error
}

func (e *ExitError) Error() string {
	if e.Err == nil {
		return ""
	}
	return e.Err.Error()
}

func (e *ExitError) Unwrap() error { return e.Err }

// ExitCode returns Code.
func (e *ExitError) ExitCode() int { return e.Code }

// Usagef describes a mistake on the command line.
func Usagef(format string, args ...any) error {
	return &ExitError{ExitUsage, fmt.Errorf(format, args...)}
}

// ExitCode is the code with which a process that met err should exit.
func ExitCode(err error) int {
	is := func(kinds ...error) bool {
		return slices.ContainsFunc(kinds, func(kind error) bool { return errors.Is(err, kind) })
	}
	var coded interface{ ExitCode() int }
	switch {
	case err == nil:
		return 0
	case errors.As(err, &coded):
		return coded.ExitCode()
	case is(client.ErrNoNode):
		return ExitNoNode
	case is(client.ErrNodeExists, client.ErrBadVersion, client.ErrNotEmpty):
		return ExitConflict
	case is(client.ErrNoAuth, client.ErrAuthFailed, wire.ErrAuthRequired):
		return ExitDenied
	case is(client.ErrConnectionLost, client.ErrSessionExpired):
		return ExitUnreachable
	}
	return ExitFailure
}
