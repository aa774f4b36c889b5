package bench

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/shirou/gopsutil/v4/cpu"
	"github.com/shirou/gopsutil/v4/disk"
	"github.com/shirou/gopsutil/v4/mem"

	"github.com/paddock/paddock/loadgen"
)

// Experiment is one selectable part of the suite.
type Experiment struct {
	Name, About string
	// Cases are the parts that can run alone, as "experiment/case".
	Cases  []string
	traits trait
	run    func(*trial) error
}

type trait uint8

const (
	byDefault    trait = 1 << iota
	ownServers         // it kills, configures or weighs them
	anyLayer           // Apache's network layer does not bear on it, so one is run
	inProcess          // it runs no server binary, so there is nothing to compare
	alternating        // the systems take turns run by run
	twoProtocols       // the native protocol takes turns too
)

// Default reports whether the experiment runs when none is named.
func (e Experiment) Default() bool { return e.traits&byDefault != 0 }

// answersTo reports whether name selects the experiment, or one of its cases.
func (e Experiment) answersTo(name string) bool {
	if caseName, found := strings.CutPrefix(name, e.Name+"/"); found {
		return slices.Contains(e.Cases, caseName)
	}
	return name == e.Name || name == "all"
}

func selectExperiments(names []string) ([]Experiment, error) {
	all := Experiments()
	for _, name := range names {
		if !slices.ContainsFunc(all, func(e Experiment) bool { return e.answersTo(name) }) {
			return nil, fmt.Errorf("no experiment is named %q; --list shows them", name)
		}
	}
	return slices.DeleteFunc(all, func(e Experiment) bool {
		chosen := len(names) == 0 && e.Default() || slices.ContainsFunc(names, e.answersTo)
		return !chosen
	}), nil
}

func (e Experiment) suits(s system, o *Options) bool {
	switch {
	case e.traits&ownServers != 0 && s.servers != "":
		return false
	case e.traits&inProcess != 0 && (s.isApache() || o.Against != ""):
		return false
	case e.traits&anyLayer != 0 && s.layer != "":
		return s.layer == o.ApacheLayers[0]
	}
	return true
}

// Run runs the chosen experiments. When ctx ends, it returns the report so far with the
// error, and the experiment in progress counts as failed.
func Run(ctx context.Context, o Options) (*Report, error) {
	experiments, err := selectExperiments(o.Only)
	if err != nil {
		return nil, err
	}
	if err := o.validate(); err != nil {
		return nil, err
	}
	report := &Report{Date: time.Now().UTC().Truncate(time.Second), Options: o, Shortened: o.shortened()}
	if err := report.survey(ctx, &o); err != nil {
		return nil, err
	}
	for _, e := range experiments {
		if ctx.Err() != nil {
			break
		}
		if o.Against != "" {
			e.runPairs(ctx, &o, report)
		} else {
			e.runInTurn(e.trials(ctx, &o, report))
		}
	}
	if o.Against == "" {
		report.Verdicts = report.judge(targets(o.Scale))
	}
	return report, ctx.Err()
}

// trials has one trial for each column that takes turns. They all record into report.
func (e Experiment) trials(ctx context.Context, o *Options, report *Report) (trials []*trial) {
	for _, s := range o.systems() {
		if !e.suits(s, o) {
			continue
		}
		t := &trial{
			ctx:        ctx,
			options:    o,
			report:     report,
			experiment: e.Name,
			system:     s,
			column:     s.name,
			protocol:   loadgen.ZooKeeper,
		}
		trials = append(trials, t)
		if e.traits&twoProtocols != 0 && t.hasNativeColumn() {
			trials = append(trials, t.native())
		}
	}
	return trials
}

// survey describes the machine, and refuses one on which the figures would mean nothing.
func (r *Report) survey(ctx context.Context, o *Options) (err error) {
	r.Machine = fmt.Sprintf("%s/%s, %s, %d cores", runtime.GOOS, runtime.GOARCH, runtime.Version(), runtime.NumCPU())
	if processors, err := cpu.Info(); err == nil && len(processors) > 0 {
		r.Machine += " of " + processors[0].ModelName
	}
	if memory, err := mem.VirtualMemory(); err == nil {
		r.Machine += ", " + humanize.IBytes(memory.Total)
	}
	if o.external() {
		return nil
	}
	o.Dir, err = filepath.Abs(o.Dir)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(o.Dir, 0o755); err != nil {
		return err
	}
	volume, err := disk.Usage(o.Dir)
	if err != nil {
		return err
	}
	if volume.Fstype == "tmpfs" || volume.Fstype == "ramfs" {
		return fmt.Errorf("%s is on %s, where fsync does nothing; give --dir a folder on a disk", o.Dir, volume.Fstype)
	}
	if o.startsApache() {
		r.Apache, err = apacheVersion(ctx, o)
	}
	return err
}
