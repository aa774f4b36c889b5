package pipeline

import (
	"encoding/binary"
	"strings"
	"testing"

	"github.com/paddock/paddock/internal/binread"
	"github.com/paddock/paddock/wire"
)

// forwardedCreate is a follower's message with one write of a session's first connection.
func forwardedCreate(session int64, seq byte, path string) []byte {
	message := append(binary.LittleEndian.AppendUint64([]byte{writesRecord}, uint64(session)), 1, 0, 0, seq, 0)
	body := wire.AppendRequestBody(nil, &wire.Request{Op: wire.OpCreate, Path: []byte(path)})
	return append(binread.AppendBytes(message, body), 0)
}

func TestWriteForwardedBeforeTheLeaderServesIsKept(t *testing.T) {
	g := newRig(t, nil)
	session := g.native().welcome.Session
	g.stalledDisk = true
	g.restart()
	if g.term != 0 {
		t.Fatal("the leader serves without its disk")
	}
	g.takeForwarded(2, forwardedCreate(session, 1, "/early"))
	g.stalledDisk = false
	g.settle()
	g.native().expect(wire.OK, get("/early"))
}

func TestGapInForwardedWritesClosesTheLink(t *testing.T) {
	g := newRig(t, nil)
	session := g.native().welcome.Session
	g.restart()
	g.takeForwarded(2, forwardedCreate(session, 2, "/second"))
	g.native().expect(wire.ErrNoNode, get("/second"))
	if log := g.log.String(); !strings.Contains(log, "out of turn") {
		t.Errorf("the link stays open:\n%s", log)
	}
}

func TestWriteForwardedTwiceIsPreparedOnce(t *testing.T) {
	g := newRig(t, nil)
	session := g.native().welcome.Session
	g.restart()
	g.takeForwarded(2, forwardedCreate(session, 1, "/first"))
	g.takeForwarded(2, forwardedCreate(session, 1, "/again"))
	g.takeForwarded(2, forwardedCreate(session, 2, "/second"))
	c := g.native()
	c.expect(wire.OK, get("/first"))
	c.expect(wire.ErrNoNode, get("/again"))
	c.expect(wire.OK, get("/second"))
}

func TestWriteFromAnEarlierConnectionIsDropped(t *testing.T) {
	g := newRig(t, nil)
	c := g.native().resume()
	g.takeForwarded(2, forwardedCreate(c.welcome.Session, 1, "/late"))
	g.settle()
	c.expect(wire.ErrNoNode, get("/late"))
}
