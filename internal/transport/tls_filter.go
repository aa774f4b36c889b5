package transport

import (
	"crypto/tls"
	"errors"
	"os"
	"sync"
)

const (
	// fillBytes is the most ciphertext that one system call reads.
	fillBytes = 32 << 10
	// sealBytes is the most plain text that is encrypted ahead of the socket.
	sealBytes = 32 << 10
	// maxUnsentBytes leaves room beside that for TLS's own messages, such as answers to key updates.
	maxUnsentBytes = 2 * sealBytes
)

var errUnsentRecords = errors.New("the client does not read the TLS messages that it asks for")

// tlsFilter runs an established tls.Conn over a descriptor, without blocking.
// A tls.Conn survives a read that times out but not such a write, so its input
// reports a timeout when empty, and its output goes to a buffer.
type tlsFilter struct {
	conn       *tls.Conn
	descriptor *descriptor

	in        pooledBuffer
	allowance int // ciphertext that the current read may still take from the socket

	out      pooledBuffer
	sealed   int   // plain bytes that were encrypted, and not yet reported as written
	closing  bool  // shut the output once out is sent
	writeErr error // ends the output
}

func newTLSFilter(conn *tls.Conn, d *descriptor, buffers *sync.Pool) *tlsFilter {
	return &tlsFilter{conn: conn, descriptor: d, in: pooledBuffer{pool: buffers}, out: pooledBuffer{pool: buffers}}
}

func (f *tlsFilter) read(p []byte) (n int, err error) {
	// Records may hold padding or no data at all, and must not keep the loop from other clients.
	f.allowance = 2 * len(p)
	for n < len(p) && err == nil {
		var more int
		more, err = f.conn.Read(p[n:])
		n += more
	}
	f.in.releaseIfEmpty()
	f.flush() // reading may have produced an alert or a key update
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = f.writeErr
	}
	return n, err
}

// write counts plain bytes only once their ciphertext is in the socket, so Close loses none of them.
func (f *tlsFilter) write(p []byte) (n int, err error) {
	for f.flush() {
		sent := min(f.sealed, len(p)-n)
		f.sealed -= sent
		n += sent
		if n == len(p) {
			return n, nil
		}
		f.sealed, err = f.conn.Write(p[n:min(n+sealBytes, len(p))])
		if err != nil {
			return n, err
		}
	}
	return n, f.writeErr
}

func (f *tlsFilter) closeWrite() {
	_ = f.conn.CloseWrite() // the client sees the end of the stream even if close_notify fails
	f.closing = true
	f.flush()
}

// flush sends what the socket has room for, and reports whether that was everything.
func (f *tlsFilter) flush() bool {
	if f.writeErr == nil && !f.out.empty() {
		out := f.out.borrow()
		var n int
		n, f.writeErr = f.descriptor.write(out.Bytes())
		out.Next(n)
		f.out.releaseIfEmpty()
	}
	if f.writeErr != nil || !f.out.empty() {
		return false
	}
	if f.closing {
		f.closing = false
		f.descriptor.closeWrite()
	}
	return true
}

// Read gives ciphertext to the tls.Conn, which asks for little more than a record at a time.
func (f *tlsFilter) Read(p []byte) (int, error) {
	if f.in.empty() && f.allowance > 0 && !f.descriptor.drained {
		in := f.in.borrow()
		in.Grow(fillBytes)
		room := in.AvailableBuffer()[:fillBytes]
		n, err := f.descriptor.read(room)
		if err != nil {
			return 0, err
		}
		in.Write(room[:n])
		f.allowance -= n
	}
	if f.in.empty() {
		return 0, os.ErrDeadlineExceeded
	}
	return f.in.borrow().Read(p)
}

// Write takes ciphertext from the tls.Conn.
func (f *tlsFilter) Write(p []byte) (int, error) {
	out := f.out.borrow()
	if out.Len()+len(p) > maxUnsentBytes {
		f.writeErr = errUnsentRecords
		return 0, f.writeErr
	}
	return out.Write(p)
}
