package fuzztest

import (
	"runtime"
	"testing"
)

type recorder struct {
	testing.TB
	end    func()
	failed bool
}

func (r *recorder) Cleanup(f func())      { r.end = f }
func (r *recorder) Errorf(string, ...any) { r.failed = true }

func TestOnlyAnUnexplainedAllocationFails(t *testing.T) {
	for inputBytes, want := range map[int]bool{10: true, 1 << 20: false} {
		r := &recorder{TB: t}
		LimitAllocation(r, inputBytes)
		runtime.KeepAlive(make([]byte, 2*fixedBytes))
		r.end()
		if r.failed != want {
			t.Errorf("with an input of %d bytes, failed is %v", inputBytes, r.failed)
		}
	}
}
