package sim

import (
	"bytes"
	"flag"
	"math/rand/v2"
	"os"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/paddock/paddock/internal/session"
)

var (
	seedCount = flag.Uint64("seeds", 600, "how many seeds to run")
	firstSeed = flag.Uint64("from", 1, "the first of them")
	oneSeed   = flag.Uint64("seed", 0, "run only this seed, and print its trace")
	failures  = flag.Int64("failures", 1, "stop after this many failing seeds")
)

func TestSeeds(t *testing.T) {
	if *oneSeed != 0 {
		if _, err := Run(*oneSeed, os.Stdout); err != nil {
			t.Fatalf("seed %d fails %v", *oneSeed, err)
		}
		return
	}
	// A replica's pools keep its whole run alive for two collections, so a heap that may grow in proportion grows without end.
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(int64(128+16*runtime.GOMAXPROCS(0)) << 20))
	var (
		mu      sync.Mutex
		total   Counts
		taken   atomic.Uint64
		failed  atomic.Int64
		workers sync.WaitGroup
	)
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for n := taken.Add(1); n <= *seedCount && failed.Load() < *failures; n = taken.Add(1) {
				seed := *firstSeed + n - 1
				counts, err := Run(seed, nil)
				if err != nil {
					failed.Add(1)
					t.Errorf("seed %d fails %v\nreplay it with: make sim SEED=%d", seed, err, seed)
				}
				mu.Lock()
				total.Add(counts)
				mu.Unlock()
			}
		})
	}
	workers.Wait()
	if t.Failed() {
		return
	}
	t.Logf("%d seeds pass: %v", *seedCount, &total)
	if missing := total.Missing(); len(missing) > 0 {
		t.Errorf("these seeds never reach: %q", missing)
	}
}

func TestSeedRepeatsItsTrace(t *testing.T) {
	// These two close a connection with more watches than one step removes.
	seeds := []uint64{100, 200}
	for seed := range uint64(25) {
		seeds = append(seeds, seed+1)
	}
	for _, seed := range seeds {
		var first, second bytes.Buffer
		traced, _ := Run(seed, &first)
		_, _ = Run(seed, &second)
		if first.Len() == 0 || !bytes.Equal(first.Bytes(), second.Bytes()) {
			t.Errorf("seed %d gives two traces", seed)
		}
		if untraced, _ := Run(seed, nil); untraced != traced {
			t.Errorf("seed %d runs differently when traced:\n%v\n%v", seed, &traced, &untraced)
		}
	}
}

// The ledger fails a run in which a restarted server lacks a write that it
// applied, and the model one in which its tree differs.
func TestPowerCutAtEveryDiskOperation(t *testing.T) {
	const ms = time.Millisecond
	s := scenario{
		voters: 1, standalone: true, clientCount: 2, length: 900 * ms, restartEvery: 300 * ms, faultSpan: 10 * ms,
		netLag: ms, diskLag: 5 * ms, thinkTime: 75 * ms, sessionTimeout: 2000 * ms,
		segmentBytes: 1024, batchBytes: 256, windowBytes: 1024, uncommittedBytes: 1 << 16, chunkBytes: 256,
		lanes: 1, laneLag: ms / 4, laneBounds: session.DefaultBounds(),
		snapshotTxns: 15, retainSnapshots: 2, counterLimit: 1 << 30,
	}
	for s.cutAtOp = 1; ; s.cutAtOp++ {
		// Each cut is tried with several shares of the unsynced data surviving.
		for s.cutSeed = 0; s.cutSeed < 3; s.cutSeed++ {
			counts, err := run(s, rand.New(rand.NewPCG(1, 1)), nil)
			if err != nil {
				t.Fatalf("cut %d at operation %d fails %v", s.cutSeed, s.cutAtOp, err)
			}
			if counts[powerCuts] > 0 {
				continue
			}
			t.Logf("cut at each of %d operations, in a workload of %d writes", s.cutAtOp-1, counts[writes])
			if counts[writes] < 3*s.snapshotTxns || counts[drains] == 0 || counts[kills] == 0 {
				t.Fatalf("the workload is too small to purge a snapshot and restart both ways: %v", &counts)
			}
			return
		}
	}
}
