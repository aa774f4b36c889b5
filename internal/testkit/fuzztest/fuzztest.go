// Package fuzztest holds what the Fuzz functions share.
package fuzztest

import (
	"runtime/metrics"
	"testing"
)

// The allowance covers a test's own copies and the buffers that any input needs.
const (
	fixedBytes        = 16 << 20
	bytesPerInputByte = 2048
)

// LimitAllocation fails t if, by its end, the process has allocated far more
// than an input of this size explains. It sees the Go heap only.
func LimitAllocation(t testing.TB, inputBytes int) {
	allocated := CountAllocation()
	t.Cleanup(func() {
		if got := allocated(); got > fixedBytes+bytesPerInputByte*inputBytes {
			t.Errorf("an input of %d bytes caused %d bytes of allocation", inputBytes, got)
		}
	})
}

// CountAllocation returns a function that tells how many bytes the process has
// allocated since. It does not stop the world, and so counts small objects late.
func CountAllocation() func() int {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	start := sample[0].Value.Uint64()
	return func() int {
		metrics.Read(sample)
		return int(sample[0].Value.Uint64() - start)
	}
}
