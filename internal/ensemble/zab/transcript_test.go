package zab

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"

	"github.com/paddock/paddock/internal/znode/txn"
)

// TestTranscripts runs each script in testdata/transcripts, and compares what
// the nodes do with the text under each step. After a deliberate change, run
//
//	go test ./internal/ensemble/zab -run Transcripts -rewrite
//
// and review the diff. A zxid is written epoch.counter. Messages are shown when
// they arrive, except for statuses. script.step lists the commands.
func TestTranscripts(t *testing.T) {
	datadriven.Walk(t, "testdata/transcripts", func(t *testing.T, path string) {
		datadriven.RunTest(t, path, new(script).step)
	})
}

// script is one transcript in progress.
type script struct {
	*cluster
	args   *datadriven.TestData
	output strings.Builder
}

func (s *script) step(t *testing.T, args *datadriven.TestData) string {
	s.args = args
	s.output.Reset()
	switch args.Cmd {
	case "cluster": // voters=3 [window=bytes] [unapplied=bytes]
		s.begin(t)
	case "start": // id=1 epoch=1 [snapshot=1.5] [log=(1.6,1.7)] [doubt=epoch]
		s.startNode()
	case "link": // ids=(1,2)
		var ids []int
		args.ScanArgs(t, "ids", &ids)
		s.linkAll(ids)
	case "kill": // id=1
		s.kill(s.node().id)
	case "stall-disk", "resume-disk": // id=1
		s.node().slow = args.Cmd == "stall-disk"
	case "pause-apply", "resume-apply": // id=1
		s.node().paused = args.Cmd == "pause-apply"
	case "propose": // id=1
		s.node().proposeEmpty()
	case "sync": // id=1 ticket=1
		s.node().RequestSync(s.number("ticket"))
	case "run": // [until=kind], which stops when such a message has arrived
		s.run()
	case "wait": // ms=1000
		s.pass(time.Duration(s.number("ms")) * time.Millisecond)
	case "state":
		s.printState()
	default:
		args.Fatalf(t, "unknown command %q", args.Cmd)
	}
	if s.output.Len() == 0 {
		return "ok"
	}
	return s.output.String()
}

func (s *script) begin(t *testing.T) {
	var voters uint64
	s.args.ScanArgs(t, "voters", &voters)
	s.cluster = newCluster(t, voters)
	s.args.MaybeScanArgs(t, "window", &s.config.WindowBytes)
	s.args.MaybeScanArgs(t, "unapplied", &s.config.UnappliedBytes)
	s.trace = func(format string, args ...any) { fmt.Fprintf(&s.output, format+"\n", args...) }
}

func (s *script) startNode() {
	var base int64
	if snapshot := s.zxids("snapshot"); len(snapshot) > 0 {
		base = snapshot[0]
	}
	h := s.start(s.number("id"), uint32(s.number("epoch")), base, s.zxids("log")...)
	if s.args.HasArg("doubt") {
		h.promise.Doubt = uint32(s.number("doubt"))
	}
}

func (s *script) linkAll(ids []int) {
	for i, a := range ids {
		for _, b := range ids[:i] {
			s.link(uint64(b), uint64(a))
		}
	}
}

func (s *script) run() {
	var until string
	s.args.MaybeScanArgs(s.t, "until", &until)
	before := len(s.seen)
	arrived := func() bool { return len(s.seen) > before && s.seen[len(s.seen)-1].Kind.String() == until }
	s.runUntil(arrived)
	if until != "" && !arrived() {
		s.args.Fatalf(s.t, "no %s arrives:\n%s", until, &s.output)
	}
}

func (s *script) printState() {
	for _, id := range slices.Sorted(maps.Keys(s.hosts)) {
		h := s.hosts[id]
		var log []string
		for _, b := range h.batches {
			log = append(log, formatZxid(b.Last()))
		}
		s.trace("%d %s epoch=%d snapshot=%s log=%v applied=%s serving=%v", id, formatRole(h.role),
			h.promise.AcceptedEpoch, formatZxid(h.base), log, formatZxid(h.log.applied), h.Term() != 0)
	}
}

func (s *script) number(key string) (n uint64) {
	s.args.ScanArgs(s.t, key, &n)
	return n
}

func (s *script) node() *host {
	h := s.hosts[s.number("id")]
	if h == nil {
		s.args.Fatalf(s.t, "no such node is running")
	}
	return h
}

func (s *script) zxids(key string) (zxids []int64) {
	arg, _ := s.args.Arg(key)
	for _, text := range arg.Vals {
		var epoch, counter uint32
		if _, err := fmt.Sscanf(text, "%d.%d", &epoch, &counter); err != nil {
			s.args.Fatalf(s.t, "%q is not epoch.counter: %v", text, err)
		}
		zxids = append(zxids, zxid(epoch, int64(counter)))
	}
	return zxids
}

func formatZxid(zxid int64) string { return fmt.Sprintf("%d.%d", txn.Epoch(zxid), uint32(zxid)) }

func formatRole(role Role) string {
	return [...]string{Looking: "looking", Following: "following", Discovering: "discovering", Leading: "leading"}[role]
}

func formatDiskOp(op DiskOp) string {
	switch op.Kind {
	case OpAppend:
		return "append " + formatZxid(op.Batch.Last())
	case OpTruncate:
		return "truncate after " + formatZxid(op.Zxid)
	case OpPromise:
		text := fmt.Sprintf("promise epoch=%d trusted=%v", op.Promise.AcceptedEpoch, op.Promise.Trusted)
		if op.Promise.Doubt != 0 {
			text += fmt.Sprint(" doubt=", op.Promise.Doubt)
		}
		return text
	}
	return fmt.Sprintf("snapshot piece offset=%d last=%v", op.Offset, op.Last)
}

// describe names a batch by its zxid, so that transcripts do not depend on its size.
func (e envelope) describe() string {
	if e.Kind != KindAppend || len(e.Body) == 0 {
		return e.Describe(formatZxid)
	}
	batch := txn.Batch(e.Body)
	e.Body = nil
	return e.Describe(formatZxid) + " batch=" + formatZxid(batch.Last())
}
