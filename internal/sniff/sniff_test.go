package sniff

import (
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"time"
)

func pair(t *testing.T) (client, server net.Conn) {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	client, dialErr := net.Dial("tcp", l.Addr().String())
	server, err = l.Accept()
	if err := errors.Join(dialErr, err); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		client.Close()
		server.Close()
	})
	return client, server
}

func TestFirstByteStaysUnread(t *testing.T) {
	for sent, want := range map[string]bool{"\x16\x03\x01": true, "ruok": false, "\x00\x00\x00\x2d": false} {
		client, server := pair(t)
		go func() {
			_, _ = io.WriteString(client, sent)
			client.Close()
		}()
		isTLS, err := IsTLS(server)
		rest, _ := io.ReadAll(server)
		if err != nil || isTLS != want || string(rest) != sent {
			t.Errorf("%q: got %v, %v, and then read %q", sent, isTLS, err, rest)
		}
	}
}

func TestSilenceAndHangUp(t *testing.T) {
	client, server := pair(t)
	_ = server.SetReadDeadline(time.Now().Add(time.Millisecond))
	if _, err := IsTLS(server); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("after silence: %v", err)
	}
	_ = server.SetReadDeadline(time.Time{})
	client.Close()
	if _, err := IsTLS(server); !errors.Is(err, io.EOF) {
		t.Errorf("after a hang-up: %v", err)
	}
}
