package loadgen

import (
	"sync"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
)

// group counts consecutive correct replies to requests that were timed from the same moment.
type group struct {
	since         time.Duration
	reads, writes int64
}

// batch is the correct replies of one read of a socket.
type batch struct {
	arrived time.Duration
	groups  []group
}

func (b *batch) add(since time.Duration, write bool) {
	if len(b.groups) == 0 || b.groups[len(b.groups)-1].since != since {
		b.groups = append(b.groups, group{since: since})
	}
	last := &b.groups[len(b.groups)-1]
	if write {
		last.writes++
	} else {
		last.reads++
	}
}

// histogram counts latencies in microseconds, to three digits.
type histogram struct{ *hdrhistogram.Histogram }

const longestLatency = time.Hour

func newHistogram() histogram {
	return histogram{hdrhistogram.New(1, longestLatency.Microseconds(), 3)}
}

func (h histogram) add(latency time.Duration, count int64) {
	if count > 0 {
		_ = h.RecordValues(min(max(latency, time.Microsecond), longestLatency).Microseconds(), count) // in range
	}
}

// recorder gathers the batches of all connections.
type recorder struct {
	mu                    sync.Mutex
	from, to, interval    time.Duration
	openLoop              bool
	reads, writes, unsent histogram
	timeline              []int64
	errors, lost          int64
	firstError            error

	recent      histogram // since the last progress report
	recentSince time.Duration
}

func (r *recorder) open(from time.Duration, load Load) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.from = from
	r.to = from + load.Duration
	r.interval = load.Interval
	r.openLoop = load.Rate > 0
	r.reads = newHistogram()
	r.writes = newHistogram()
	r.unsent = newHistogram()
	r.recent = newHistogram()
	r.timeline = make([]int64, (load.Duration+load.Interval-1)/load.Interval)
	r.recentSince = from - load.Warmup
}

func (r *recorder) closeAt(end time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.to = max(r.from, end)
}

// add counts throughput only within the measured time. Latency also takes the
// replies that come after it, or a stall at the end would vanish.
func (r *recorder) add(b *batch) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var count int64
	for _, g := range b.groups {
		latency := b.arrived - g.since
		count += g.reads + g.writes
		r.recent.add(latency, g.reads+g.writes)
		if g.since >= r.from || !r.openLoop && b.arrived >= r.from {
			r.reads.add(latency, g.reads)
			r.writes.add(latency, g.writes)
		}
	}
	if b.arrived >= r.from && b.arrived < r.to {
		r.timeline[(b.arrived-r.from)/r.interval] += count
	}
}

func (r *recorder) addUnsent(due, now time.Duration, count int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if due >= r.from {
		r.unsent.add(now-due, count)
	}
}

func (r *recorder) fail(err error, lost bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.errors++
	if lost {
		r.lost++
	}
	// Keep the first error, but let the first wrong answer replace a lost connection, which tells less.
	if r.errors == 1 || !lost && r.errors == r.lost+1 {
		r.firstError = err
	}
}

func (r *recorder) progress(now time.Duration) Progress {
	r.mu.Lock()
	defer r.mu.Unlock()
	p := Progress{
		Elapsed:    now - r.from,
		Warmup:     r.recentSince+r.interval/2 < r.from,
		Errors:     r.errors,
		Latency:    r.recent.summary(),
		Throughput: float64(r.recent.TotalCount()) / (now - r.recentSince).Seconds(),
	}
	r.recent.Reset()
	r.recentSince = now
	return p
}

func (r *recorder) result(data Data, load Load) *Result {
	r.mu.Lock()
	defer r.mu.Unlock()
	all := newHistogram()
	for _, part := range []histogram{r.reads, r.writes, r.unsent} {
		all.Merge(part.Histogram)
	}
	measured := r.to - r.from
	result := &Result{
		Data:     data,
		Load:     load,
		Seconds:  measured.Seconds(),
		Errors:   r.errors,
		Lost:     r.lost,
		Unsent:   r.unsent.TotalCount(),
		Latency:  all.summary(),
		Reads:    r.reads.summary(),
		Writes:   r.writes.summary(),
		Timeline: r.timeline[:(measured+r.interval-1)/r.interval],
	}
	for _, count := range result.Timeline {
		result.Operations += count
	}
	if measured > 0 {
		result.Throughput = float64(result.Operations) / result.Seconds
	}
	if r.firstError != nil {
		result.FirstError = r.firstError.Error()
	}
	return result
}
