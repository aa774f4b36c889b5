package pipeline

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

func (g *rig) expectLine(pattern string) {
	g.Helper()
	if !regexp.MustCompile(pattern).Match(g.log.Bytes()) {
		g.Errorf("no line like %s in:\n%.3000s", pattern, &g.log)
	}
}

func TestExpiryLineNamesAFollowersClient(t *testing.T) {
	e := newTrio(t, withNotices)
	e.passUntil(func() bool { return e.followers()[0].View().Members.Level > 0 })
	follower := e.followers()[0]
	c := follower.dial(wire.Hello{Protocol: wire.Native})
	e.pass()
	c.send(create("/held", wire.Ephemeral))
	e.passUntil(func() bool { return e.leader.logged("expiring a session") })
	e.leader.expectLine(fmt.Sprintf(`level=INFO msg="expiring a session" session=0x\w+ client=127.0.0.1:1 lastServer=%d `+
		`silence=4\.\d+s timeout=4s ephemerals=1 paths=\[/held\]`, follower.opts.Zab.ID))
}

func TestExpiryLinesAreRationed(t *testing.T) {
	const sessions = expiryLinesPerMinute + 50
	g := newRig(t, func(o *Options) { o.MaxSessions = sessions })
	g.natives(sessions)
	g.pass(70 * time.Second)
	if n := strings.Count(g.log.String(), `msg="expiring a session"`); n != expiryLinesPerMinute {
		t.Errorf("%d lines", n)
	}
	g.expectLine(`line="expiring a session" count=50`)
}

func TestKillEndsOnlyThatSessionAndIsNoExpiry(t *testing.T) {
	g := newRig(t, nil)
	victim, bystander := g.native(), g.native()
	victim.do(create("/lock", wire.Ephemeral))
	kill := func() error {
		result := g.KillSession(victim.welcome.Session)
		g.settle()
		return <-result
	}
	if err := kill(); err != nil {
		t.Fatal(err)
	}
	if sessions := g.Sessions(); len(sessions) != 1 || sessions[0].ID != bystander.welcome.Session || g.IsPublic("/lock") {
		t.Errorf("sessions: %v", sessions)
	}
	if err := kill(); !errors.Is(err, ErrNoSession) || g.metrics.expired.Load() != 0 {
		t.Errorf("a second kill gave %v, with %d expiries", err, g.metrics.expired.Load())
	}
	g.expectLine(`msg="killing a session" session=` + txn.Hex(victim.welcome.Session) + ` .* paths=\[/lock\]`)
}

func TestSlowRequestsAreLoggedOncePerConnection(t *testing.T) {
	g := newRig(t, func(o *Options) { o.SlowRequest = 500 * time.Millisecond })
	c, leaver := g.native(), g.native()
	c.do(create("/quick", wire.Persistent))
	g.blocked[LogWriter] = true
	c.send(create("/slow", wire.Persistent), create("/behind", wire.Persistent))
	leaver.send(create("/abandoned", wire.Persistent))
	g.pass(time.Second)
	leaver.endpoint.Lost()
	g.blocked[LogWriter] = false
	g.settle()
	g.expectLine(`level=INFO msg="slow request" op=create path=/slow took=1s answered=true client=127.0.0.1:1 session=0x\w+ queued=1`)
	g.expectLine(`path=/abandoned took=1s answered=false`)
	if g.logged("/quick") || g.logged("/behind") {
		t.Errorf("logged:\n%s", &g.log)
	}
}
