package sim

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"time"

	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/ensemble/store"
	"github.com/paddock/paddock/internal/ensemble/zab"
	"github.com/paddock/paddock/internal/vfs"
	"github.com/paddock/paddock/pipeline"
)

const (
	maxServers = 6
	maxLanes   = 3
)

var errDisk = errors.New("the simulated disk has failed")

// server is a machine. It outlives its processes.
type server struct {
	w       *world
	id      uint64
	listed  member.Set
	fs      *vfs.Mem
	process *process // nil while it is down
	logger  *slog.Logger
	clock   machineClock

	known             member.Level // by its build
	newestKnown       member.Level // by any build that it has had
	maxSessionTimeout time.Duration
	oldDisk           oldDisk
	lastVoters        []uint64 // those that its last process had applied, or nil if a change was under way

	// Counts of the faults in force. cutTo is by the receiver's id.
	paused, stalled, slowed int
	cutTo                   [maxServers + 1]int
	// lastDiskOp is the disk operation at which the machine dies, if not 0.
	lastDiskOp int
	diskFails  bool
	pastOps    int // of earlier processes
	isHealed   bool

	witness
}

func (s *server) String() string { return fmt.Sprint("server ", s.id) }

// isSetUp is false for a joiner that has no configuration yet.
func (s *server) isSetUp() bool { return len(s.listed.Members) > 0 }

func memberOf(id uint64, observer bool) member.Member {
	return member.Member{
		ID:           id,
		Host:         fmt.Sprint("s", id),
		QuorumPort:   1,
		ElectionPort: 2,
		Observer:     observer,
		ClientHost:   "0.0.0.0",
		ClientPort:   3,
	}
}

func (w *world) addServers() {
	var founders member.Set
	for i := range w.voters + w.observers {
		founders.Members = append(founders.Members, memberOf(uint64(i+1), i >= w.voters))
	}
	if w.standalone {
		founders.Members = []member.Member{{ID: 1}}
	}
	for i := range w.voters + w.observers + w.joiners {
		s := &server{w: w, id: uint64(i + 1), fs: vfs.NewMem()}
		s.logger = slog.New(logHandler{s})
		s.clock = w.newMachineClock()
		s.known = w.firstLevel()
		s.newestKnown = s.known
		s.maxSessionTimeout = time.Hour
		if w.unevenTimeouts {
			s.maxSessionTimeout = pick(w.rng, w.sessionTimeout, time.Hour)
		}
		w.servers = append(w.servers, s)
		if i < len(founders.Members) {
			s.listed = founders
			w.after(w.lag(w.netLag), s.boot)
		}
	}
	w.prepareFolders()
}

func (s *server) folders() store.Folders {
	if s.w.oneFolder {
		return store.Folders{FS: s.fs, DataDir: "/data", LogDir: "/data"}
	}
	return store.Folders{FS: s.fs, DataDir: "/data", LogDir: "/log"}
}

func (s *server) options(p *process) pipeline.Options {
	w := s.w
	o := pipeline.Options{
		Store: store.Options{
			Folders:         s.folders(),
			Listed:          s.listed,
			RetainSnapshots: w.retainSnapshots,
			SegmentBytes:    w.segmentBytes,
			ChunkBytes:      w.chunkBytes,
			Rand:            w.newRand(),
			Logger:          s.logger,
		},
		Zab: zab.Config{
			ID:             s.id,
			Listed:         s.listed,
			Static:         !w.reconfig,
			FoundingDelay:  peerTimeout / 10,
			Known:          s.known,
			Timeout:        peerTimeout,
			DiskDeadline:   diskDeadline,
			WindowBytes:    w.windowBytes,
			CacheBytes:     w.cacheBytes,
			UnappliedBytes: w.unappliedBytes,
			CounterLimit:   w.counterLimit,
			Rand:           w.newRand(),
			Logger:         s.logger,
		},
		Clock:    func() time.Time { return s.clock.read(w.now) },
		Secrets:  randomBytes{w.newRand()},
		Network:  p,
		Wake:     p.wake,
		RunCore:  func() { p.wake(pipeline.Core) },
		WakeLane: p.wakeLane,
		Logger:   s.logger,

		Lanes:      w.lanes,
		LaneBounds: w.laneBounds,

		MinSessionTimeout: time.Millisecond,
		MaxSessionTimeout: s.maxSessionTimeout,
		MaxSessions:       1000,
		MaxWatches:        1000,
		MaxRequestBytes:   1 << 20,
		BufferBytes:       1 << 30,
		BatchBytes:        w.batchBytes,
		UncommittedBytes:  w.uncommittedBytes,
		SlowSync:          time.Hour,
		SnapshotTxns:      w.snapshotTxns,
		SnapshotMaxBytes:  math.MaxInt64,
		ACL:               w.aclPolicy(),
		Reconfig:          w.reconfig,
		MinVoters:         1,
		SweepInterval:     peerTimeout / 2,
		SweepPerMinute:    6000,
	}
	if w.tightBuffers {
		o.BufferBytes = 0 // always spent
	}
	return o
}

type randomBytes struct{ rng *rand.Rand }

func (r randomBytes) Read(b []byte) (int, error) {
	for i := range b {
		b[i] = byte(r.rng.Uint32())
	}
	return len(b), nil
}

// boot starts a process, unless one runs or the machine is to stay down.
func (s *server) boot() {
	w := s.w
	if s.process != nil || w.healed && !s.isHealed {
		return
	}
	if left := w.cutAtOp - s.pastOps; left > 0 && !w.healed {
		s.dieAtDiskOp(left)
	} else if !w.healed && w.oneIn(2*w.ambushOdds) {
		s.dieAtDiskOp(1 + w.rng.IntN(20))
	}
	w.tracef("%v boots", s)
	p := &process{server: s}
	replica, err := pipeline.Open(s.options(p))
	if err != nil && !s.diskGone() {
		w.failf("%v does not start: %v", s, err)
	}
	if err == nil {
		s.process = p
		p.start(replica)
		w.healIfInDoubt()
	}
	if s.diskGone() {
		w.counts[recoveryCrashes]++
		s.crash()
	}
}

// dieAtDiskOp makes the nth disk operation from now the machine's last.
func (s *server) dieAtDiskOp(n int) {
	if s.lastDiskOp == 0 {
		s.lastDiskOp = s.fs.Ops() + n
		s.fs.FailAfter(n, errDisk)
	}
}

func (s *server) diskGone() bool { return s.lastDiskOp > 0 && s.fs.Ops() >= s.lastDiskOp }

// crash is a power cut or a kill.
func (s *server) crash() { s.halt(s.w.cutAtOp > 0 || !s.w.oneIn(3)) }

func (s *server) halt(powerCut bool) {
	w := s.w
	w.tracef("%v halts, power cut: %v", s, powerCut)
	var left *vfs.Mem
	s.pastOps += s.fs.Ops()
	if powerCut {
		w.counts[powerCuts]++
		left = s.fs.Crash(rand.New(rand.NewPCG(w.rng.Uint64(), w.cutSeed)))
	} else {
		w.counts[kills]++
		left = s.fs.Kill()
	}
	if p := s.process; p != nil {
		if p.awaitsTerm() {
			w.counts[catchUpCrashes]++
		}
		vanishes := powerCut && w.oneIn(2)
		if !vanishes {
			p.closeSockets()
		}
		s.end()
	}
	s.replaceDisk(left)
	w.after(w.upTo(w.faultSpan), s.boot)
}

// replaceDisk gives the next process what the last one left, on a disk that works.
func (s *server) replaceDisk(left *vfs.Mem) {
	s.fs = left
	s.lastDiskOp = 0
	s.diskFails = false
}

// end closes the process's replica, which frees its memory.
func (s *server) end() {
	s.w.ledger.countCatchUps(s.process)
	s.lastVoters = nil
	if node, _ := s.process.replica.Inspect(); !node.Log().ChangingMembers() {
		s.lastVoters = node.Members().Voters()
	}
	_ = s.process.replica.Close() // its disk may have failed
	s.process = nil
}

func (s *server) describe() string {
	text := fmt.Sprintf("%v: healed %v, paused %d, stalled %d, slowed %d", s, s.isHealed, s.paused, s.stalled, s.slowed)
	text += fmt.Sprint(", cut to ", s.cutTo[1:])
	if s.process == nil {
		return text + ", down"
	}
	node, st := s.process.replica.Inspect()
	leader, _ := node.Leader()
	text += fmt.Sprintf(", role %d, leader %d, term %v", node.Role(), leader, node.Term() != 0)
	text += fmt.Sprintf(", trusted %v, applied %#x, last %#x", node.Trusted(), st.Zxid, node.Log().Last())
	return text + fmt.Sprintf(", voters %v, %s", node.Members().Voters(), s.process.replica.View().Obstacle)
}
