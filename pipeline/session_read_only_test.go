package pipeline

import (
	"testing"
	"time"

	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/wire"
)

var asksForReadOnly = wire.Hello{Protocol: wire.Native, ReadOnly: true}

// turnReadOnly cuts a server off until it serves read-only clients.
func (e *trio) turnReadOnly(g *rig) *rig {
	e.cutOff = g
	e.passUntil(func() bool { return g.View().Mode == "read-only" })
	return g
}

func TestReadOnlyServerResumesOnlyAHarmlessSession(t *testing.T) {
	e := newTrio(t)
	g := e.followers()[0]
	owner := e.idleCaller(g)
	owner.send(create("/lock", wire.Ephemeral))
	plain, closing := e.idleCaller(g), e.idleCaller(g)
	e.turnReadOnly(g)
	g.state.Session(closing.welcome.Session).Closing = true
	for name, c := range map[string]struct {
		protocol wire.Protocol
		session  int64
		password [wire.PasswordBytes]byte
	}{
		"harmless":            {wire.ZooKeeper, plain.welcome.Session, plain.welcome.Password},
		"native":              {wire.Native, plain.welcome.Session, plain.welcome.Password},
		"unknown":             {wire.ZooKeeper, 5, plain.welcome.Password},
		"another client's":    {wire.ZooKeeper, plain.welcome.Session, owner.welcome.Password},
		"closing":             {wire.ZooKeeper, closing.welcome.Session, closing.welcome.Password},
		"the owner of a lock": {wire.ZooKeeper, owner.welcome.Session, owner.welcome.Password},
	} {
		hello := wire.Hello{Protocol: c.protocol, ReadOnly: true, HasReadOnly: true, Session: c.session, Password: c.password[:]}
		if refused := g.dial(hello).wasRefused(); refused == (name == "harmless") {
			t.Errorf("refused is %v for a session that is %s", refused, name)
		}
	}
}

func TestReadOnlyConnectionOnlyReadsAndOnlyInThatMode(t *testing.T) {
	e := newTrio(t)
	g := e.followers()[0]
	patient := g.connect(wire.Hello{Protocol: wire.Native, Timeout: 40_000})
	e.deliver()
	e.turnReadOnly(g)
	if !patient.ended() {
		t.Error("a client that has not asked for that mode stays")
	}

	silent := g.connect(asksForReadOnly)
	silent.expect(wire.ErrReadOnly, create("/a", wire.Persistent))
	silent.expect(wire.ErrReadOnly, on(wire.OpSync, "/"))
	e.passFor(g.opts.MinSessionTimeout + time.Second)
	if !silent.ended() {
		t.Error("a silent client stays, though no leader will expire it")
	}

	reader := g.connect(asksForReadOnly)
	e.awaitFollowing(g)
	if !reader.ended() {
		t.Error("a client stays read-only beside a quorum")
	}
}

func (e *trio) awaitFollowing(g *rig) {
	e.cutOff = nil
	e.passUntil(func() bool { return g.View().Mode == "follower" })
}

func TestNoReadOfAStateThatTheLaneHasNotHeardOf(t *testing.T) {
	e := newTrio(t)
	g := e.turnReadOnly(e.followers()[0])
	reader := g.connect(asksForReadOnly)
	g.core.useState(state.New())
	reader.send(get("/"))
	if reader.hasOutput() {
		t.Error("the empty stand-in is served")
	}
}

func TestUntrustedOrHaltedServerIsNotReadOnly(t *testing.T) {
	empty := newRig(t, func(o *Options) {
		o.Zab.Listed = member.Set{Members: []member.Member{{ID: 1, Host: "a"}, {ID: 2, Host: "b"}}}
		o.Store.Listed = o.Zab.Listed
		o.ReadOnlyAfter = time.Second
	})
	e := newTrio(t)
	halted := e.followers()[0]
	e.diverge(halted)
	e.passUntil(halted.core.node.Halted)
	for name, g := range map[string]*rig{"untrusted": empty, "halted": halted} {
		g.pass(3 * time.Second)
		if g.connect(asksForReadOnly).welcome.Session != 0 {
			t.Errorf("a server that is %s serves its data", name)
		}
	}
}

func TestReadOnlyModeBeginsOnlyIfAndWhenItIsSetTo(t *testing.T) {
	for _, after := range []time.Duration{0, time.Hour} {
		e := newTrio(t)
		g := e.followers()[0]
		g.opts.ReadOnlyAfter = after
		g.pass(3 * time.Second)
		if mode := g.View().Mode; mode != "" {
			t.Errorf("set to %v, its mode is %q", after, mode)
		}
	}
}

func TestReadOnlyServerThatHaltsStopsServing(t *testing.T) {
	e := newTrio(t)
	g := e.followers()[0]
	e.diverge(g)
	e.passUntil(g.core.node.Halted)
	g.core.serving.ReadOnly = true // as if it had halted while it came back from that mode
	g.pass(g.Beat())
	if g.connect(asksForReadOnly).welcome.Session != 0 {
		t.Error("it serves a history that is contradicted")
	}
}

func TestReadOnlyClientThatPingsStays(t *testing.T) {
	e := newTrio(t)
	g := e.turnReadOnly(e.followers()[0])
	c := g.connect(asksForReadOnly)
	for range 6 {
		c.send(ping)
		g.pass(g.opts.MinSessionTimeout / 4)
	}
	if c.ended() {
		t.Error("it is closed")
	}
}
