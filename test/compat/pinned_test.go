package compat

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/internal/testkit/servertest"
	"github.com/paddock/paddock/server"
)

// These tests need no Apache ZooKeeper. They pin, byte for byte, what the Go
// client cannot send, and the places where 3.9 differs from Debian's 3.8.

type rawSession struct{ *side }

func startRaw(t *testing.T) rawSession {
	s := rawSession{newSide(t, "Paddock", servertest.Start(t, server.Config{NoSync: true}).Addr())}
	s.connect(0, hello{timeout: 60_000})
	return s
}

// expect compares the notifications, the error and the result of a request with want.
func (s rawSession) expect(req request, want string) {
	s.t.Helper()
	s.send(0, []request{req})
	a := s.await(0, req)
	got := ""
	for _, e := range a.events {
		got += fmt.Sprintf("[%s at %s] ", e.text, s.write(e.zxid))
	}
	if _, outcome, answered := strings.Cut(a.text, " err "); answered {
		a.text = outcome
	}
	got = strings.TrimSpace(got + a.text)
	if got != want {
		s.t.Errorf("%v:\n got %s\nwant %s", req, got, want)
	}
}

func newStat(write int) string {
	return fmt.Sprintf("{c #%d m #%[1]d times true true versions 0 0 0 owner 0 length 0 children 0 p #%[1]d}", write)
}

func TestHandshakeReplies(t *testing.T) {
	s := startRaw(t)
	for _, c := range []struct {
		hello
		want string
	}{
		{hello{timeout: 1}, "version 0 timeout 6000 session 1 password of 16, kept true []"},
		{hello{timeout: 1 << 30, readOnlyByte: true}, "version 0 timeout 60000 session 1 password of 16, kept true [0]"},
		{hello{fresh: true, fromFuture: true}, "closed"},
		{hello{wrongPassword: true}, fmt.Sprintf("refused 0 0 %q [], closed true", make([]byte, 16))},
	} {
		if got := s.connect(0, c.hello); got != c.want {
			t.Errorf("%+v:\n got %s\nwant %s", c.hello, got, c.want)
		}
	}
	s.expect(request{op: opPing}, "0") // the wrong password has not disconnected the owner
}

func TestExpiryClosesWithNoFrame(t *testing.T) {
	s := rawSession{newSide(t, "Paddock", servertest.Start(t, server.Config{NoSync: true, MinSessionTimeout: time.Millisecond}).Addr())}
	s.connect(0, hello{timeout: 200})
	if s.receive(s.sessions[0].conn) != nil {
		t.Error("the silent session was sent a frame")
	}
	if got := s.connect(0, hello{}); !strings.HasPrefix(got, "refused 0 0") {
		t.Errorf("resuming the expired session: %s", got)
	}
}

func TestReplyShapes(t *testing.T) {
	s := startRaw(t)
	s.expect(create(opCreate2, "/a", null, openACL(), 0), `0 "/a"`+newStat(1))
	s.expect(withWatch(opGetData, "/a", false), `0 "<null>"`+newStat(1))
	s.expect(withNumber(opAddWatch, "/elsewhere", persistent), "0 0")
	s.expect(multi(opMultiRead, withWatch(opGetData, "/missing", false), withWatch(opGetChildren, "/a", true)), "0 (-1 -101 -101)(8 0 [])(end -1 -1)")
	s.expect(multi(opMulti, setData("/a", "", 0), withNumber(opCheck, "/a", 0), setData("/a", "", -1)), "0 (-1 0 0)(-1 -103 -103)(-1 -2 -2)(end -1 -1)")
	s.expect(multi(opMulti, create(opCreate, "/a/b", "", openACL(), 0)), `0 (1 0 "/a/b")(end -1 -1)`)
	s.expect(multi(opMulti, create(opCreateContainer, "/box", "", openACL(), 4)), `0 (15 0 "/box"`+newStat(4)+")(end -1 -1)")
	s.expect(multi(opMulti, create(opCreate, "/box2", "", openACL(), 4)), `0 (15 0 "/box2"`+newStat(5)+")(end -1 -1)")
	s.expect(request{op: opSASL, body: jute{}.text("")}, `0 "<null>"`)

	ttl := create(opCreateTTL, "/ttl", "", openACL(), 5)
	ttl.body = ttl.body.long(60_000)
	s.send(0, []request{ttl, withPath(opSync, "/behind")})
	if first, second := s.await(0, ttl), s.await(0, request{op: opSync}); first.err != 0 || !strings.HasSuffix(second.text, `err 0 "/behind"`) {
		t.Errorf("a TTL create and the request behind it: %s; %s", first.text, second.text)
	}
}

func TestWriteBehindASetACLObeysIt(t *testing.T) {
	s := startRaw(t)
	requests := []request{setACL("/", []aclEntry{{1, "world", "anyone"}}, -1), setData("/", "", -1)}
	s.send(0, requests)
	if first, second := s.await(0, requests[0]), s.await(0, requests[1]); first.err != 0 || second.err != errNoAuth {
		t.Errorf("got %s; %s", first.text, second.text)
	}
}

func TestMalformedRequests(t *testing.T) {
	s := startRaw(t)
	s.expect(multi(opMulti, withPath(opGetACL, "/")), "-5")
	s.expect(multi(opMulti, setData("/", "", -1), withWatch(opGetData, "/", false)), "-5")
	s.expect(multi(opMulti, create(opCreate, "/a", "", openACL(), 7)), "-5")
	s.expect(request{op: opGetData, body: jute{}.text("/")}, "-5")
	s.expect(request{op: opSetWatches, body: jute{}.int(-1).int(0).int(0)}, "-5")
	s.expect(withNumber(opCheckWatches, "/", 6), "-5")
	s.expect(create(opCreate, "/a", "", openACL(), 5), "-8")
	s.expect(create(opCreateContainer, "/a", "", openACL(), 1), "-8")
	s.expect(create(opCreate, "/a", "", []aclEntry{{31, "world", null}}, 0), "-114")
	ttl := create(opCreateTTL, "/a", "", openACL(), 0)
	ttl.body = ttl.body.long(-1)
	s.expect(ttl, "-8")
	for _, op := range []int{99, opCheck, 20, -10, -1} {
		req := withNumber(op, "/", -1)
		req.closes = true
		s.expect(req, "-6, then closed")
		s.connect(0, hello{})
	}
}

func TestPathsByOperation(t *testing.T) {
	s := startRaw(t)
	s.expect(create(opCreate, "/a", "", openACL(), 0), `0 "/a"`)
	for path, want := range map[string][4]string{
		null: {"-5", "-5", "-8", "-5"}, "a": {"-8", "-8", "-8", "-101"},
		"/a/": {"-8", "-101", "-8", "-101"}, "/a/..": {"-8", "-101", "-8", "-101"}, "//b": {"-8", "-101", "-8", "-101"},
		"/a/😀": {"-8", "-101", "-8", "-101"}, "/a//b": {"-101", "-101", "-8", "-101"}, "/missing/.": {"-101", "-101", "-8", "-101"},
	} {
		for i, req := range []request{create(opCreate, path, "", openACL(), 0), withNumber(opDelete, path, -1), setData(path, "", -1), withWatch(opGetData, path, false)} {
			s.expect(req, want[i])
		}
	}
	s.expect(create(opCreate, "/a/", "", openACL(), 2), `0 "/a/0000000000"`)
	s.expect(withWatch(opGetChildren, "", false), `0 ["a" "zookeeper"]`)
}

func TestWhere39DiffersFrom38(t *testing.T) {
	s := startRaw(t)
	s.expect(multi(opMulti, create(opCreate2, "/a", "", openACL(), 0)), `0 (15 0 "/a"`+newStat(1)+")(end -1 -1)")
	s.expect(create(opCreate, "/secret", "", []aclEntry{{31, "ip", "2001:db8::/32"}}, 0), `0 "/secret"`)
	s.expect(withWatch(opExists, "/secret", true), "-102")
	s.expect(withNumber(opCheckWatches, "/secret", 3), "-121")

	// Three modes on one path live side by side, and an event comes once, with the zxid of its change.
	s.expect(withNumber(opAddWatch, "/w", recursive), "0 0")
	s.expect(withNumber(opCheckWatches, "/w", 2), "-121")
	s.expect(withNumber(opCheckWatches, "/w", 4), "-121")
	s.expect(withNumber(opAddWatch, "/w", persistent), "0 0")
	s.expect(withWatch(opExists, "/w", true), "-101")
	s.expect(create(opCreate, "/w", "", openACL(), 0), `[event 1 state 3 "/w" err 0 [] at #3] 0 "/w"`)
	s.expect(withNumber(opCheckWatches, "/w", 2), "-121")
	s.expect(create(opCreate, "/w/a", "", openACL(), 0), `[event 1 state 3 "/w/a" err 0 [] at #4] [event 4 state 3 "/w" err 0 [] at #4] 0 "/w/a"`)
	s.expect(withNumber(opRemoveWatches, "/w", 4), "0")
	s.expect(withNumber(opCheckWatches, "/w", 5), "0")
	s.expect(withNumber(opDelete, "/w/a", -1), `[event 2 state 3 "/w/a" err 0 [] at #5] 0`)
}

func TestSetWatchesTellsNothingOfUnreadableNodes(t *testing.T) {
	s := startRaw(t)
	s.expect(create(opCreate, "/secret", "", []aclEntry{{30, "world", "anyone"}}, 0), `0 "/secret"`)
	s.expect(create(opCreate, "/open", "", openACL(), 0), `0 "/open"`)
	s.expect(request{op: opSetWatches, writesAgo: 2, body: jute{}.texts([]string{"/secret", "/open"}).texts([]string{"/secret"}).texts(nil)},
		`[event 3 state 3 "/open" err 0 [] at unknown -0x1] 0`)
}
