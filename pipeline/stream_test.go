package pipeline

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/paddock/paddock/wire"
)

func TestHistoryOfANodeThatWasClosedAndThenDeletedStaysHidden(t *testing.T) {
	g := newRig(t, nil)
	c := g.native()
	for _, path := range []string{"/gone", "/reborn", "/open", "/often"} {
		c.send(create(path, wire.Persistent))
	}
	c.send(times(6, set("/zookeeper", make([]byte, 500_000)))...) // more than one piece of history
	c.replies()
	c.send(restrict("/gone", 0, 1), restrict("/reborn", 0, 1))
	c.send(restrict("/open", wire.PermRead, 1), restrict("/often", 0, 1))
	for i := range 20 {
		c.send(restrict("/often", wire.PermRead, i))
	}
	c.send(restrict("/often", 0, 1), remove("/often"), remove("/gone"), remove("/reborn"), remove("/open"))
	c.send(create("/reborn", wire.Persistent))
	c.replies()
	for _, restart := range []bool{false, false, true} {
		if restart {
			g.restart()
		}
		c = g.native()
		c.send(streamFrom(0))
		shown := slices.DeleteFunc(changedPaths(c.replies()), func(path string) bool { return path == "/zookeeper" })
		if fmt.Sprint(shown) != "[/open /open /reborn]" {
			t.Errorf("the stream shows %v", shown)
		}
	}
}

func TestHistoryWithTooManyChangesOfACLsIsLost(t *testing.T) {
	c := newRig(t, nil).native()
	var recent int64
	for i := range 600 {
		path := fmt.Sprint("/", i)
		c.send(create(path, wire.Persistent))
		if zxid := c.expect(wire.OK, restrict(path, wire.PermRead, 60_000)).Zxid; i == 598 {
			recent = zxid
		}
	}
	c.expect(wire.ErrHistoryLost, streamFrom(0))
	c.send(streamFrom(recent))
	if fmt.Sprint(changedPaths(c.replies())) != "[/599]" {
		t.Error("a recent stream is not served")
	}
}

func TestStreamAfterAZxidThatIsYetToComeIsRefused(t *testing.T) {
	c := newRig(t, nil).native()
	last := c.expect(wire.OK, set("/", nil)).Zxid
	c.expect(wire.ErrBadArguments, streamFrom(last+1))
	c.expect(wire.OK, streamFrom(last))
}

func TestStreamsAreBoundedPerServer(t *testing.T) {
	const maxStreamBytes, longStreamBytes = 128 << 20, 768 + 2*16_101
	g := newRig(t, nil)
	open := func(id uint32, length int) wire.Request {
		return openStream(id, "/"+strings.Repeat("x", length), -1)
	}
	var hog *caller
	for i := range uint32(maxStreamBytes/longStreamBytes + 1) {
		if i%1018 == 0 {
			hog = g.native()
		}
		hog.expect(wire.OK, open(i%1018, 16_100))
	}
	hog.expect(wire.ErrLimitReached, open(1018, 16_100))
	g.native().expect(wire.OK, open(0, 10))
	hog.expect(wire.OK, wire.Request{Op: wire.OpCloseStream})
	hog.expect(wire.OK, open(1018, 16_100))
}

func TestHistoryThatAForgottenACLMayHideIsLost(t *testing.T) {
	const maxPastACLsPerPath = 8
	c := newRig(t, nil).native()
	var recent int64
	c.send(create("/often", wire.Persistent))
	for i := range maxPastACLsPerPath + 1 {
		recent = c.expect(wire.OK, restrict("/often", wire.PermRead|wire.PermWrite, i)).Zxid
	}
	c.send(set("/often", nil), remove("/often"))
	c.replies()
	c.expect(wire.ErrHistoryLost, streamFrom(0))
	c.send(streamFrom(recent))
	if fmt.Sprint(changedPaths(c.replies())) != "[/often /often]" {
		t.Error("a recent stream is not served")
	}
}
