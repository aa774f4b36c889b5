package sim

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/paddock/paddock/internal/session"
)

// scenario is what a seed fixes before a run begins.
type scenario struct {
	voters, observers, joiners int
	standalone, reconfig       bool
	imported, initialize       bool
	watchCalm                  bool
	skipACL                    bool
	clientCount                int
	builds                     builds
	// With unevenTimeouts, only some servers grant the longer session timeout that clients then ask for.
	unevenTimeouts bool
	// A gentle run has only faults that must cause no election.
	gentle bool
	// In a busy run, clients take no breaks.
	busy bool
	// With edits, an operator resizes the ensemble by its files.
	edits bool

	length, faultGap, faultSpan time.Duration
	faults                      []fault // to pick from, some more than once
	// Odds are one in so many, or never for 0.
	spikeOdds, ambushOdds int

	netLag, diskLag, thinkTime time.Duration
	sessionTimeout             time.Duration
	txnTime                    time.Duration // that the Core takes to apply one
	linkRate, slowRate         int           // bytes per second; 0 is no limit
	drift                      time.Duration // the most that a clock gains or loses, in thousandths
	largeValueBytes            int           // the most in every other value, unless 0

	lanes      int
	laneLag    time.Duration
	laneBounds session.Bounds

	segmentBytes                        int64
	batchBytes, windowBytes, cacheBytes int
	uncommittedBytes, unappliedBytes    int
	chunkBytes                          int
	snapshotTxns, retainSnapshots       int
	counterLimit                        uint32
	tightBuffers, oneFolder             bool

	// A scripted run restarts its servers in turn, and cuts the power at one disk operation.
	restartEvery time.Duration
	cutAtOp      int
	cutSeed      uint64
}

func newScenario(seed uint64, rng *rand.Rand) scenario {
	const ms = time.Millisecond
	s := scenario{
		voters:      pick(rng, 1, 2, 3, 3, 3, 3, 3, 4, 5, 5),
		observers:   pick(rng, 0, 0, 0, 1),
		reconfig:    rng.IntN(3) == 0,
		imported:    rng.IntN(8) == 0,
		initialize:  rng.IntN(8) == 0,
		clientCount: 1 + rng.IntN(3),
		skipACL:     rng.IntN(5) == 0,
		watchCalm:   rng.IntN(12) == 0,

		builds:         pick(rng, allNew, allNew, allNew, allNew, allOld, mixed),
		unevenTimeouts: rng.IntN(4) == 0,

		length:     pick(rng, 500*ms, 1000*ms, 1500*ms, 2000*ms, 3000*ms, 4000*ms, 7000*ms),
		faultGap:   pick(rng, 100*ms, 300*ms, 600*ms, 1200*ms),
		faultSpan:  pick(rng, 100*ms, 500*ms, 1500*ms, 3000*ms),
		spikeOdds:  pick(rng, 0, 30, 300),
		ambushOdds: pick(rng, 0, 4, 12, 40),

		netLag:         pick(rng, ms/5, 2*ms, 20*ms),
		diskLag:        pick(rng, ms/2, 5*ms, 40*ms),
		thinkTime:      pick(rng, 150*ms, 300*ms, 600*ms),
		sessionTimeout: pick(rng, 1000*ms, 2000*ms, 4000*ms),
		txnTime:        pick(rng, 0, 0, ms/10, 3*ms),
		linkRate:       pick(rng, 0, 0, 50_000),
		slowRate:       pick(rng, 1000, 3000, 10_000),
		drift:          pick[time.Duration](rng, 0, 0, 50, 250),

		lanes:   1 + rng.IntN(maxLanes),
		laneLag: pick(rng, ms/20, ms/20, ms, 5*ms),
		laneBounds: session.Bounds{
			StepBytes:    pick(rng, 1, 500, 4000, 1<<20),
			FloorBytes:   pick(rng, 32, 300, 16<<10, 16<<10),
			ListingNames: pick(rng, 1, 3, 10_000),
			RecentBytes:  pick(rng, 512, 1<<16),
		},

		segmentBytes:     pick[int64](rng, 512, 2048, 8192),
		batchBytes:       pick(rng, 1, 128, 4096),
		windowBytes:      pick(rng, 200, 1024, 1<<16),
		cacheBytes:       pick(rng, 0, 512, 1<<16),
		uncommittedBytes: pick(rng, 256, 1<<16),
		unappliedBytes:   pick(rng, 256, 1<<16),
		chunkBytes:       pick(rng, 128, 512, 4096),
		snapshotTxns:     pick(rng, 10, 30, 1000),
		retainSnapshots:  pick(rng, 0, 1, 1, 2, 3),
		counterLimit:     pick[uint32](rng, 25, 1<<30, 1<<30, 1<<30),
		tightBuffers:     rng.IntN(8) == 0,
		oneFolder:        rng.IntN(2) == 0,
	}
	for f := range faultCount {
		for range pick(rng, 0, 0, 1, 1, 3) {
			s.faults = append(s.faults, f)
		}
	}
	if s.builds == mixed {
		s.faults = append(s.faults, changeBuild, changeBuild, changeBuild, changeBuild)
	}
	if slices.Contains(s.faults, returnDisk) {
		s.faults = append(s.faults, wipe, copyDisk, returnDisk)
	}
	if s.reconfig {
		s.joiners = min(rng.IntN(3), maxServers-s.voters-s.observers)
		s.faults = append(s.faults, reconfigure, reconfigure, reconfigure, reconfigure)
	}
	if rng.IntN(16) == 0 {
		s.makeGentle()
	}
	// The costly runs go by the seed's number, so that every few hundred seeds have them.
	switch {
	case seed%40 == 1:
		s.enlargeValues(pick(rng, 20<<10, 80<<10, 300<<10))
	case seed%50 == 0:
		s.lengthen(seed%100 == 0)
	}
	s.standalone = s.voters == 1 && s.observers == 0 && !s.reconfig
	if seed%8 == 7 && !s.gentle {
		s.editFiles(rng)
	}
	return s
}

func (s *scenario) makeGentle() {
	s.gentle = true
	s.faults = []fault{slowLinks, slowLinks, longStep, longStep, pauseAll}
	s.builds = allNew
	s.reconfig = false
	s.joiners = 0
	s.spikeOdds = 0
	s.ambushOdds = 0
	s.counterLimit = 1 << 30
}

// enlargeValues also scales what would otherwise take minutes to carry one value.
func (s *scenario) enlargeValues(most int) {
	s.largeValueBytes = most
	s.linkRate *= most >> 10
	s.slowRate *= most >> 10
	s.windowBytes = max(s.windowBytes, most/4)
	s.chunkBytes = max(s.chunkBytes, most/4)
}

// lengthen gives a run the time for dozens of epochs or, if it is busy, for a thousand writes.
func (s *scenario) lengthen(busy bool) {
	s.length = 30 * time.Second
	s.busy = busy
	if busy {
		s.length = 8 * time.Second
		s.thinkTime = 30 * time.Millisecond
		s.faultGap = 3 * time.Second
		s.ambushOdds = 0
		s.txnTime = 0
	}
}
