package pipeline

import (
	"testing"
	"time"

	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/wire"
)

func TestShorterTimeoutNeverBringsTheDeadlineForward(t *testing.T) {
	g := newRig(t, nil)
	first := g.connect(wire.Hello{Protocol: wire.Native, Timeout: 30_000})
	session := first.welcome.Session
	password := first.welcome.Password[:]
	c := g.connect(wire.Hello{Protocol: wire.Native, Timeout: 4000, Session: session, Password: password})
	c.expect(wire.OK, create("/mine", wire.Ephemeral)) // a renewal under the short timeout
	g.pass(29 * time.Second)
	if c.welcome.Timeout != 4000 || g.state.Session(session) == nil {
		t.Fatalf("with a new timeout of %d ms, the session ended before its first deadline", c.welcome.Timeout)
	}
	g.pass(2 * time.Second)
	if g.state.Session(session) != nil {
		t.Error("the session outlives both deadlines")
	}
}

func TestResentReconfigDoesNotMeetItsFirstAttempt(t *testing.T) {
	listed := member.Set{Members: []member.Member{{ID: 1, Host: "a", QuorumPort: 2888, ElectionPort: 3888}}}
	g := newRig(t, func(o *Options) {
		o.Store.Listed = listed
		o.Zab.Listed = listed
		o.Reconfig = true
		o.MinVoters = 1
		o.ACL.Skip = true
	})
	c := g.native()
	request := wire.Request{Op: wire.OpReconfig, Members: &wire.MembershipChange{
		Joining: []byte("server.2=b:2888:3888:observer;2181"), FromVersion: g.core.node.Members().Version,
	}}
	c.send(request)
	c = c.resume() // prep takes this in the same step, before the reconfig has begun
	c.expect(wire.OK, request)
	if members := g.core.node.Members().Members; len(members) != 2 {
		t.Errorf("the members are %v", members)
	}
}

func TestSlowDownloadIsKeptOnlyWhileItProgresses(t *testing.T) {
	g := newRig(t, func(o *Options) { o.BufferBytes = 4 << 20 })
	c := g.native()
	c.expect(wire.OK, set("/", make([]byte, 900_000)))
	c.stopReading()
	c.send(wire.Request{Op: wire.OpMultiRead, Ops: times(4, get("/"))})
	for range 6 {
		g.pass(stallTimeout / 2)
		c.socket.room += g.opts.LaneBounds.FloorBytes // too little for the kernel to report
		if c.ended() {
			t.Fatal("a client that is reading was closed")
		}
	}
	g.pass(2*stallTimeout + 2*g.Beat())
	if !c.ended() {
		t.Error("a client that has stopped reading keeps its buffer")
	}
}
