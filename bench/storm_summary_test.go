package bench

import (
	"strings"
	"testing"
)

func TestTheStormSummaryShowsTheWorstRun(t *testing.T) {
	report := &Report{Options: DefaultOptions()}
	record := func(caseName, figure string, u Unit, samples ...float64) {
		for _, sample := range samples {
			report.record(stormsName, stormFigureName(caseName, figure), paddock, u, sample)
		}
	}
	record("fan-out", brokeOffFigure, count, 0, 0, 0)
	record("fan-out", electionsFigure, count, 0, 1, 0)
	record("fan-out", deliveredFigure, percent, 100, 12, 100)
	record("fan-out", worstReadFigure, milliseconds, 5, 250, 5)
	record("fan-out", worstWriteFigure, milliseconds, 5, 251, 5)
	record("blocked-audit", brokeOffFigure, count, 0)
	record("blocked-audit", worstWriteFigure, milliseconds, 2000)
	record("handshakes", brokeOffFigure, count, 1)
	record("stalled-streams", brokeOffFigure, count, 0)
	record("stalled-streams", cpuRiseFigure, times, 20)

	page := strings.Join(strings.Fields(report.Markdown()), " ")
	for _, want := range []string{
		"| fan-out | Paddock | 1 | | | 250 ms | 251 ms | elections, undelivered, slow write |",
		"| blocked-audit | Paddock | | | | | 2,000 ms | none |",
		"| handshakes | Paddock | | | | | | broke off |",
		"| stalled-streams | Paddock | | | | | | CPU |",
	} {
		if !strings.Contains(page, want) {
			t.Errorf("%q is not in\n%s", want, report.Markdown())
		}
	}
	if strings.Contains(page, "large-sets") {
		t.Errorf("a case that did not run is in\n%s", report.Markdown())
	}
}
