package client

import (
	"net"
	"testing"
)

// endless fills at most step bytes of each read.
type endless struct {
	net.Conn
	step int
}

func (e *endless) Read(b []byte) (int, error) { return min(len(b), e.step), nil }

func TestALargeReadBufferStaysOnlyWhileRepliesAreLarge(t *testing.T) {
	socket := new(endless)
	conn := connection{socket: socket}
	receive := func(size int) *byte {
		socket.step = min(size, 64<<10)
		for need := 4; need == 4 || conn.end-conn.start < size; need = size {
			if err := conn.fill(need); err != nil {
				t.Fatal(err)
			}
		}
		conn.start = conn.end
		return &conn.in[0]
	}
	if first := receive(3 * keptBufferBytes); receive(3*keptBufferBytes) != first {
		t.Error("the second large reply got a new buffer")
	}
	receive(20)
	receive(20)
	if len(conn.in) > keptBufferBytes {
		t.Errorf("small replies keep a buffer of %d bytes", len(conn.in))
	}
}
