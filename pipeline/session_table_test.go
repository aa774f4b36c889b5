package pipeline

import (
	"testing"

	"github.com/paddock/paddock/wire"
)

func TestSessionIsAdoptedOnceAndOnlyIfItExists(t *testing.T) {
	g := newRig(t, nil)
	id := g.native().welcome.Session
	table := newSessionTable(g.state.State, g.core.prep.sessions.clock, 0, nil)
	table.get(g.clock, id).seq = 7
	if seq := table.get(g.clock, id).seq; seq != 7 {
		t.Errorf("its writes after number %d would be prepared again", seq)
	}
	if table.get(g.clock, id+1) != nil {
		t.Error("an unknown session is adopted")
	}
}

func TestSessionThatWasClosingIsAdoptedAsClosing(t *testing.T) {
	g := newRig(t, nil)
	id := g.native().welcome.Session
	g.state.Session(id).Closing = true
	resumed := 0
	table := newSessionTable(g.state.State, g.core.prep.sessions.clock, 0, func(*liveSession) { resumed++ })
	if s := table.get(g.clock, id); !s.closing || len(table.deadlines) > 0 || resumed != 1 {
		t.Errorf("it is %+v, and its close is resumed %d times", s, resumed)
	}
}

func TestWriteOfASessionThatHasEndedIsDropped(t *testing.T) {
	g := newRig(t, nil)
	c := g.native()
	c.do(closeSession)
	g.forward(2, forwardedCreate(c.welcome.Session, 2, "/a"))
	g.native().expect(wire.ErrNoNode, get("/a"))
}

func TestSessionMovesThoughThereIsNoRoomForANewOne(t *testing.T) {
	c := newRig(t, func(o *Options) { o.MaxSessions = 1 }).native()
	if c.resume().wasRefused() {
		t.Error("a full server would let it expire")
	}
}
