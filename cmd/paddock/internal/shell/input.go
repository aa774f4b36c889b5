package shell

import (
	"context"
	"fmt"
	"io"
)

// maxDataBytes is the largest request that any server can be set to accept.
const maxDataBytes = 31 << 20

// data returns the DATA argument, if there is one and it is not "-", and
// otherwise standard input. It is nil if nothing was offered.
func (s *Session) data(ctx context.Context, argument []string) ([]byte, error) {
	switch {
	case len(argument) > 0 && argument[0] != "-":
		return []byte(argument[0]), nil
	case len(argument) > 0 && s.inShell():
		return nil, Usagef("standard input carries the shell's commands, so it cannot carry data")
	case len(argument) == 0 && (s.inShell() || IsTerminal(s.In)):
		return nil, nil
	}
	data, err := Interruptibly(ctx, func() ([]byte, error) { return io.ReadAll(io.LimitReader(s.In, maxDataBytes+1)) })
	if len(data) > maxDataBytes {
		return nil, fmt.Errorf("standard input is over %d MiB, which no server accepts", maxDataBytes>>20)
	}
	return data, err
}

// Interruptibly abandons work that may block, such as a read of standard input, when ctx ends.
func Interruptibly[T any](ctx context.Context, work func() (T, error)) (T, error) {
	var value, none T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = work()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
}
