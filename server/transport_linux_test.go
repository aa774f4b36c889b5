package server

import (
	"net"
	"net/netip"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/paddock/paddock/pipeline"
)

// unpollable returns a connection that can be read, but that epoll refuses.
func unpollable(t *testing.T) net.Conn {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	check(err)
	defer unix.Close(pair[1])
	socket := os.NewFile(uintptr(pair[0]), "socket")
	defer socket.Close()
	conn, err := net.FileConn(socket)
	check(err)
	zeros, err := os.Open("/dev/zero")
	check(err)
	defer zeros.Close()
	raw, err := conn.(*net.UnixConn).SyscallConn()
	check(err)
	check(raw.Control(func(fd uintptr) { check(unix.Dup3(int(zeros.Fd()), int(fd), unix.O_CLOEXEC)) }))
	return conn
}

func TestConnectionThatEpollRefusesGivesBackItsPlace(t *testing.T) {
	s := startBare(t, Config{MaxConnections: 1})
	client := pipeline.Client{Address: netip.MustParseAddrPort("127.0.0.1:1")}
	s.gate.enter(client.Address.Addr())
	if s.greet(unpollable(t), client); !s.gate.enter(client.Address.Addr()) {
		t.Error("the connection still counts against maxCnxns")
	}
}
