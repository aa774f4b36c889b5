package pipeline

import (
	"testing"
	"time"

	"github.com/paddock/paddock/internal/ensemble/forward"
)

func TestSessionClockStopsForAnOverdueReport(t *testing.T) {
	const beat = 100 * time.Millisecond
	serving := true
	now := testStart
	clock := newSessionClock(now, 2*beat, func(uint64) bool { return serving })
	expect := func(what string, want time.Duration, reports bool) {
		t.Helper()
		before := clock.at(now)
		for range 10 {
			now = now.Add(beat)
			clock.at(now)
			if reports {
				clock.noteReport(now, 2)
			}
		}
		if got := clock.at(now).Sub(before); got != want {
			t.Errorf("%s, a second counts as %v, want %v", what, got, want)
		}
	}
	expect("with a report each beat", time.Second, true)
	expect("with no report", 2*beat, false)
	expect("with still none", 0, false)
	expect("with reports again", time.Second-beat, true)
	serving = false
	expect("while the follower serves nobody", time.Second, false)
	serving = true
	clock.forget(2)
	expect("once it is forgotten", time.Second, false)
}

func TestPauseDoesNotCountAgainstASession(t *testing.T) {
	g := newRig(t, nil)
	timeout := time.Duration(g.native().welcome.Timeout) * time.Millisecond
	g.pass(timeout / 2)
	g.clock = g.clock.Add(10 * timeout)
	g.pass(timeout / 4)
	if g.metrics.expired.Load() != 0 {
		t.Fatal("the session expired of the pause")
	}
	g.pass(timeout / 2)
	if g.metrics.expired.Load() != 1 {
		t.Fatal("the session outlives its timeout of silence")
	}
}

func TestNextLeaderHonoursALongerTimeoutThatTheClientMayRelyOn(t *testing.T) {
	g := newRig(t, func(o *Options) { o.MinSessionTimeout = o.MaxSessionTimeout })
	first := g.native().welcome
	lease := time.Duration(first.Timeout) * time.Millisecond

	shorter := forward.Hello{Session: first.Session, Secret: g.state.Session(first.Session).Secret, Timeout: lease / 10}
	g.forward(2, shorter.Append(nil))
	g.settle()
	g.restart()
	if generation := g.state.Session(first.Session).Generation; generation != 2 {
		t.Fatalf("the session is in generation %d", generation)
	}
	g.pass(lease)
	if g.metrics.expired.Load() != 0 {
		t.Fatal("the session has expired within the lease")
	}
	g.pass(time.Second)
	if g.metrics.expired.Load() != 1 {
		t.Error("the session outlives the lease")
	}
}

func TestSessionClockNeverGoesBack(t *testing.T) {
	serving := false
	clock := newSessionClock(testStart, time.Second, func(uint64) bool { return serving })
	clock.noteReport(testStart, 2)
	clock.at(testStart.Add(time.Second))
	reached := clock.at(testStart.Add(2 * time.Second))
	if clock.at(testStart) != reached {
		t.Error("an earlier real time moves it")
	}
	serving = true
	if clock.at(testStart.Add(3*time.Second)) != reached {
		t.Error("a report that is long overdue moves it")
	}
}
