package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/loadgen"
)

// trial is one experiment on one system.
type trial struct {
	ctx        context.Context
	options    *Options
	report     *Report
	experiment string
	system     system
	column     string
	protocol   loadgen.Protocol
	endTurn    func() // lets the other systems have their run
}

func (t *trial) logf(format string, arguments ...any) {
	fmt.Fprintf(t.options.Log, "%s, %s: %s\n", t.experiment, t.column, fmt.Sprintf(format, arguments...))
}

// record adds one run's figure.
func (t *trial) record(name string, u Unit, value float64) *Measurement {
	t.logf("%s: %s", name, u.format(value))
	return t.report.record(t.experiment, name, t.column, u, value)
}

// wants reports whether a case of the experiment is to run.
func (t *trial) wants(name string) bool {
	return !slices.ContainsFunc(t.options.Only, t.isOwnCase) ||
		slices.Contains(t.options.Only, t.experiment+"/"+name) ||
		slices.Contains(t.options.Only, t.experiment) ||
		slices.Contains(t.options.Only, "all")
}

func (t *trial) isOwnCase(name string) bool { return strings.HasPrefix(name, t.experiment+"/") }

// inBothProtocols does work in ZooKeeper's protocol and then, on Paddock, in the native one.
func (t *trial) inBothProtocols(work func(*trial) error) error {
	if err := work(t); err != nil || !t.hasNativeColumn() {
		return err
	}
	if err := work(t.native()); err != nil {
		return nativeError{err}
	}
	return nil
}

// nativeError is a failure that belongs in the native protocol's column.
type nativeError struct{ error }

func (e nativeError) Unwrap() error { return e.error }

func (t *trial) hasNativeColumn() bool { return !t.system.isApache() && !t.options.NoNative }

func (t *trial) native() *trial {
	native := *t
	native.column = t.column + nativeSuffix
	native.protocol = loadgen.Native
	return &native
}

func scaled(count int, scale float64) int { return max(2, int(float64(count)*scale+0.5)) }

func (t *trial) scaled(count int) int { return scaled(count, t.options.Scale) }

func counted(count int, noun string) string { return humanize.Comma(int64(count)) + " " + noun }

func serverCount(count int) string {
	if count == 1 {
		return "1 server"
	}
	return counted(count, "servers")
}

func (t *trial) warmup() time.Duration {
	if t.system.isApache() {
		return t.options.Warmup
	}
	return t.options.Warmup / 5
}

// briefWarmup is for a server that is warm, when only the connections are new.
func (t *trial) briefWarmup() time.Duration { return t.options.Warmup / 20 }

// load is the standard load: 16 connections with 128 requests in flight on each.
func (t *trial) load(mix loadgen.Mix) loadgen.Load {
	load := loadgen.DefaultLoad()
	load.Mix = mix
	load.Protocol = t.protocol
	load.Warmup, load.Duration = t.warmup(), t.options.Duration
	return load
}

// subject is a dataset on a cluster.
type subject struct {
	*cluster
	*loadgen.Dataset
}

// withData creates znodes for work, and audits them after it.
func (t *trial) withData(c *cluster, data loadgen.Data, work func(subject) error) error {
	data.Server = c.address
	dataset, err := loadgen.Create(t.ctx, data)
	if err != nil {
		return err
	}
	err = work(subject{c, dataset})
	if err == nil {
		err = dataset.Audit(t.ctx)
	}
	if len(c.nodes) == 0 {
		err = errors.Join(err, dataset.Remove(context.WithoutCancel(t.ctx)))
	}
	return err
}

func (t *trial) onData(s setup, data loadgen.Data, work func(subject) error) error {
	return t.on(s, func(c *cluster) error { return t.withData(c, data, work) })
}

// repeat runs a load that must not fail, and gives each run's result with the servers' CPU time.
func (t *trial) repeat(s subject, load loadgen.Load, each func(result *loadgen.Result, cpuSeconds float64)) error {
	for range t.options.Runs {
		result, cpuSeconds, err := t.runLoad(s, load)
		if err != nil {
			return err
		}
		each(result, cpuSeconds)
		t.endTurn()
		load.Seed++
		load.Warmup = t.briefWarmup()
	}
	return nil
}

// runLoad is one run of repeat.
func (t *trial) runLoad(s subject, load loadgen.Load) (result *loadgen.Result, cpuSeconds float64, err error) {
	var before, after usage
	var errBefore, errAfter error
	load.OnStart = chain(load.OnStart, func() { before, errBefore = s.usage() })
	load.OnEnd = chain(load.OnEnd, func() { after, errAfter = s.usage() })
	result, err = s.Run(t.ctx, load)
	if err != nil {
		return nil, 0, err
	}
	return result, after.cpuSeconds - before.cpuSeconds, errors.Join(t.ctx.Err(), result.Err(), errBefore, errAfter)
}

// chain adds to a hook that may be nil.
func chain(hook, next func()) func() {
	if hook == nil {
		return next
	}
	return func() {
		hook()
		next()
	}
}

// saturate records the throughput of a closed loop, and returns its median.
func (t *trial) saturate(name string, s subject, load loadgen.Load) (median float64, err error) {
	err = t.repeat(s, load, func(result *loadgen.Result, cpuSeconds float64) {
		m := t.record(name, perSecond, result.Throughput)
		median = m.Median
		if len(s.nodes) > 0 && result.Operations > 0 {
			m.CPUMicros = append(m.CPUMicros, cpuSeconds*1e6/float64(result.Operations))
		}
	})
	return median, err
}

// disturbed runs a load until script has returned. Only lost connections may fail its requests.
func (t *trial) disturbed(s subject, load loadgen.Load, script func() error) (*loadgen.Result, error) {
	ctx, stop := context.WithCancel(t.ctx)
	defer stop()
	var scriptErr error
	var scriptDone chan struct{}
	load.Duration = time.Hour
	load.OnStart = func() {
		scriptDone = make(chan struct{})
		go func() {
			defer close(scriptDone)
			defer stop()
			scriptErr = script()
		}()
	}
	result, err := s.Run(ctx, load)
	if scriptDone != nil {
		<-scriptDone
	}
	if err == nil && result.Errors > result.Lost {
		err = result.Err()
	}
	return result, errors.Join(err, scriptErr)
}

func (t *trial) connect(address string, options ...client.Option) (*client.Client, error) {
	if t.protocol == loadgen.ZooKeeper {
		options = append(options, client.WithZooKeeperProtocol())
	}
	return client.Connect(t.ctx, address, append(options, client.WithSessionTimeout(30*time.Second))...)
}

func millis(d time.Duration) float64 { return d.Seconds() * 1000 }
