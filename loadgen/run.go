package loadgen

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/paddock/paddock/wire"
)

const (
	// drainTime bounds the wait for the last replies.
	drainTime = sessionTimeout
	// parallelDials stays below the length of a server's queue of connections to accept.
	parallelDials = 32
)

// run is one load in progress. Its times are offsets from epoch.
type run struct {
	data     Data
	load     Load
	epoch    time.Time
	began    time.Duration
	stopAt   atomic.Int64
	refused  atomic.Bool // a client takes no more requests
	workers  []*worker
	active   sync.WaitGroup
	recorder recorder
}

func (r *run) now() time.Duration { return time.Since(r.epoch) }

// Run puts a load on the dataset. Failed requests are counted in the result, and
// are no error here. If ctx ends during the load, the result covers the time up to then.
func (d *Dataset) Run(ctx context.Context, load Load) (*Result, error) {
	if err := load.validate(); err != nil {
		return nil, err
	}
	r := &run{data: d.data, load: load, epoch: time.Now()}
	for number := range load.Connections {
		r.workers = append(r.workers, newWorker(r, d, number))
	}
	if err := r.connect(ctx); err != nil {
		r.close()
		return nil, err
	}
	r.load.Protocol = ZooKeeper
	if r.workers[0].client.Protocol() == wire.Native {
		r.load.Protocol = Native
	}
	r.supervise(ctx, r.start())
	r.close()
	for _, w := range r.workers {
		w.endBatch()
		d.account(w)
	}
	return r.recorder.result(r.data, r.load), nil
}

func (d *Dataset) account(w *worker) {
	d.sets += w.sets
	d.doubtfulSets += w.doubtfulSets
	made := w.generator.creations
	if w.lostContact || w.run.refused.Load() {
		made.deleted = 0 // any delete may have failed
	}
	if made.deleted < made.created {
		d.creations = append(d.creations, made)
	}
}

func (r *run) connect(ctx context.Context) error {
	dials, ctx := errgroup.WithContext(ctx)
	dials.SetLimit(parallelDials)
	for _, w := range r.workers {
		dials.Go(func() error { return w.connect(ctx, r.data.Server) })
	}
	return dials.Wait()
}

func (r *run) close() {
	var closes errgroup.Group
	closes.SetLimit(8 * parallelDials)
	for _, w := range r.workers {
		if w.client != nil {
			closes.Go(w.client.Close)
		}
	}
	_ = closes.Wait() // a session that is not closed expires, and owns no znode
}

// start returns a channel that closes when nothing is left to send or receive.
func (r *run) start() <-chan struct{} {
	r.began = r.now()
	r.recorder.open(r.began+r.load.Warmup, r.load)
	r.stopAt.Store(int64(r.began + r.load.Warmup + r.load.Duration))
	if r.load.Rate > 0 {
		r.active.Go(r.pace)
	} else {
		for _, w := range r.workers {
			w.startClosedLoop()
		}
	}
	done := make(chan struct{})
	go func() {
		r.active.Wait()
		close(done)
	}()
	return done
}

func (r *run) supervise(ctx context.Context, done <-chan struct{}) {
	ticker := time.NewTicker(r.load.Interval)
	defer ticker.Stop()
	until := func(offset time.Duration) bool {
		for limit := time.After(offset - r.now()); ; {
			select {
			case <-ticker.C:
				if r.load.OnProgress != nil {
					r.load.OnProgress(r.recorder.progress(r.now()))
				}
			case <-limit:
				return true
			case <-ctx.Done():
				return false
			case <-done:
				return false
			}
		}
	}
	warm := until(r.began + r.load.Warmup)
	callHook(r.load.OnStart)
	end := time.Duration(r.stopAt.Load())
	finished := warm && until(end)
	if !finished {
		end = min(end, r.now())
		r.stopAt.Store(int64(end))
		r.recorder.closeAt(end)
	}
	callHook(r.load.OnEnd)
	if r.load.Rate > 0 {
		<-done // the pacer bounds its own wait
		return
	}
	select {
	case <-done:
	case <-time.After(drainTime):
	}
}

func callHook(hook func()) {
	if hook != nil {
		hook()
	}
}
