//go:build unix

package client

import (
	"net"
	"syscall"
)

// directWriter writes without ever waiting. The reader may not wait: a server
// whose replies go unread stops reading requests.
type directWriter struct {
	socket  syscall.RawConn
	attempt func(fd uintptr) bool
	data    []byte
	written int
}

func (w *directWriter) open(socket net.Conn) {
	if wrapper, ok := socket.(interface{ WritesTo() *net.TCPConn }); ok {
		socket = wrapper.WritesTo()
	}
	if plain, ok := socket.(*net.TCPConn); ok {
		w.socket, _ = plain.SyscallConn()
		w.attempt = func(fd uintptr) bool {
			w.written, _ = syscall.Write(int(fd), w.data)
			return true
		}
	}
}

// write returns how much the socket took. It ignores an error: the writer retries the rest, and reports it.
func (w *directWriter) write(data []byte) int {
	w.data = data
	if w.socket == nil || w.socket.Write(w.attempt) != nil {
		return 0
	}
	return max(w.written, 0)
}
