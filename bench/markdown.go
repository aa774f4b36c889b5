package bench

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
)

// Markdown is the report without its plots. Its tables are aligned, to be read in a terminal too.
func (r *Report) Markdown() string {
	var text strings.Builder
	fmt.Fprintf(&text, "# Benchmark of %s\n\n%s.\n", r.Date.Format(time.DateOnly), r.Machine)
	table := r.table
	if r.Options.Against != "" {
		table = r.comparisonTable
		r.describePairs(&text)
	} else {
		r.describeRuns(&text)
	}
	for _, e := range Experiments() {
		if rows := table(e.Name); len(rows) > 1 {
			fmt.Fprintf(&text, "\n## %s: %s\n\n", e.Name, e.About)
			writeTable(&text, rows)
		}
	}
	if rows := r.stormSummary(); len(rows) > 1 {
		text.WriteString("\n## The worst run of each storm\n\n")
		writeTable(&text, rows)
	}
	if r.Options.Targets && len(r.Verdicts) > 0 {
		text.WriteString("\n## Targets\n\n")
		rows := [][]string{{"Work", "Result", "Target", "Verdict"}}
		for _, v := range r.Verdicts {
			rows = append(rows, v.row())
		}
		writeTable(&text, rows)
	}
	for _, note := range r.Notes {
		fmt.Fprintf(&text, "\n## Note\n\n%s\n", indent(note))
	}
	for _, f := range r.Failures {
		fmt.Fprintf(&text, "\n## FAILED: %s on %s\n\n%s\n", f.Experiment, f.System, indent(f.Error))
	}
	return text.String()
}

func indent(lines string) string { return "    " + strings.ReplaceAll(lines, "\n", "\n    ") }

func (r *Report) describeRuns(text *strings.Builder) {
	const (
		legend = "A cell is the median, ± half of the range, " +
			"and in brackets the servers' CPU time for one operation."
		short    = "These runs were fewer, shorter or smaller than the defaults. Do not quote their ratios."
		oneLayer = "Only Apache's %s network layer was measured. Its other one may be faster."
	)
	o := r.Options
	if r.Apache != "" {
		fmt.Fprintf(text, "%s.\n", r.Apache)
	}
	fmt.Fprintf(text, "Runs: %d of %v. Apache's warm-up: %v. Scale: %v.\n", o.Runs, o.Duration, o.Warmup, o.Scale)
	fmt.Fprintln(text, legend)
	if r.Shortened {
		fmt.Fprintf(text, "\n**%s**\n", short)
	}
	if layer := o.soleLayer(); layer != "" {
		fmt.Fprintf(text, "\n**"+oneLayer+"**\n", layer)
	}
}

func (r *Report) describePairs(text *strings.Builder) {
	o := r.Options
	fmt.Fprintf(text, "The baseline is %s.\n", o.Against)
	fmt.Fprintf(text, "Pairs: %d. Runs in each: %d of %v. Scale: %v.\n", o.Pairs, o.Runs, o.Duration, o.Scale)
	fmt.Fprintln(text, "The ratio is the median over the pairs. Above 1, this build is the better one.")
}

// comparisonTable has a row for each quantity of an experiment that both builds gave.
func (r *Report) comparisonTable(experiment string) [][]string {
	rows := [][]string{{"Work", "This build", "Baseline", "Ratio", "Interval", "Pairs", "Verdict"}}
	for _, c := range r.Comparisons {
		if c.Experiment == experiment {
			rows = append(rows, c.row())
		}
	}
	return rows
}

func (c *Comparison) row() []string {
	ratio, interval := "", ""
	if c.Ratio > 0 {
		ratio = fmt.Sprintf("%.3f", c.Ratio)
		interval = fmt.Sprintf("%.3f to %.3f (%.0f%%)", c.Low, c.High, 100*c.Confidence)
	}
	ours := c.Unit.format(median(c.Ours))
	theirs := c.Unit.format(median(c.Baseline))
	return []string{c.Name, ours, theirs, ratio, interval, fmt.Sprint(len(c.Ours)), c.verdict()}
}

func (v Verdict) row() []string {
	bound, verdict := "at least ", "MISSED"
	if v.AtMost {
		bound = "at most "
	}
	if v.Met {
		verdict = "met"
	}
	return []string{v.Work, v.Unit.format(v.Value), bound + v.Unit.format(v.Bound), verdict}
}

// table has a row for each quantity of an experiment, and a column for each system.
func (r *Report) table(experiment string) [][]string {
	var names, systems []string
	for _, m := range r.Measurements {
		if m.Experiment == experiment {
			names = appendNew(names, m.Name)
			systems = appendNew(systems, m.System)
		}
	}
	compared := slices.ContainsFunc(names, func(name string) bool { return r.advantage(name) != "" })
	rows := [][]string{append([]string{"Work"}, systems...)}
	if compared {
		rows[0] = append(rows[0], "Paddock's lead")
	}
	for _, name := range names {
		row := []string{name}
		for _, system := range systems {
			row = append(row, r.find(name, system).cell())
		}
		if compared {
			row = append(row, r.advantage(name))
		}
		rows = append(rows, row)
	}
	return rows
}

func (r *Report) advantage(name string) string {
	ours, theirs := r.find(name, paddock), r.best(name, apache)
	if !r.usable(ours) || !r.usable(theirs) || ours.Unit == tally || ours.Median == 0 || theirs.Median == 0 {
		return ""
	}
	return times.format(ours.Unit.advantage(ours.Median, theirs.Median))
}

func (m *Measurement) cell() string {
	if m == nil {
		return ""
	}
	cell := m.Unit.format(m.Median)
	if len(m.Samples) > 1 {
		cell += fmt.Sprintf(" ±%.0f%%", 100*m.Spread)
	}
	if len(m.CPUMicros) > 0 {
		cell += " (" + count.format(median(m.CPUMicros)) + " µs)"
	}
	return cell
}

func appendNew(list []string, item string) []string {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

func writeTable(text *strings.Builder, rows [][]string) {
	table := tabwriter.NewWriter(text, 0, 0, 1, ' ', 0)
	for _, row := range slices.Insert(rows, 1, slices.Repeat([]string{"---"}, len(rows[0]))) {
		fmt.Fprintf(table, "| %s\t|\n", strings.Join(row, "\t| "))
	}
	_ = table.Flush() // into memory
}
