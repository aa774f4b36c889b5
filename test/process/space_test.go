//go:build linux

package process

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/paddock/paddock/internal/testkit/processtest"
	"github.com/paddock/paddock/internal/testkit/servertest"
	"github.com/paddock/paddock/wire"
)

func dialNative(t *testing.T, s *processtest.Server) *servertest.Raw {
	return servertest.DialRaw(t, s.Addr, wire.Hello{Protocol: wire.Native})
}

func expectAll(c *servertest.Raw, requests []wire.Request) {
	for group := range slices.Chunk(requests, 500) {
		c.Expect(wire.OK, group...)
	}
}

// creates returns requests for about total bytes in nodes of one size, whose data does not compress.
func creates(prefix string, total, size int) []wire.Request {
	noise := make([]byte, total)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise) // which cannot fail
	return several(total/size, func(i int) wire.Request {
		return wire.Request{Op: wire.OpCreate, Path: fmt.Append(nil, prefix, i), Data: noise[i*size:][:size]}
	})
}

func TestMemoryFollowsTheDataAsValuesGrow(t *testing.T) {
	const fixedBytes = 120 << 20 // of a server that has been busy
	s := processtest.Start(t, "memoryLimit=128MiB", "forceSync=no")
	c := dialNative(t, s)
	live := 0
	for size := 4000; size < 8000; size += size * 13 / 100 {
		var deletes []wire.Request
		all := creates(fmt.Sprint("/", size, "-"), 80<<20, size)
		for i, create := range all {
			if i%100 == 0 {
				live += size
			} else {
				deletes = append(deletes, at(wire.OpDelete, string(create.Path)))
			}
		}
		expectAll(c, all)
		expectAll(c, deletes)
	}
	defer func() { t.Logf("%d MiB are resident for %d MiB of data", memoryOf(t, s, "VmRSS")>>20, live>>20) }()
	limit := (live*3/2 + fixedBytes) * processtest.Overhead
	servertest.Eventually(t, "memory has settled", func() bool { return memoryOf(t, s, "VmRSS") < limit })
}

func TestInstallingASnapshotHoldsOneTree(t *testing.T) {
	e := processtest.StartEnsemble(t, 3, "forceSync=no", "logRetainBytes=1")
	leader := e.Leader()
	follower := e.Follower()
	expectAll(dialNative(t, leader), creates("/n", 200<<20, 4000))
	dialNative(t, follower).Expect(wire.OK, at(wire.OpSync, "/"))
	follower.Terminate()

	// The others log one more write, begin new segments, and go on until the older ones are purged.
	dialNative(t, leader).Expect(wire.OK, setRoot(1))
	others := slices.DeleteFunc(slices.Clone(e.Servers), func(s *processtest.Server) bool { return s == follower })
	lastOld := map[*processtest.Server]string{}
	for _, s := range others {
		s.Terminate()
		lastOld[s] = slices.Max(segmentsOf(t, s))
		s.Configure("snapCount=10")
		s.Start()
	}
	leader.WaitServing()
	c := dialNative(t, leader)
	hasOldLog := func(s *processtest.Server) bool { return slices.Min(segmentsOf(t, s)) <= lastOld[s] }
	servertest.Eventually(t, "the history is purged", func() bool {
		c.Expect(wire.OK, setRoot(1))
		return !slices.ContainsFunc(others, hasOldLog)
	})

	follower.Start()
	follower.WaitServing()
	if !strings.Contains(follower.Log(), "installed the leader's snapshot") {
		t.Fatal("the follower needed no snapshot")
	}
	peak := memoryOf(t, follower, "VmHWM")
	settled := memoryOf(t, follower, "VmRSS")
	t.Logf("the follower peaks at %d MiB, and then holds %d MiB", peak>>20, settled>>20)
	if peak > settled*12/10 {
		t.Error("that is over 1.2 times as much")
	}
}

func segmentsOf(t *testing.T, s *processtest.Server) (names []string) {
	entries, err := os.ReadDir(s.DataDir)
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "txnlog-0") {
			names = append(names, entry.Name())
		}
	}
	return names
}
