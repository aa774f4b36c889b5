package history

import (
	"bufio"
	"io"
	"time"
)

const (
	// itemBytes stands for the cost of a node or a transaction beside its bytes.
	itemBytes = 64
	// aliveEvery keeps a receiver from taking a long search for a dead server.
	aliveEvery = 200 * time.Millisecond
)

// sender is the output of a scan, and sets its pace: it rests as long as it has
// worked, so as to leave half of even one processor to requests.
type sender struct {
	*bufio.Writer
	alive []byte // what a receiver skips

	work      int
	workBegan time.Time
	flushed   time.Time
}

func newSender(w io.Writer, alive []byte) *sender {
	return &sender{Writer: bufio.NewWriterSize(w, 64<<10), alive: alive, workBegan: time.Now()}
}

// pace counts an item that was read, and rests or shows a sign of life if that is due.
// It fails once the receiver has gone.
func (s *sender) pace(bytes int) error {
	const maxRest = 20 * time.Millisecond // a longer spell was spent waiting for the disk or the receiver
	s.work += itemBytes + bytes
	if s.work < readBytes {
		return nil
	}
	time.Sleep(min(time.Since(s.workBegan), maxRest))
	s.work = 0
	s.workBegan = time.Now()
	if time.Since(s.flushed) < aliveEvery {
		return nil
	}
	s.flushed = time.Now()
	_, _ = s.Write(s.alive) // Flush reports a failure
	return s.Flush()
}
