package bench

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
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
	traits      trait
	run         func(*trial) error
}

type trait uint8

const (
	byDefault  trait = 1 << iota
	ownServers       // it kills, configures or weighs them
	anyLayer         // Apache's network layer does not bear on it, so one is run
	noApache
	alternating  // the systems take turns run by run
	twoProtocols // the native protocol takes turns too
)

// Default reports whether the experiment runs when none is named.
func (e Experiment) Default() bool { return e.traits&byDefault != 0 }

// Experiments lists the suite, in the order in which it runs.
func Experiments() []Experiment {
	return []Experiment{
		{"throughput", "reads and durable writes on one server", byDefault | alternating | twoProtocols, throughput},
		{"durability", "kill -9 under writes, then read everything back", byDefault | ownServers | anyLayer, durability},
		{"memory", "memory and restart time at a million znodes", byDefault | ownServers | anyLayer, memory},
		{"ensemble", "writes on three servers, which must keep their leader", byDefault, ensemble},
		{"failover", "time to the next write after kill -9 of the leader", byDefault | ownServers, failover},
		{"frozen", "time to the next write after the leader is stopped", byDefault | ownServers | anyLayer, frozen},
		{"workloads", "mixes, larger values, creates and deletes, and clients that do not pipeline", alternating, workloads},
		{"paper-throughput", "saturated throughput against the share of reads, on 1, 3 and 5 servers", 0, paperThroughput},
		{"paper-failures", "throughput over time while followers and leaders die and return", ownServers, paperFailures},
		{"paper-latency", "synchronous creates", 0, paperLatency},
		{"paper-barriers", "double barriers a second", 0, paperBarriers},
		{"latency", "latency against offered load, in an open loop", 0, latency},
		{"snapshot", "latency at half of peak load, with and without snapshots of a million znodes", ownServers, snapshotLatency},
		{"watchers", "one change told to 1,000 and to 10,000 watchers", 0, watchers},
		{"children", "listing 10,000 and 100,000 children", 0, children},
		{"sessions", "10,000 sessions with a request in flight on each", 0, sessions},
		{"outstanding", "200,000 writes in flight at once", 0, outstanding},
		{"memory-large", "memory and restart time at ten million znodes", ownServers | anyLayer, memoryLarge},
		{"allocations", "heap allocations for a read", ownServers | noApache, allocations},
		{"ceiling", "loopback echo and write plus fdatasync, with no server", ownServers | noApache, ceiling},
	}
}

func selectExperiments(names []string) ([]Experiment, error) {
	all := Experiments()
	for _, name := range names {
		if name != "all" && !slices.ContainsFunc(all, func(e Experiment) bool { return e.Name == name }) {
			return nil, fmt.Errorf("no experiment is named %q; --list shows them", name)
		}
	}
	return slices.DeleteFunc(all, func(e Experiment) bool {
		chosen := len(names) == 0 && e.Default() || slices.Contains(names, "all") || slices.Contains(names, e.Name)
		return !chosen
	}), nil
}

func (e Experiment) suits(s system, o *Options) bool {
	switch {
	case e.traits&ownServers != 0 && s.servers != "", e.traits&noApache != 0 && s.isApache():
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
		var trials []*trial
		for _, s := range o.systems() {
			if !e.suits(s, &o) {
				continue
			}
			t := &trial{ctx: ctx, options: &o, report: report, experiment: e.Name, system: s, column: s.name, protocol: loadgen.ZooKeeper}
			if trials = append(trials, t); e.traits&twoProtocols != 0 && !s.isApache() {
				trials = append(trials, t.native())
			}
		}
		e.runInTurn(trials)
	}
	report.Verdicts = report.judge(targets(o.Scale))
	return report, ctx.Err()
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
	if o.Dir, err = filepath.Abs(o.Dir); err != nil {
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
	if !o.PaddockOnly {
		r.Apache, err = apacheVersion(ctx, o)
	}
	return err
}
