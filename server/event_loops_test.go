package server_test

import (
	"bytes"
	"io"
	"net"
	"testing"
	"time"

	"github.com/paddock/paddock/internal/testkit/servertest"
	"github.com/paddock/paddock/server"
	"github.com/paddock/paddock/wire"
)

// Each costly read ends its connection's turn, and asks the loop for another.
func TestBusyConnectionDoesNotKeepItsLoopFromReadingOthers(tt *testing.T) {
	const ephemerals, costlyReads = 1000, 3000
	t := startTrial(tt, server.Config{EventLoops: 1})
	other := t.connect()
	t.create(other, "/flag", "unheard")
	socket, err := net.Dial("tcp", t.server.Addr())
	t.ok(err)
	defer socket.Close()
	t.ok(socket.SetDeadline(time.Now().Add(servertest.Patience)))

	encoder, id := wire.RequestEncoder{Protocol: wire.ZooKeeper}, int64(0)
	encode := func(b []byte, count int, request wire.Request) []byte {
		for range count {
			id++
			request.ID = id
			b = encoder.Append(b, &request)
		}
		return b
	}
	lastOf := func(frames int) (frame []byte) {
		for range frames {
			var length [4]byte
			t.ok(trialError(io.ReadFull(socket, length[:])))
			frame = make([]byte, int(length[2])<<8|int(length[3]))
			t.ok(trialError(io.ReadFull(socket, frame)))
		}
		return frame
	}
	t.ok(trialError(socket.Write(wire.AppendHello(nil, &wire.Hello{Protocol: wire.ZooKeeper, Timeout: 40_000}))))
	lastOf(1)
	create := wire.Request{Op: wire.OpCreate, Path: []byte("/e"), Mode: wire.EphemeralSequential}
	t.ok(trialError(socket.Write(encode(nil, ephemerals, create))))
	lastOf(ephemerals)

	burst := encode(nil, costlyReads, wire.Request{Op: wire.OpGetEphemerals, Path: []byte("/none")})
	t.ok(trialError(socket.Write(encode(burst, 1, wire.Request{Op: wire.OpGetData, Path: []byte("/flag")}))))
	lastOf(20)
	t.ok(trialError(other.Set(t.ctx, "/flag", []byte("written"), -1)))
	if last := lastOf(costlyReads + 1 - 20); !bytes.Contains(last, []byte("written")) {
		t.Errorf("the other connection waited for the whole burst: %q", last)
	}
}
