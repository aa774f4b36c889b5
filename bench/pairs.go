package bench

import (
	"context"
	"math"
	"slices"
	"strings"
)

// wantedConfidence is what an interval aims for. Fewer than six pairs cannot reach it.
const wantedConfidence = 0.95

// Comparison is one quantity, measured in pairs on this build and on the baseline.
type Comparison struct {
	Experiment string `json:"experiment"`
	Name       string `json:"name"`
	Unit       Unit   `json:"unit"`
	// Ours and Baseline have one value for each pair.
	Ours     []float64 `json:"ours"`
	Baseline []float64 `json:"baseline"`
	// Ratio is the median of the pairs' ratios, above 1 if this build is better. It is 0
	// where there is no ratio: for a tally, or if a value is 0.
	Ratio float64 `json:"ratio"`
	// The true median lies from Low to High with the probability Confidence.
	Low        float64 `json:"low"`
	High       float64 `json:"high"`
	Confidence float64 `json:"confidence"`
}

// runPairs runs the experiment on both builds, in an order that swaps from pair to pair. Every
// pair gets fresh servers: the interval assumes that no lucky process serves several pairs.
func (e Experiment) runPairs(ctx context.Context, o *Options, report *Report) {
	var pairs []*Report
	for number := range o.Pairs {
		pair := new(Report)
		trials := e.trials(ctx, o, pair)
		if number%2 == 1 {
			slices.Reverse(trials)
		}
		e.runInTurn(trials)
		report.Notes = append(report.Notes, pair.Notes...)
		if len(pair.Failures) > 0 {
			report.Failures = append(report.Failures, pair.Failures...)
			return
		}
		pairs = append(pairs, pair)
	}
	for _, pair := range pairs {
		report.addPair(pair)
	}
}

// addPair adds each quantity that both builds gave in one pair.
func (r *Report) addPair(pair *Report) {
	for _, ours := range pair.Measurements {
		protocol, isOurs := strings.CutPrefix(ours.System, paddock)
		theirs := pair.find(ours.Name, baseline+protocol)
		if !isOurs || theirs == nil {
			continue
		}
		name := ours.Name
		if protocol == nativeSuffix {
			name += ", native"
		}
		r.comparison(ours.Experiment, name, ours.Unit).add(ours.Median, theirs.Median)
		if len(ours.CPUMicros) > 0 && len(theirs.CPUMicros) > 0 {
			cpu := r.comparison(ours.Experiment, name+", CPU for one operation", microseconds)
			cpu.add(median(ours.CPUMicros), median(theirs.CPUMicros))
		}
	}
}

// comparison returns the one of this name, which it adds if there is none.
func (r *Report) comparison(experiment, name string, u Unit) *Comparison {
	for _, c := range r.Comparisons {
		if c.Name == name {
			return c
		}
	}
	c := &Comparison{Experiment: experiment, Name: name, Unit: u}
	r.Comparisons = append(r.Comparisons, c)
	return c
}

func (c *Comparison) add(ours, theirs float64) {
	c.Ours = append(c.Ours, ours)
	c.Baseline = append(c.Baseline, theirs)
	if c.Unit == tally || slices.Contains(c.Ours, 0) || slices.Contains(c.Baseline, 0) {
		c.Ratio = 0
		c.Low, c.High = 0, 0
		c.Confidence = 0
		return
	}
	ratios := make([]float64, len(c.Ours))
	for i := range ratios {
		ratios[i] = c.Unit.advantage(c.Ours[i], c.Baseline[i])
	}
	slices.Sort(ratios)
	outside, confidence := medianInterval(len(ratios))
	c.Ratio = median(ratios)
	c.Low, c.High = ratios[outside], ratios[len(ratios)-1-outside]
	c.Confidence = confidence
}

// medianInterval says how many of n sorted samples lie outside the median's confidence interval
// at each end. It is the sign test's interval, which assumes no shape of the noise: each sample
// falls below the true median as a fair coin falls heads.
func medianInterval(n int) (outside int, confidence float64) {
	confidence = 1 - 2*chanceOfHeads(0, n)
	for {
		narrower := confidence - 2*chanceOfHeads(outside+1, n)
		if narrower < wantedConfidence {
			return outside, confidence
		}
		outside++
		confidence = narrower
	}
}

// chanceOfHeads is the probability of exactly so many heads. Logarithms keep it from overflowing.
func chanceOfHeads(heads, tosses int) float64 {
	logFactorial := func(n int) float64 {
		value, _ := math.Lgamma(float64(n + 1))
		return value
	}
	logWays := logFactorial(tosses) - logFactorial(heads) - logFactorial(tosses-heads)
	return math.Exp(logWays - float64(tosses)*math.Ln2)
}

func (c *Comparison) verdict() string {
	switch {
	case c.Ratio == 0:
		return ""
	case c.Confidence < wantedConfidence:
		return "too few pairs"
	case c.Low > 1:
		return "better"
	case c.High < 1:
		return "WORSE"
	}
	return "no clear difference"
}
