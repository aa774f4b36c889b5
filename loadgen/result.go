package loadgen

import (
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
)

// Latency sums up a distribution, in microseconds.
type Latency struct {
	Count int64   `json:"count"`
	Mean  float64 `json:"mean_us"`
	P50   int64   `json:"p50_us"`
	P90   int64   `json:"p90_us"`
	P99   int64   `json:"p99_us"`
	P999  int64   `json:"p99_9_us"`
	P9999 int64   `json:"p99_99_us"`
	Max   int64   `json:"max_us"`
}

func (h histogram) summary() Latency {
	if h.TotalCount() == 0 {
		return Latency{}
	}
	return Latency{
		Count: h.TotalCount(),
		Mean:  h.Mean(),
		P50:   h.ValueAtQuantile(50),
		P90:   h.ValueAtQuantile(90),
		P99:   h.ValueAtQuantile(99),
		P999:  h.ValueAtQuantile(99.9),
		P9999: h.ValueAtQuantile(99.99),
		Max:   h.Max(),
	}
}

// Result is what a load measured.
type Result struct {
	Data       Data    `json:"data"`
	Load       Load    `json:"load"` // with the protocol that was spoken
	Seconds    float64 `json:"seconds"`
	Operations int64   `json:"operations"` // correct replies within Seconds
	Throughput float64 `json:"operations_per_second"`
	Timeline   []int64 `json:"timeline"` // Operations, by Load.Interval

	Latency Latency `json:"latency"` // reads, writes and unsent requests
	Reads   Latency `json:"read_latency"`
	Writes  Latency `json:"write_latency"`
	// Unsent counts the requests that an open loop had not yet sent when it gave up.
	Unsent int64 `json:"unsent"`

	// Errors counts failed requests and wrong answers, those of the warm-up too.
	Errors     int64  `json:"errors"`
	Lost       int64  `json:"lost"` // the Errors that a lost connection explains
	FirstError string `json:"first_error,omitempty"`
}

// Err is nil if every request was answered correctly.
func (r *Result) Err() error {
	if r.Errors == 0 {
		return nil
	}
	return fmt.Errorf("%d requests failed, such as: %s", r.Errors, r.FirstError)
}

// String is a report of several lines.
func (r *Result) String() string {
	var text strings.Builder
	loop := "closed loop"
	if r.Load.Rate > 0 {
		loop = "open loop at " + whole(r.Load.Rate) + "/s"
	}
	fmt.Fprintf(&text, "%s; %s protocol, %d connections with %d in flight, %s\n%s %s keys of %d bytes, seed %d\n\n",
		r.Load.Mix, r.Load.Protocol, r.Load.Connections, r.Load.Window, loop,
		humanize.Comma(int64(r.Data.Keys)), r.Load.Distribution, r.Data.ValueSize, r.Load.Seed)
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "ms\tcount\tmean\tp50\tp90\tp99\tp99.9\tp99.99\tmax\t")
	r.Reads.writeRow(table, "reads")
	r.Writes.writeRow(table, "writes")
	if r.Latency.Count > max(r.Reads.Count, r.Writes.Count) {
		r.Latency.writeRow(table, "all")
	}
	_ = table.Flush() // into memory
	fmt.Fprintf(&text, "\n%s operations/s over %.1f s, %d errors\n", whole(r.Throughput), r.Seconds, r.Errors)
	if r.Unsent > 0 {
		const format = "The rate was not kept: %s requests were never sent, and count with the time they had waited.\n"
		fmt.Fprintf(&text, format, humanize.Comma(r.Unsent))
	}
	return text.String()
}

func (l Latency) writeRow(table *tabwriter.Writer, name string) {
	if l.Count == 0 {
		return
	}
	fmt.Fprintf(table, "%s\t%s\t%.3f\t", name, humanize.Comma(l.Count), l.Mean/1000)
	for _, micros := range []int64{l.P50, l.P90, l.P99, l.P999, l.P9999, l.Max} {
		fmt.Fprintf(table, "%.3f\t", float64(micros)/1000)
	}
	fmt.Fprintln(table)
}

// Progress describes the last interval of a load.
type Progress struct {
	Elapsed    time.Duration // since the end of the warm-up
	Warmup     bool
	Throughput float64
	Latency    Latency
	Errors     int64 // since the start
}

// String is one line.
func (p Progress) String() string {
	when := "warm-up"
	if !p.Warmup {
		when = fmt.Sprintf("%.0f s", p.Elapsed.Seconds())
	}
	return fmt.Sprintf("%7s  %10s operations/s  p50 %7.3f ms  p99 %7.3f ms  %d errors",
		when, whole(p.Throughput), float64(p.Latency.P50)/1000, float64(p.Latency.P99)/1000, p.Errors)
}

func whole(x float64) string { return humanize.Comma(int64(x + 0.5)) }
