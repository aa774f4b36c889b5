package transport

import (
	"os"
	"sync/atomic"
	"syscall"

	"github.com/panjf2000/gnet/v2/pkg/netpoll"
	"golang.org/x/sys/unix"
)

// The states of a waker.
const (
	resting int32 = iota // the pipe is empty
	woken                // a turn is due
	turning              // a turn has begun since the last wake
)

// waker gives a loop turns. Its level-triggered pipe holds a byte for as long as
// turns are wanted, so a busy loop is woken without a system call. gnet's task
// queue would not do: it polls no socket until the queue is empty.
type waker struct {
	state    atomic.Int32
	readEnd  int
	writeEnd *os.File // a File, so that a wake after close cannot reach a reused descriptor
}

func newWaker(poller *netpoll.Poller) (*waker, error) {
	var ends [2]int
	syscall.ForkLock.RLock() // macOS cannot set close-on-exec as it makes a pipe
	defer syscall.ForkLock.RUnlock()
	if err := unix.Pipe(ends[:]); err != nil {
		return nil, os.NewSyscallError("pipe", err)
	}
	unix.CloseOnExec(ends[0])
	unix.CloseOnExec(ends[1])
	w := &waker{readEnd: ends[0], writeEnd: os.NewFile(uintptr(ends[1]), "waker")}
	const edgeTriggered = false
	if err := poller.AddRead(&netpoll.PollAttachment{FD: w.readEnd}, edgeTriggered); err != nil {
		w.close()
		return nil, err
	}
	return w, nil
}

func (w *waker) wake() {
	if w.state.Swap(woken) == resting {
		_, _ = w.writeEnd.Write([]byte{0}) // fails only after close
	}
}

func (w *waker) beginTurn() { w.state.Swap(turning) }

// rest ends the turns, unless there was a wake during this one.
func (w *waker) rest() {
	if w.state.CompareAndSwap(turning, resting) {
		var b [1]byte
		_, _ = unix.Read(w.readEnd, b[:]) // cannot wait: this turn began because the byte was there
	}
}

func (w *waker) close() {
	w.writeEnd.Close()
	unix.Close(w.readEnd)
}
