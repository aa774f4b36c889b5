package tree

import (
	"fmt"
	"math/rand/v2"
	"os"
	"runtime/debug"
	"strconv"
	"testing"
	"time"
)

// fill adds /bench with count children that have 12-byte names and 100 bytes of data.
func fill(t *Tree, count int) {
	parent, _ := t.Insert(Root, []byte("bench"), nil, nil, &Meta{})
	data, name := make([]byte, 100), make([]byte, 0, 12)
	for i := range int64(count) {
		t.Insert(parent, strconv.AppendInt(name, 1e11+i, 10), data, nil, &Meta{})
	}
}

func filled(count int) (*Tree, [][]byte) {
	t := New()
	fill(t, count)
	paths := make([][]byte, count)
	for i, n := range rand.New(rand.NewPCG(1, 1)).Perm(count) {
		paths[i] = fmt.Appendf(nil, "/bench/%d", 1e11+int64(n))
	}
	return t, paths
}

func BenchmarkFind(b *testing.B) {
	for _, count := range []int{100, 10_000, 1_000_000} {
		b.Run(strconv.Itoa(count), func(b *testing.B) {
			t, paths := filled(count)
			defer t.Close()
			for i := 0; b.Loop(); i++ {
				t.Find(paths[i%count])
			}
		})
	}
}

func BenchmarkRemoveAndInsertAmongAMillion(b *testing.B) {
	t, paths := filled(1_000_000)
	defer t.Close()
	parent, data := t.Find([]byte("/bench")), make([]byte, 100)
	for i := 0; b.Loop(); i++ {
		name := paths[i%len(paths)][len("/bench/"):]
		t.Remove(t.Child(parent, name))
		t.Insert(parent, name, data, nil, &Meta{})
	}
}

func BenchmarkSmallTree(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		t := New()
		fill(t, 4)
		t.Close()
	}
}

func BenchmarkFill(b *testing.B) {
	for _, count := range []int{1_000_000, 10_000_000} {
		b.Run(strconv.Itoa(count), func(b *testing.B) {
			var grown int
			for b.Loop() {
				before := processBytes(b)
				t := New()
				fill(t, count)
				grown = processBytes(b) - before
				t.Close()
			}
			b.ReportMetric(float64(grown)/float64(count), "resident-B/node")
		})
	}
}

func processBytes(b *testing.B) int {
	debug.FreeOSMemory()
	text, err := os.ReadFile("/proc/self/statm")
	if err != nil {
		b.Skip("resident memory is measured on Linux only")
	}
	var size, resident int
	if _, err := fmt.Sscan(string(text), &size, &resident); err != nil {
		b.Fatal(err)
	}
	return resident * os.Getpagesize()
}

func BenchmarkLongestInsert(b *testing.B) {
	var longest time.Duration
	data, name := make([]byte, 100), make([]byte, 0, 12)
	for b.Loop() {
		t := New()
		for i := range int64(3_000_000) {
			start := time.Now()
			t.Insert(Root, strconv.AppendInt(name, 1e11+i, 10), data, nil, &Meta{})
			longest = max(longest, time.Since(start))
		}
		t.Close()
	}
	b.ReportMetric(longest.Seconds()*1000, "longest-ms")
}
