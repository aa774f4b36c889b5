package bench

import (
	"slices"
	"strings"
)

const stormsName = "storms"

// The figures that every storm has.
const (
	electionsFigure       = "elections"
	droppedFigure         = "clients dropped or failed"
	deliveredFigure       = "delivered"
	durationFigure        = "duration"
	peakMemoryFigure      = "peak memory"
	worstReadFigure       = "bystander's worst read"
	worstWriteFigure      = "bystander's worst write"
	lostConnectionsFigure = "bystander's lost connections"
	brokeOffFigure        = "broke off"
)

// cpuRiseFigure is a figure of stalled-streams alone.
const cpuRiseFigure = "rise of a write's CPU"

const (
	// bystanderLimitMillis is the longest that a storm may make a bystander wait.
	bystanderLimitMillis = 250
	// cpuRiseLimit leaves room for noise: unrelated streams should cost a write nothing.
	cpuRiseLimit = 2
)

func stormFigureName(caseName, figure string) string { return caseName + ", " + figure }

// stormSummary has a row for each case and system. It shows the worst run, since a median
// would hide an election in one run of three.
func (r *Report) stormSummary() [][]string {
	shown := []string{electionsFigure, droppedFigure, peakMemoryFigure, worstReadFigure, worstWriteFigure}
	rows := [][]string{
		{"Case", "System", "Elections", "Dropped", "Peak memory", "Worst read", "Worst write", "Harm"},
	}
	for _, c := range allStorms(r.Options.Scale) {
		for _, s := range r.Options.systems() {
			runs := stormRuns{report: r, stormCase: c, system: s.name}
			if runs.find(brokeOffFigure) == nil {
				continue
			}
			row := []string{c.name, s.name}
			for _, figure := range shown {
				row = append(row, runs.worstCell(figure))
			}
			rows = append(rows, append(row, runs.harm()))
		}
	}
	return rows
}

// stormRuns is what one case did to one system, over all runs.
type stormRuns struct {
	report    *Report
	stormCase stormCase
	system    string
}

func (s stormRuns) find(figure string) *Measurement {
	return s.report.find(stormFigureName(s.stormCase.name, figure), s.system)
}

func (s stormRuns) worstCell(figure string) string {
	m := s.find(figure)
	if m == nil {
		return ""
	}
	return m.Unit.format(slices.Max(m.Samples))
}

func (s stormRuns) exceeds(figure string, limit float64) bool {
	m := s.find(figure)
	return m != nil && slices.Max(m.Samples) > limit
}

// harm names every limit that some run broke.
func (s stormRuns) harm() string {
	delivered := s.find(deliveredFigure)
	checks := []struct {
		name   string
		broken bool
	}{
		{"broke off", s.exceeds(brokeOffFigure, 0)},
		{"elections", s.exceeds(electionsFigure, 0)},
		{"dropped", s.exceeds(droppedFigure, 0)},
		{"undelivered", delivered != nil && slices.Min(delivered.Samples) < 100},
		{"bystander dropped", s.exceeds(lostConnectionsFigure, 0)},
		{"slow read", s.exceeds(worstReadFigure, bystanderLimitMillis)},
		{"slow write", s.exceeds(worstWriteFigure, bystanderLimitMillis) && !s.stormCase.writesMayWait},
		{"CPU", s.exceeds(cpuRiseFigure, cpuRiseLimit)},
	}
	var names []string
	for _, check := range checks {
		if check.broken {
			names = append(names, check.name)
		}
	}
	if len(names) == 0 {
		return "none"
	}
	return strings.Join(names, ", ")
}
