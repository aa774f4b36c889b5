//go:build !race

package pipeline

import (
	"testing"

	"github.com/paddock/paddock/wire"
)

// The race detector makes pools forget at random, so this cannot hold under it.
func TestSteadyReadsAllocateNothing(t *testing.T) {
	for _, protocol := range []wire.Protocol{wire.ZooKeeper, wire.Native} {
		if allocations := testing.AllocsPerRun(200, newLoad(t, protocol, 1)); allocations != 0 {
			t.Errorf("%v: %v allocations for %d reads", protocol, allocations, loadWindow)
		}
	}
}
