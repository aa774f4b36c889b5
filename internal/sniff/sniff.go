// Package sniff lets one port serve both TLS and plain text. It looks at a
// connection's first byte and leaves it unread, so the caller goes on with the same socket.
package sniff

import (
	"fmt"
	"io"
	"net"
	"os"

	"golang.org/x/sys/unix"
)

// handshakeRecord opens every TLS connection. No length, magic, word or HTTP method of the plain protocols does.
const handshakeRecord = 0x16

// IsTLS waits for conn's first byte, until its read deadline.
func IsTLS(conn net.Conn) (bool, error) {
	tcp, isTCP := conn.(*net.TCPConn)
	if !isTCP {
		return false, fmt.Errorf("%T is not a TCP connection", conn)
	}
	raw, err := tcp.SyscallConn()
	if err != nil {
		return false, err
	}
	var first [1]byte
	var n int
	var peekErr error
	err = raw.Read(func(fd uintptr) (done bool) {
		for {
			n, _, peekErr = unix.Recvfrom(int(fd), first[:], unix.MSG_PEEK)
			if peekErr != unix.EINTR {
				return peekErr != unix.EAGAIN
			}
		}
	})
	switch {
	case err != nil:
		return false, err
	case peekErr != nil:
		return false, os.NewSyscallError("recvfrom", peekErr)
	case n == 0:
		return false, io.EOF
	}
	return first[0] == handshakeRecord, nil
}
