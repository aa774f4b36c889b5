package peer

import (
	"context"
	"syscall"
	"testing"
)

// fullSocket takes no bytes, and lets a test act in the middle of a write.
type fullSocket struct {
	syscall.RawConn
	during func()
}

func (s fullSocket) Write(func(uintptr) bool) error {
	s.during()
	return nil
}

func TestLinkThatEndsDuringAFlushKeepsNothing(t *testing.T) {
	l := &Link{transport: &Transport{limits: limits{queuedBytes: inlineBytes}}, wake: make(chan struct{}, 1)}
	l.ctx, l.cancel = context.WithCancelCause(t.Context())
	l.raw = fullSocket{during: func() {
		l.Close()
		l.writeLoop()
	}}
	l.Send(nil, make([]byte, copiedBodyBytes))
	l.Flush()
	if held := l.sending.bytes + l.queue.bytes; held != 0 {
		t.Errorf("the ended link holds %d bytes", held)
	}
}
