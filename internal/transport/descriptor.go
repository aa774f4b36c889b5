package transport

import (
	"fmt"
	"io"
	"net"
	"os"

	"golang.org/x/sys/unix"
)

// descriptor is a non-blocking TCP socket. It remembers what the poller last
// said, and makes no system call that is known to be useless.
type descriptor struct {
	fd      int
	drained bool // a read would find nothing
	full    bool // a write would find no room
	hungUp  bool // the input's end has been announced, and will not be again
}

// detach takes a socket away from Go's poller. It always closes conn.
func detach(conn net.Conn) (descriptor, error) {
	defer conn.Close()
	tcp, ok := conn.(*net.TCPConn)
	if !ok {
		return descriptor{}, fmt.Errorf("%T is not a TCP connection", conn)
	}
	raw, err := tcp.SyscallConn()
	if err != nil {
		return descriptor{}, err
	}
	var d descriptor
	var dupErr error
	err = raw.Control(func(fd uintptr) { d.fd, dupErr = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0) })
	if err != nil {
		return descriptor{}, err
	}
	return d, os.NewSyscallError("dup", dupErr)
}

func (d *descriptor) read(p []byte) (int, error) {
	if d.drained {
		return 0, nil
	}
	n, err := unix.Read(d.fd, p)
	switch {
	case err == unix.EINTR:
		return d.read(p)
	case err == unix.EAGAIN:
		d.drained = true
		return 0, nil
	case err != nil:
		return 0, os.NewSyscallError("read", err)
	case n == 0:
		return 0, io.EOF
	}
	d.drained = n < len(p) && !d.hungUp
	return n, nil
}

func (d *descriptor) write(p []byte) (int, error) {
	if d.full || len(p) == 0 {
		return 0, nil
	}
	n, err := unix.Write(d.fd, p)
	switch {
	case err == unix.EINTR:
		return d.write(p)
	case err == unix.EAGAIN:
		n = 0
	case err != nil:
		return 0, os.NewSyscallError("write", err)
	}
	d.full = n < len(p)
	return n, nil
}

// failed reports whether the socket has an error that no read or write has returned.
func (d *descriptor) failed() bool {
	code, err := unix.GetsockoptInt(d.fd, unix.SOL_SOCKET, unix.SO_ERROR)
	return err != nil || code != 0
}

func (d *descriptor) closeWrite() {
	_ = unix.Shutdown(d.fd, unix.SHUT_WR) // fails only after a reset, which the poller reports
}

// close also takes the socket out of the poller.
func (d *descriptor) close() { unix.Close(d.fd) }
