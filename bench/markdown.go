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
	o := r.Options
	fmt.Fprintf(&text, "# Benchmark of %s\n\n%s.\n", r.Date.Format(time.DateOnly), r.Machine)
	if r.Apache != "" {
		fmt.Fprintf(&text, "%s.\n", r.Apache)
	}
	fmt.Fprintf(&text, "Runs: %d of %v. Apache's warm-up: %v. Scale: %v.\n", o.Runs, o.Duration, o.Warmup, o.Scale)
	text.WriteString("A cell is the median, ± half of the range, and in brackets the servers' CPU time for one operation.\n")
	if r.Shortened {
		text.WriteString("\n**These runs were fewer, shorter or smaller than the targets assume. Do not quote their ratios.**\n")
	}
	if layer := o.soleLayer(); layer != "" {
		fmt.Fprintf(&text, "\n**Only Apache's %s network layer was measured. The targets assume the better of its two.**\n", layer)
	}
	for _, e := range Experiments() {
		if rows := r.table(e.Name); len(rows) > 1 {
			fmt.Fprintf(&text, "\n## %s: %s\n\n", e.Name, e.About)
			writeTable(&text, rows)
		}
	}
	if len(r.Verdicts) > 0 {
		text.WriteString("\n## Targets\n\n")
		rows := [][]string{{"Work", "Result", "Target", "Verdict"}}
		for _, v := range r.Verdicts {
			rows = append(rows, v.row())
		}
		writeTable(&text, rows)
	}
	for _, f := range r.Failures {
		fmt.Fprintf(&text, "\n## FAILED: %s on %s\n\n    %s\n", f.Experiment, f.System, strings.ReplaceAll(f.Error, "\n", "\n    "))
	}
	return text.String()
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
			names, systems = appendNew(names, m.Name), appendNew(systems, m.System)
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
