//go:build compat

package compat

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/internal/testkit/apachetest"
	"github.com/paddock/paddock/internal/testkit/servertest"
	"github.com/paddock/paddock/server"
)

var (
	firstSeed = flag.Uint64("seed", 1, "first seed of the differential test")
	seeds     = flag.Uint64("seeds", 2, "how many seeds it runs")
	steps     = flag.Int("steps", 4000, "steps for each seed")
)

const (
	slots          = 4 // sessions; slot 0 is the super user's, and keeps the tree in reach
	sessionTimeout = 600_000
)

// TestDifferential sends the same requests to Apache ZooKeeper, to one Paddock
// server and to three, and compares every reply and notification.
func TestDifferential(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			d := newDifferential(t, seed)
			d.prepare()
			for d.step = range *steps {
				d.randomStep()
			}
			t.Log("outcomes compared:", d.outcomes)
			for _, outcome := range strings.Fields("0 -5 -6 -8 -101 -102 -103 -108 -110 -111 -114 -115 -121 -123 -125 event1 event2 event3 event4") {
				if d.outcomes[outcome] == 0 {
					t.Errorf("the run never met the outcome %s", outcome)
				}
			}
		})
	}
}

type differential struct {
	t           *testing.T
	g           *generator
	apache      *side
	paddocks    []*side
	step        int
	differences int
	outcomes    map[string]int
	numbered    *regexp.Regexp
}

func newDifferential(t *testing.T, seed uint64) *differential {
	apache := apachetest.Start(t, apachetest.Options{
		Config: []string{"forceSync=no", "enforceQuota=true", "minSessionTimeout=300000", "maxSessionTimeout=900000",
			"DigestAuthenticationProvider.superDigest=" + digestID(superCredential)},
		JavaFlags: []string{"-Dznode.container.checkIntervalMs=3600000", "-Dorg.slf4j.simpleLogger.defaultLogLevel=off"},
	})
	cfg := server.Config{
		NoSync: true, EnforceQuota: true, MinSessionTimeout: 5 * time.Minute, MaxSessionTimeout: 15 * time.Minute,
		SuperDigest: digestID(superCredential), ContainerCheckInterval: time.Hour, PeerTimeout: 20 * time.Second,
	}
	t.Log("Apache ZooKeeper", apache.Version())
	is38 := strings.HasPrefix(apache.Version(), "3.8.")
	d := &differential{
		t: t, g: &generator{Rand: rand.New(rand.NewPCG(seed, 0)), for38: is38}, outcomes: map[string]int{}, numbered: regexp.MustCompile(`"(/[^"\\]*\d{10})"`),
		apache: newSide(t, "Apache", apache.Address),
		paddocks: []*side{
			newSide(t, "one server", servertest.Start(t, cfg).Addr()),
			newSide(t, "three servers", strings.Split(servertest.StartEnsemble(t, 3, cfg).Addr(), ",")...),
		},
	}
	for _, s := range d.paddocks {
		s.as38 = is38
	}
	return d
}

func (d *differential) prepare() {
	for slot := range slots {
		d.connect(slot, hello{fresh: true, timeout: sessionTimeout})
	}
	d.run(0, auth("digest", superCredential))
	for _, path := range []string{"/", "/zookeeper", "/zookeeper/quota"} {
		d.run(1, withWatch(opGetData, path, false), withWatch(opGetChildren2, path, false), withPath(opGetACL, path), withPath(opCountAll, path))
		d.run(0, withNumber(opDelete, path, -1))
	}
	// Only a standalone server has nothing in this node.
	const config = "/zookeeper/config"
	d.run(1, setData(config, "x", -1), withNumber(opDelete, config, -1), withWatch(opGetChildren, config, false))
	reads := []request{withWatch(opGetData, config, false), withPath(opGetACL, config)}
	_, want := d.exchange(d.apache, 1, reads)
	_, got := d.exchange(d.paddocks[0], 1, reads)
	d.compare(d.paddocks[0], config, want, got)
	d.paddocks[1].sessions[1].xid += len(reads)
	for _, quota := range [][2]string{{"/counted", hardLimits(-1, 3)}, {"/weighed", hardLimits(100, -1)}} {
		mirror := "/zookeeper/quota" + quota[0]
		d.run(0, create(opCreate, quota[0], "abc", openACL(), 0), create(opCreate, mirror, null, openACL(), 0),
			create(opCreate, mirror+"/zookeeper_limits", quota[1], openACL(), 0), create(opCreate, mirror+"/zookeeper_stats", "count=0,bytes=0", openACL(), 0))
	}
}

func (d *differential) randomStep() {
	g := d.g
	slot := 1 + g.IntN(slots-1)
	g.slot = slot
	switch n := g.IntN(200); {
	case len(g.numbered) > 4: // or sequential children would soon make every delete fail
		oldest := g.numbered[0]
		g.numbered = g.numbered[1:]
		d.run(0, withNumber(opDelete, oldest+"/a", -1), withNumber(opDelete, oldest, -1))
	case n < 4:
		path := g.validPath()
		d.run(slot, create(opCreate2, path, "", openACL(), 1), create(opCreate, path+"/a", "", openACL(), 0))
	case n < 110:
		d.run(slot, g.ordinary())
	case n < 150:
		// Apache may check a write against the ACL from before a setACL that is still in flight.
		burst := []request{g.ordinary()}
		for g.IntN(6) > 0 && burst[len(burst)-1].op != opSetACL {
			burst = append(burst, g.ordinary())
		}
		d.run(slot, burst...)
	case n < 166:
		d.run(slot, g.underQuota())
	case n < 180:
		path := g.validPath()
		d.run(0, setACL("/", openACL(), -1), pick(g, setACL(path, openACL(), -1), withNumber(opDelete, path, -1)), withPath(opGetACL, path))
	case n < 186:
		d.run(slot, pick(g, auth("digest", "ann:1"), auth("digest", "bob:2"), auth("digest", pick(g, "ann:wrong", "nocolon", "", "a:b:c", superCredential)), auth("ip", "x")))
	case n < 192:
		d.restoreWatches(slot)
	case n < 194:
		d.run(slot, pick(g, request{op: opSASL, body: jute{}.text("")}, request{op: opReconfig, body: jute{}.text(null).text("1").text(null).long(-1)}))
	default:
		d.reconnect(slot)
	}
}

// restoreWatches leaves out nodes that the session may not read: Apache tells of their changes, and Paddock does not.
func (d *differential) restoreWatches(slot int) {
	var paths []string
	for range d.g.IntN(8) {
		if path := d.g.validPath(); d.run(slot, withWatch(opGetData, path, false))[0].err != errNoAuth {
			paths = append(paths, path)
		}
	}
	d.run(slot, d.g.setWatches(paths))
}

// reconnect ends a connection or a session in one of the ways there are, and fills the slot again.
func (d *differential) reconnect(slot int) {
	g := d.g
	next := hello{timeout: pick(g, 0, sessionTimeout, 1<<30), readOnlyByte: g.IntN(2) == 0}
	if g.IntN(4) > 0 {
		last := pick(g, request{op: opClose}, request{op: opClose}, auth(pick(g, "world", "sasl", "other", null), "x"), request{op: pick(g, 0, 10, 99, 257, -2)})
		last.closes = true
		d.run(slot, last)
		next.fresh = last.op == opClose
		if next.fresh {
			d.connect(slot, hello{timeout: sessionTimeout})
		} else {
			d.connect(slot, hello{timeout: sessionTimeout, wrongPassword: true, readOnlyByte: next.readOnlyByte})
		}
	}
	if g.IntN(4) == 0 {
		d.connect(slot, hello{timeout: sessionTimeout, fresh: true, fromFuture: true})
	}
	d.connect(slot, next)
	d.restoreWatches(slot)
}

func (d *differential) connect(slot int, h hello) {
	want := d.apache.connect(slot, h)
	for _, s := range d.paddocks {
		d.compare(s, fmt.Sprintf("session %d: handshake %+v", slot, h), []string{want}, []string{s.connect(slot, h)})
	}
}

// run sends requests from one session to every side, and returns Apache's answers.
func (d *differential) run(slot int, requests ...request) []answer {
	var got [][]string
	var answers []answer
	for _, s := range d.paddocks {
		var lines []string
		answers, lines = d.exchange(s, slot, requests)
		got = append(got, lines)
	}
	forApache := requests
	if d.g.for38 {
		forApache = rewriteFor38(requests, answers)
	}
	answers, want := d.exchange(d.apache, slot, forApache)
	for i, s := range d.paddocks {
		if !slices.Equal(want, got[i]) {
			d.compare(s, fmt.Sprintf("session %d: %v", slot, requests), want, got[i])
			break
		}
	}
	for i, a := range answers {
		d.outcomes[fmt.Sprint(a.err)]++
		for _, match := range d.numbered.FindAllStringSubmatch(a.text, -1) {
			if requests[i].isWrite() {
				d.g.numbered = append(d.g.numbered, match[1])
			}
		}
	}
	return answers
}

// exchange returns what each session received, in order. After a write, a sync
// by each of the others brings in its notifications.
func (d *differential) exchange(s *side, slot int, requests []request) (answers []answer, lines []string) {
	closing := requests[0].op == opClose
	note := func(receiver int, events []event, zxids []int64) {
		start := len(lines)
		for _, e := range events {
			if s == d.apache {
				d.outcomes["event"+e.text[6:7]]++
			}
			// 3.8 gives every notification the zxid -1, and 3.9 that of the change.
			hasZxid := s != d.apache || !d.g.for38
			if hasZxid && !slices.Contains(zxids, e.zxid) {
				e.text += fmt.Sprintf(" with zxid %#x, not one of %#x", e.zxid, zxids)
			}
			lines = append(lines, fmt.Sprintf("to %d: %s", receiver, e.text))
		}
		if closing { // Apache deletes ephemerals in the order of a hash set
			slices.Sort(lines[start:])
		}
	}
	var written []int64
	s.send(slot, requests)
	for i, req := range requests {
		a := s.await(slot, req)
		cause := int64(-1)
		if req.isWrite() {
			cause = a.zxid
			written = append(written, a.zxid)
		}
		note(slot, a.events, []int64{cause})
		answers = append(answers, a)
		lines = append(lines, fmt.Sprintf("reply %d: %s", i, a.text))
	}
	if written == nil {
		return answers, lines
	}
	barrier := withPath(opSync, "/")
	others := slices.DeleteFunc([]int{0, 1, 2, 3}, func(other int) bool { return other == slot })
	for _, other := range others {
		s.send(other, []request{barrier})
	}
	for _, other := range others {
		a := s.await(other, barrier)
		note(other, a.events, written)
		lines = append(lines, fmt.Sprintf("sync of %d: %s", other, a.text))
	}
	return answers, lines
}

func (d *differential) compare(s *side, about string, want, got []string) {
	if slices.Equal(want, got) {
		return
	}
	for len(want) > 0 && len(got) > 0 && want[0] == got[0] {
		want, got = want[1:], got[1:]
	}
	d.t.Errorf("step %d, %s\nApache: %s\n%s: %s", d.step, about, want[:min(1, len(want))], s.name, got[:min(1, len(got))])
	d.differences++
	if d.differences == 10 {
		d.t.FailNow()
	}
}

// rewriteFor38 puts the requests to 3.8 in a form that it answers as 3.9 would answer the originals.
func rewriteFor38(requests []request, paddock []answer) []request {
	requests = slices.Clone(requests)
	for i, req := range requests {
		switch {
		case req.op == opExists && paddock[i].err == errNoAuth:
			requests[i].op = opGetData // 3.8 checks no ACL for exists
		case req.op == opCheckWatches && paddock[i].err == errNoWatcher:
			requests[i].op = opRemoveWatches // its checkWatches also finds the watches of other connections
		}
		if req.asIn38 != 0 {
			requests[i] = withNumber(requests[i].op, req.path, req.asIn38) // it has no types for persistent watches
		}
	}
	return requests
}
