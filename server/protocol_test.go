package server_test

import (
	"fmt"
	"testing"

	"github.com/paddock/paddock/internal/testkit/servertest"
	"github.com/paddock/paddock/server"
	"github.com/paddock/paddock/wire"
)

// These tests pin what docs/protocol.md says of a server's behaviour.

func dialNative(t *testing.T) (raw *servertest.Raw, address string) {
	address = servertest.Start(t, server.Config{NoSync: true}).Addr()
	return servertest.DialRaw(t, address, wire.Hello{Protocol: wire.Native}), address
}

func about(op wire.Op, path string, flags wire.Flags) wire.Request {
	return wire.Request{Op: op, Path: []byte(path), Flags: flags, Version: wire.AnyVersion, Zxid: -1}
}

func TestWhichIDsApplyAgain(t *testing.T) {
	first, address := dialNative(t)
	write := about(wire.OpSetData, "/", wire.FlagStat)
	send := func(raw *servertest.Raw, id int64, want wire.Code) wire.Reply {
		t.Helper()
		raw.LastID = id - 1
		return raw.Expect(want, write)
	}
	for i, id := range []int64{0, 1, 1, 2} {
		first.Acked = max(id-1, 0)
		if reply := send(first, id, wire.OK); reply.ID != id || int(reply.Stat.Version) != i+1 {
			t.Fatalf("write %d has id %d and version %d", i, reply.ID, reply.Stat.Version)
		}
	}
	hello := wire.Hello{Protocol: wire.Native, Session: first.Welcome.Session, Password: first.Welcome.Password[:]}
	second := servertest.DialRaw(t, address, hello)
	send(second, 1, wire.ErrResultLost)
	if resent, next := send(second, 2, wire.OK), send(second, 3, wire.OK); resent.Stat.Version != 4 || next.Stat.Version != 5 {
		t.Errorf("the versions are %d and %d", resent.Stat.Version, next.Stat.Version)
	}
}

func TestWhichRepliesCarryAStat(t *testing.T) {
	raw, _ := dialNative(t)
	carriers := []wire.Op{
		wire.OpCreate, wire.OpSetData, wire.OpSetACL, wire.OpExists, wire.OpGetData, wire.OpGetACL, wire.OpGetChildren,
		wire.OpCountDescendants, wire.OpChildrenPage, wire.OpTreePage,
	}
	others := []wire.Op{wire.OpSync, wire.OpGetEphemerals, wire.OpMulti, wire.OpMultiRead, wire.OpDelete}
	for _, flags := range []wire.Flags{0, wire.FlagStat} {
		for i, op := range append(carriers, others...) {
			if got := raw.Expect(wire.OK, about(op, "/a", flags)).HasStat; got != (flags != 0 && i < len(carriers)) {
				t.Errorf("%v with flags %d has a Stat: %v", op, flags, got)
			}
		}
	}
}

func TestPagesGoDepthFirstAndCanWatch(t *testing.T) {
	raw, _ := dialNative(t)
	for _, path := range []string{"/t", "/t/a-b", "/t/a", "/t/a/x"} {
		raw.Expect(wire.OK, about(wire.OpCreate, path, 0))
	}
	var paths []string
	for _, entry := range raw.Expect(wire.OK, about(wire.OpTreePage, "/t", 0)).Entries {
		paths = append(paths, string(entry.Path))
	}
	if fmt.Sprint(paths) != "[/t /t/a /t/a/x /t/a-b]" {
		t.Errorf("the order is %v", paths)
	}
	raw.Expect(wire.OK, about(wire.OpChildrenPage, "/t", wire.FlagWatch), about(wire.OpCreate, "/t/c", 0))
	if len(raw.Events) != 1 || raw.Events[0].Event != wire.NodeChildrenChanged {
		t.Errorf("the events are %+v", raw.Events)
	}
}

func TestOnlyAStreamFromThePastHearsThatItHasCaughtUp(t *testing.T) {
	raw, _ := dialNative(t)
	past := about(wire.OpOpenStream, "/a", 0)
	past.Stream, past.Zxid = 2, raw.Expect(wire.OK, about(wire.OpCreate, "/b", 0)).Zxid-1
	raw.Expect(wire.OK, about(wire.OpOpenStream, "/a", 0), past)
	servertest.Eventually(t, "an event comes", func() bool {
		raw.Expect(wire.OK, about(wire.OpSync, "/", 0))
		return len(raw.Events) > 0
	})
	if event := raw.Events[0]; len(raw.Events) != 1 || event.Stream != 2 || len(event.Entries) != 0 {
		t.Errorf("the events are %+v", raw.Events)
	}
}
