package server

import "testing"

func TestDefaultLanes(t *testing.T) {
	for processors, want := range map[int]int{1: 1, 4: 1, 6: 2, 8: 3, 16: 7, 64: 8} {
		if got := defaultLanes(processors); got != want {
			t.Errorf("%d processors get %d lanes, want %d", processors, got, want)
		}
	}
}
