package peer

import (
	"fmt"
	"net"

	"golang.org/x/sys/unix"
)

const (
	copiedBodyBytes = 2 << 10 // copying less than this is cheaper than a vector entry
	arenaBytes      = 64 << 10
	// Flush leaves more than this to the writer goroutine.
	inlineBytes  = 1 << 20
	inlineChunks = 256
)

// outbox holds bytes to write: runs of copied bytes, and borrowed bodies.
type outbox struct {
	chunks [][]byte
	bytes  int
	arena  []byte // backs the copied runs
	run    int    // where in arena the run that is not yet in chunks begins
}

func (o *outbox) add(kind frameKind, head, body []byte) {
	o.bytes += frameHeaderBytes + len(head) + len(body)
	if len(o.arena) >= arenaBytes {
		o.endRun()
		o.arena, o.run = nil, 0
	}
	o.arena = appendFrameHeader(o.arena, kind, len(head)+len(body))
	o.arena = append(o.arena, head...)
	if len(body) < copiedBodyBytes {
		o.arena = append(o.arena, body...)
		return
	}
	o.endRun()
	o.chunks = append(o.chunks, body)
}

func (o *outbox) endRun() {
	if o.run < len(o.arena) {
		o.chunks = append(o.chunks, o.arena[o.run:])
		o.run = len(o.arena)
	}
}

// skip drops the first n bytes of the chunks.
func (o *outbox) skip(n int) {
	for i, chunk := range o.chunks {
		skipped := min(n, len(chunk))
		o.chunks[i] = chunk[skipped:]
		n -= skipped
	}
}

func (o *outbox) reset() {
	clear(o.chunks)
	*o = outbox{chunks: o.chunks[:0], arena: o.arena[:0]}
	if cap(o.arena) > 2*arenaBytes {
		o.arena = nil
	}
}

// Send queues the message head+body until Flush. head is copied; body is kept
// and must never change. Exceeding the message or queue limit closes the link.
func (l *Link) Send(head, body []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sendLocked(head, body)
}

func (l *Link) sendLocked(head, body []byte) {
	if l.admitLocked(len(head) + len(body)) {
		l.queue.add(wholeFrame, head, body)
	}
}

// admitLocked reports whether the link takes another message. If not, the link has ended.
func (l *Link) admitLocked(size int) bool {
	unsent := l.pacer.bytes + l.queue.bytes + l.sendingBytes
	switch {
	case l.ctx.Err() != nil:
	case size > maxMessageBytes:
		l.cancel(fmt.Errorf("%w: sending %d bytes", errTooLarge, size))
	case unsent+frameHeaderBytes+size > l.transport.limits.queuedBytes:
		l.cancel(errQueueFull)
	default:
		return true
	}
	return false
}

// Flush starts to write what is queued. On plain TCP it hands the kernel what
// fits at once, and wakes the writer goroutine only for the rest.
func (l *Link) Flush() {
	l.mu.Lock()
	start := !l.writing && l.takeQueueLocked()
	l.mu.Unlock()
	if !start {
		return
	}
	if l.writeInline() {
		more := l.nextWrite()
		if !more {
			return
		}
	}
	l.handToWriter()
}

// handToWriter passes l.sending to the writer goroutine. It holds the lock, so
// that if the link ends meanwhile, either it or releaseBodies frees the bytes.
func (l *Link) handToWriter() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ctx.Err() != nil {
		l.sending = outbox{}
		return
	}
	l.wake <- struct{}{} // has room: only the owner of sending gets here
}

func (l *Link) takeQueueLocked() bool {
	l.writing = l.queue.bytes > 0 && l.ctx.Err() == nil
	if l.writing {
		l.queue.endRun()
		l.queue, l.sending = l.sending, l.queue
		l.sendingBytes = l.sending.bytes
	}
	return l.writing
}

// nextWrite ends a write, and reports whether the caller now owns another.
func (l *Link) nextWrite() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sendingBytes = 0
	l.sending.reset()
	return l.takeQueueLocked()
}

// writeInline tries one non-blocking write and reports whether it took all.
// It ignores an error, which the writer goroutine will get again and report.
func (l *Link) writeInline() bool {
	if l.raw == nil || l.sending.bytes > inlineBytes || len(l.sending.chunks) > inlineChunks {
		return false
	}
	written := 0
	_ = l.raw.Write(func(fd uintptr) bool {
		if n, err := unix.Writev(int(fd), l.sending.chunks); err == nil {
			written = n
		}
		return true
	})
	l.sending.skip(written)
	return written == l.sending.bytes
}

func (l *Link) writeLoop() {
	for {
		select {
		case <-l.wake:
		case <-l.ctx.Done():
			l.releaseBodies()
			return
		}
		for more := true; more; more = l.nextWrite() {
			chunks := net.Buffers(l.sending.chunks)
			if _, err := chunks.WriteTo(l.conn); err != nil {
				l.cancel(err)
			}
		}
	}
}

// releaseBodies frees what an ended link holds, since the link itself is
// remembered until the next one.
func (l *Link) releaseBodies() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.queue = outbox{}
	l.pacer = pacer{}
	if len(l.wake) > 0 {
		l.sending = outbox{}
	}
}
