package server

import (
	"io"
	"net"
	"net/netip"
	"os"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/paddock/paddock/internal/session"
)

func socketPair(t *testing.T) (near, far *os.File) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	need(t, err)
	near = os.NewFile(uintptr(pair[0]), "near")
	far = os.NewFile(uintptr(pair[1]), "far")
	t.Cleanup(func() {
		near.Close()
		far.Close()
	})
	return near, far
}

// disguised returns a TCP connection whose descriptor is a copy of the file's.
func disguised(t *testing.T, file *os.File) net.Conn {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	need(t, err)
	defer listener.Close()
	conn, err := net.Dial("tcp", listener.Addr().String())
	need(t, err)
	raw, err := conn.(*net.TCPConn).SyscallConn()
	need(t, err)
	need(t, raw.Control(func(fd uintptr) { err = unix.Dup3(int(file.Fd()), int(fd), unix.O_CLOEXEC) }))
	need(t, err)
	return conn
}

func TestConnectionThatEpollRefusesGivesBackItsPlace(t *testing.T) {
	zeros, err := os.Open("/dev/zero") // can be read, but not polled
	need(t, err)
	defer zeros.Close()
	s := startBare(t, Config{MaxConnections: 1})
	client := session.Client{Address: netip.MustParseAddrPort("127.0.0.1:1")}
	s.gate.enter(client.Address.Addr())
	s.greet(disguised(t, zeros), client)
	waitUntil(t, "the connection no longer counts against maxCnxns", func() bool {
		return s.gate.enter(client.Address.Addr())
	})
}

// On some systems a socket that was reset refuses TCP options, as a Unix socket always does.
func TestSocketThatRefusesTCPOptionsLeavesNoDescriptor(t *testing.T) {
	near, far := socketPair(t)
	conn := disguised(t, near)
	near.Close()
	_, err := far.Write([]byte{0, 0, 0, 44}) // a frame that never ends
	need(t, err)
	s := startBare(t, Config{})
	client := session.Client{Address: netip.MustParseAddrPort("127.0.0.1:1")}
	s.gate.enter(client.Address.Addr())
	s.greet(conn, client)
	need(t, s.Close())
	need(t, far.SetReadDeadline(time.Now().Add(10*time.Second)))
	if _, err := io.ReadAll(far); err != nil {
		t.Errorf("the socket is open after the server closed: %v", err)
	}
}
