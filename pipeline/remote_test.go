package pipeline

import (
	"slices"
	"testing"

	"github.com/paddock/paddock/internal/ensemble/forward"
	"github.com/paddock/paddock/wire"
)

// forwardedWrites is a follower's message with writes of a session's first connection, from seq on.
func forwardedWrites(session int64, seq uint64, requests ...wire.Request) []byte {
	sender := forward.Sender{Session: session, Generation: 1}
	message := sender.Append(nil)
	for _, request := range requests {
		message = forward.AppendWrite(message, seq, int64(seq), wire.AppendRequestBody(nil, &request))
		seq++
	}
	return forward.AppendEnd(message)
}

func forwardedCreate(session int64, seq uint64, path string) []byte {
	return forwardedWrites(session, seq, create(path, wire.Persistent))
}

func TestWriteForwardedBeforeTheLeaderServesIsKept(t *testing.T) {
	g := newRig(t, nil)
	session := g.native().welcome.Session
	g.blocked[LogWriter] = true
	g.restart()
	if g.core.serving.Tenure != 0 {
		t.Fatal("the leader serves without its disk")
	}
	g.forward(2, forwardedCreate(session, 1, "/early"))
	g.blocked[LogWriter] = false
	g.settle()
	g.native().expect(wire.OK, get("/early"))
}

func TestGapInForwardedWritesClosesTheLink(t *testing.T) {
	g := newRig(t, nil)
	session := g.native().welcome.Session
	g.restart()
	g.forward(2, forwardedCreate(session, 2, "/second"))
	g.native().expect(wire.ErrNoNode, get("/second"))
	if !slices.Equal(g.network.dropped, []uint64{2}) || !g.logged("out of turn") {
		t.Errorf("the link stays open:\n%s", &g.log)
	}
}

func TestWriteForwardedTwiceIsPreparedOnce(t *testing.T) {
	g := newRig(t, nil)
	session := g.native().welcome.Session
	g.restart()
	g.forward(2, forwardedCreate(session, 1, "/first"))
	g.forward(2, forwardedCreate(session, 1, "/again"))
	g.forward(2, forwardedCreate(session, 2, "/second"))
	c := g.native()
	c.expect(wire.OK, get("/first"))
	c.expect(wire.ErrNoNode, get("/again"))
	c.expect(wire.OK, get("/second"))
}

func TestWriteFromAnEarlierConnectionIsDropped(t *testing.T) {
	g := newRig(t, nil)
	c := g.native().resume()
	g.forward(2, forwardedCreate(c.welcome.Session, 1, "/late"))
	g.settle()
	c.expect(wire.ErrNoNode, get("/late"))
}
