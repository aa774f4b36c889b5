package server

import (
	"context"
	"crypto/tls"
	"io"
	"net/netip"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/valyala/bytebufferpool"
	"golang.org/x/sys/unix"

	"github.com/paddock/paddock/pipeline"
)

const (
	blockingReadBytes  = 32 << 10
	blockingWriteBytes = 128 << 10
)

// socket is a TLS connection, or the descriptor of a parked one.
type socket interface {
	io.ReadWriteCloser
	SetDeadline(time.Time) error
	CloseWrite() error
}

// socketFile is a socket that Go's poller has taken over with no further descriptor.
type socketFile struct{ *os.File }

func (f socketFile) CloseWrite() error {
	raw, err := f.SyscallConn()
	if err != nil {
		return err
	}
	return raw.Control(func(fd uintptr) { _ = unix.Shutdown(int(fd), unix.SHUT_WR) })
}

// secureSocket closes without TLS's farewell, which would wait five seconds for a
// client that is not reading. An orderly end has sent it with CloseWrite.
type secureSocket struct{ *tls.Conn }

func (s secureSocket) Close() error { return s.NetConn().Close() }

// blockingConn serves a connection with a reader and a writer goroutine.
type blockingConn struct {
	s       *Server
	socket  socket
	address netip.Addr
	conn    atomic.Pointer[pipeline.Conn]

	woken, mayRead signal
}

func newBlockingConn(s *Server, socket socket, address netip.Addr) *blockingConn {
	return &blockingConn{s: s, socket: socket, address: address, woken: newSignal(), mayRead: newSignal()}
}

func (b *blockingConn) attach(conn *pipeline.Conn) { b.conn.Store(conn) }

func (b *blockingConn) wake() {
	if conn := b.conn.Load(); conn != nil && conn.Aborted() {
		b.interrupt()
	}
	b.woken.raise()
}

func (b *blockingConn) interrupt() { _ = b.socket.SetDeadline(time.Unix(0, 1)) }

// serve returns when the connection has ended. first was read, and out is sent up to sent.
func (b *blockingConn) serve(first []byte, out *bytebufferpool.ByteBuffer, sent int) {
	conn := b.conn.Load()
	ctx, end := context.WithCancel(b.s.life)
	context.AfterFunc(ctx, b.interrupt)
	reading := make(chan struct{})
	go func() {
		defer close(reading)
		defer end()
		b.read(ctx, conn, first)
	}()
	b.write(ctx, conn, out, sent)
	end()
	<-reading
	conn.Close()
	b.socket.Close()
	b.s.gate.leave(b.address)
}

func (b *blockingConn) read(ctx context.Context, conn *pipeline.Conn, data []byte) {
	var buffer []byte
	for {
		wantsMore := conn.Receive(data)
		b.woken.raise()
		for !wantsMore {
			select {
			case <-b.mayRead:
				wantsMore = conn.Receive(nil)
				b.woken.raise()
			case <-ctx.Done():
				return
			}
		}
		if buffer == nil {
			buffer = make([]byte, blockingReadBytes)
		}
		n, err := b.socket.Read(buffer)
		if data = buffer[:n]; n == 0 && err != nil {
			return
		}
	}
}

func (b *blockingConn) write(ctx context.Context, conn *pipeline.Conn, out *bytebufferpool.ByteBuffer, sent int) {
	for last, shut := false, false; ; sent = 0 {
		if out != nil {
			err := b.writeAll(conn, out.B[sent:])
			if conn.Sent(out); err != nil {
				return
			}
			b.woken.raise()
		}
		if last && conn.Aborted() {
			return
		}
		if last && !shut {
			if shut = true; b.socket.CloseWrite() != nil {
				return
			}
		}
		select {
		case <-b.woken:
		case <-ctx.Done():
			return
		}
		if conn.Receive(nil) {
			b.mayRead.raise()
		}
		out, last = conn.Output()
	}
}

// writeAll reports progress as it goes, so that a slow download is not taken for a dead client.
func (b *blockingConn) writeAll(conn *pipeline.Conn, data []byte) error {
	for piece := range slices.Chunk(data, blockingWriteBytes) {
		if _, err := b.socket.Write(piece); err != nil {
			return err
		}
		conn.Sending()
	}
	return nil
}
