package bench

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// Report is everything that a run of the suite found.
type Report struct {
	Date    time.Time `json:"date"`
	Machine string    `json:"machine"`
	Apache  string    `json:"apache,omitempty"` // its version
	Options Options   `json:"options"`
	// Shortened is true if the runs were fewer, briefer or smaller than the defaults.
	Shortened    bool           `json:"shortened"`
	Measurements []*Measurement `json:"measurements"`
	Verdicts     []Verdict      `json:"verdicts"`
	Comparisons  []*Comparison  `json:"comparisons,omitempty"` // with Options.Against
	Notes        []string       `json:"notes,omitempty"`       // why a storm broke off
	Figures      []*Figure      `json:"figures,omitempty"`
	Failures     []Failure      `json:"failures,omitempty"`
}

// Measurement is the runs of one quantity on one system.
type Measurement struct {
	Experiment string    `json:"experiment"`
	Name       string    `json:"name"`
	System     string    `json:"system"`
	Unit       Unit      `json:"unit"`
	Samples    []float64 `json:"samples"`
	Median     float64   `json:"median"`
	// Spread is half of the range of the samples, as a share of the median.
	Spread float64 `json:"spread"`
	// CPUMicros is the CPU time of all servers for one operation, in each run.
	CPUMicros []float64 `json:"server_cpu_us,omitempty"`
}

// Failure is an experiment that did not finish on a system.
type Failure struct {
	Experiment string `json:"experiment"`
	System     string `json:"system"`
	Error      string `json:"error"`
}

// Err is nil if every experiment finished. A missed target is no error.
func (r *Report) Err() error {
	if len(r.Failures) == 0 {
		return nil
	}
	first := r.Failures[0]
	where := first.Experiment + " on " + first.System
	return fmt.Errorf("%d of the experiments failed, first %s: %s", len(r.Failures), where, first.Error)
}

// Unit is that of a measurement: "/s", "%", "ms", "µs", "MiB", "count", "tally" or "x".
type Unit string

// Of a rate or a percentage more is better; of the others less, except that a tally is not compared.
const (
	perSecond    Unit = "/s"
	percent      Unit = "%"
	microseconds Unit = "µs"
	milliseconds Unit = "ms"
	mebibytes    Unit = "MiB"
	count        Unit = "count"
	tally        Unit = "tally"
	times        Unit = "x"
)

func (u Unit) format(value float64) string {
	number := humanize.Comma(int64(math.Round(value)))
	if value < 100 {
		rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 3, 64), 64)
		number = strconv.FormatFloat(rounded, 'f', -1, 64)
	}
	switch u {
	case count, tally:
		return number
	case perSecond, percent, times:
		return number + string(u)
	}
	return number + " " + string(u)
}

// advantage is how many times better one value is than another.
func (u Unit) advantage(value, over float64) float64 {
	if u == perSecond || u == percent {
		return value / over
	}
	return over / value
}

func median(samples []float64) float64 {
	sorted := slices.Sorted(slices.Values(samples))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func (r *Report) record(experiment, name, system string, u Unit, value float64) *Measurement {
	m := r.find(name, system)
	if m == nil {
		m = &Measurement{Experiment: experiment, Name: name, System: system, Unit: u}
		r.Measurements = append(r.Measurements, m)
	}
	m.Samples = append(m.Samples, value)
	m.Median = median(m.Samples)
	m.Spread = 0
	if m.Median > 0 {
		m.Spread = (slices.Max(m.Samples) - slices.Min(m.Samples)) / 2 / m.Median
	}
	return m
}

func (r *Report) find(name, system string) *Measurement {
	for _, m := range r.Measurements {
		if m.Name == name && m.System == system {
			return m
		}
	}
	return nil
}

// usable reports whether m was measured and may be compared. It may not if its
// experiment failed on any system: what is left could flatter either side.
func (r *Report) usable(m *Measurement) bool {
	return m != nil && !slices.ContainsFunc(r.Failures, func(f Failure) bool { return f.Experiment == m.Experiment })
}

// best is like find, but for Apache gives the better of its network layers.
func (r *Report) best(name, system string) (best *Measurement) {
	if system != apache {
		return r.find(name, system)
	}
	for _, m := range r.Measurements {
		if m.Name != name || !strings.HasPrefix(m.System, apache) {
			continue
		}
		if best == nil || m.Unit.advantage(m.Median, best.Median) > 1 {
			best = m
		}
	}
	return best
}
