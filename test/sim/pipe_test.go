package sim

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

func TestResetLeavesNoHoleInAPipe(t *testing.T) {
	for seed := range uint64(20) {
		w := &world{scenario: scenario{netLag: time.Millisecond}, rng: rand.New(rand.NewPCG(seed, 1)), healed: true}
		var arrived []byte
		p := w.newPipe(func() bool { return false }, func(got packet) { arrived = append(arrived, got.data...) })
		p.send(dataPacket, []byte("a"))
		p.send(dataPacket, []byte("b"))
		p.reset()
		p.send(dataPacket, []byte("c"))
		w.runUntil(time.Second, func() bool { return false })
		if !strings.HasPrefix("ab", string(arrived)) {
			t.Fatalf("seed %d: %q arrives", seed, arrived)
		}
	}
}
