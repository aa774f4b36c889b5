package bench

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func (r *Report) add(experiment, name, system string, u Unit, samples ...float64) (m *Measurement) {
	for _, sample := range samples {
		m = r.record(experiment, name, system, u, sample)
	}
	return m
}

func sampleReport() *Report {
	r := &Report{Options: DefaultOptions()}
	r.add("throughput", readsName, paddock, perSecond, 1300, 1100, 1200).CPUMicros = []float64{0.7, 0.5, 0.6}
	r.add("throughput", readsName, paddockNative, perSecond, 1500)
	r.add("throughput", readsName, "Apache nio", perSecond, 80)
	r.add("throughput", readsName, "Apache netty", perSecond, 100)
	r.add("failover", failoverName, paddock, milliseconds, 100)
	r.add("failover", failoverName, "Apache nio", milliseconds, 400)
	r.add("failover", failoverName, "Apache netty", milliseconds, 600)
	r.add("frozen", frozenName, paddock, milliseconds, 2001)
	r.add("ensemble", electionsName, paddock, count, 0)
	r.add("children", childrenName(10_000), paddock, milliseconds, 2)
	r.add("children", childrenName(100_000), paddock, milliseconds, 18)
	r.add("outstanding", "200,000 writes in flight, peak memory", paddock, mebibytes, 513)
	r.Verdicts = r.judge(targets(1))
	return r
}

func TestMedianAndSpread(t *testing.T) {
	for _, c := range []struct {
		samples        []float64
		median, spread float64
	}{
		{[]float64{5}, 5, 0},
		{[]float64{30, 10, 20}, 20, 0.5},
		{[]float64{9, 1, 3, 5}, 4, 1},
		{[]float64{0, 0}, 0, 0},
	} {
		m := new(Report).add("e", "n", paddock, count, c.samples...)
		if m.Median != c.median || m.Spread != c.spread || !slices.Equal(m.Samples, c.samples) {
			t.Errorf("%v gave %+v", c.samples, m)
		}
	}
}

func TestVerdictsTakeApachesBetterLayer(t *testing.T) {
	var got []string
	for _, v := range sampleReport().Verdicts {
		got = append(got, strings.Join(v.row(), "; "))
	}
	want := []string{
		"1 server, reads: Paddock against Apache; 12x; at least 12x; met",
		"next write after kill -9 of the leader: Paddock against Apache; 4x; at least 5x; MISSED",
		"next write after the leader freezes; 2,001 ms; at most 2,000 ms; MISSED",
		"3 servers, elections under load; 0; at most 0; met",
		"1 server, reads: native against ZooKeeper's protocol; 1.25x; at least 1.3x; MISSED",
		"listing 100,000 children: against a tenth as many; 9x; at most 10x; met",
		"200,000 writes in flight, peak memory; 513 MiB; at most 512 MiB; MISSED",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
}

func TestTargetsAreShownOnlyOnRequest(t *testing.T) {
	r := sampleReport()
	for _, asked := range []bool{false, true} {
		r.Options.Targets = asked
		page := strings.ToLower(r.Markdown())
		if strings.Contains(page, "target") != asked || strings.Contains(page, "missed") != asked {
			t.Errorf("with Targets %v, got\n%s", asked, page)
		}
	}
}

func TestAFailedExperimentGetsNoVerdict(t *testing.T) {
	r := sampleReport()
	r.Failures = []Failure{{"throughput", "Apache netty", "it broke"}}
	if verdicts := r.judge(targets(1)); len(verdicts) != len(r.Verdicts)-2 {
		t.Errorf("got %v", verdicts)
	}
	if r.advantage(readsName) != "" || r.advantage(failoverName) != "4x" {
		t.Errorf("the leads are wrong in\n%s", r.Markdown())
	}
	if r.Err() == nil || !strings.Contains(r.Markdown(), "FAILED: throughput on Apache netty") {
		t.Error("the failure is not reported")
	}
}

func TestAReportSaysHowItFellShort(t *testing.T) {
	for name, c := range map[string]struct {
		change          func(*Options)
		short, oneLayer bool
	}{
		"defaults":  {func(*Options) {}, false, false},
		"one run":   {func(o *Options) { o.Runs = 1 }, true, false},
		"one layer": {func(o *Options) { o.ApacheLayers = []string{"netty"} }, false, true},
		"no Apache": {func(o *Options) { o.ApacheLayers, o.PaddockOnly = []string{"netty"}, true }, false, false},
	} {
		o := DefaultOptions()
		c.change(&o)
		page := (&Report{Options: o, Shortened: o.shortened()}).Markdown()
		saysShort := strings.Contains(page, "Do not quote")
		saysOneLayer := strings.Contains(page, "Only Apache's netty")
		if saysShort != c.short || saysOneLayer != c.oneLayer {
			t.Errorf("%s: got\n%s", name, page)
		}
	}
}

func TestSavedReport(t *testing.T) {
	r, dir := sampleReport(), t.TempDir()
	r.plot(Figure{Name: "log", LogX: true, LogY: true}, paddock, 1, 100)
	r.plot(Figure{Name: "log"}, paddock, 2, 0) // which no logarithmic axis can show
	r.plot(Figure{Name: "empty", LogY: true}, apache, 0, 0)
	if err := r.Save(dir); err != nil {
		t.Fatal(err)
	}
	read := func(name string) string {
		content, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			t.Fatal(err)
		}
		return string(content)
	}
	page := strings.Join(strings.Fields(read("report.md")), " ")
	for _, want := range []string{
		"| 1 server, reads | 1,200/s ±8% (0.6 µs) | 1,500/s | 80/s | 100/s | 12x |",
		"(log.svg)",
	} {
		if !strings.Contains(page, want) {
			t.Errorf("%q is not in\n%s", want, page)
		}
	}
	if !strings.Contains(read("log.svg"), ">Paddock<") {
		t.Error("the plot does not name its curve")
	}
	var back Report
	err := json.Unmarshal([]byte(read("results.json")), &back)
	if err != nil || !reflect.DeepEqual(back.Measurements, r.Measurements) {
		t.Errorf("the measurements do not read back: %v", err)
	}
}
