//go:build trial && compat

package migrate

import (
	"flag"
	"syscall"
	"testing"
	"time"
)

var trialZnodes = flag.Int("znodes", 1_000_000, "the size of the tree in the timed trial of a take-over")

// TestTakeOverTrial is timed, so it wants a machine that does nothing else.
func TestTakeOverTrial(t *testing.T) {
	for leaderAt, name := range []string{"leader first", "leader second", "leader last"} {
		t.Run(name, func(t *testing.T) {
			// These give Java its usual compiler and collector back, and ZooKeeper's usual heap.
			flags := []string{"-Xmx1000m", "-XX:TieredStopAtLevel=4", "-XX:-UseSerialGC", "-XX:+UseG1GC"}
			all := site{size: 3, znodes: *trialZnodes, javaFlags: flags, config: []string{"maxSessionTimeout=15000"}}.start(t)
			version := all[0].apache.Version()
			w := startWriters(t, all.addr())
			w.awaitProgress()

			leader := all.leader()
			began := time.Now()
			leader.stopApache(syscall.SIGTERM)
			leader.launchApache()
			leader.apache.WaitServing()
			w.awaitProgress()
			restart := w.gapsSince(began)

			began = time.Now()
			all.standBy()
			ready := time.Since(began).Round(time.Millisecond)
			order := all.withLeaderAt(leaderAt)
			order[:1].switchOver(syscall.SIGTERM, w)
			first := w.gapsSince(began)

			began = time.Now()
			order[1:].switchOver(syscall.SIGTERM, w)
			for _, h := range all {
				h.paddock.WaitServing()
			}
			w.awaitProgress()
			others := w.gapsSince(began)

			t.Logf("ZooKeeper %s, %d znodes, ready in %v. Longest gap in writes:\n"+
				"restart of ZooKeeper's leader: %v\nuntil the first host has switched: %v\nfrom then on: %v",
				version, *trialZnodes, ready, restart, first, others)
			w.wantNothingLost(all, *trialZnodes)
			// With the leader first, the first gap is the very election that the restart has.
			if others.service > restart.service || leaderAt > 0 && first.service > restart.service {
				t.Error("the take-over stopped writes for longer")
			}
		})
	}
}
