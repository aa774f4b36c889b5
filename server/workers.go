package server

import (
	"sync"
	"time"

	"github.com/paddock/paddock/pipeline"
)

// snapshotRest is the pause after each step of a snapshot that is not urgent. A step takes about a fifth as long.
const snapshotRest = time.Millisecond

// signal wakes one goroutine. Signals that are raised before it runs count as one.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// workers gives each of the replica's step functions a goroutine.
type workers struct {
	signals [pipeline.Workers]signal
	core    coreRunner
	running sync.WaitGroup

	failOnce sync.Once
	failed   chan struct{}
	err      error
}

func newWorkers() *workers {
	w := &workers{failed: make(chan struct{})}
	for i := range w.signals {
		w.signals[i] = newSignal()
	}
	w.core.wanted = w.signals[pipeline.Core]
	return w
}

func (w *workers) wake(worker pipeline.Worker) { w.signals[worker].raise() }

func (w *workers) start(s *Server) {
	fail := func(err error) {
		w.failOnce.Do(func() {
			w.err = err
			close(w.failed)
			go s.stop()
		})
	}
	w.core.fail = fail
	w.running.Go(func() { w.core.run(s.replica, s.network, s.life.Done()) })
	for worker := pipeline.Core + 1; worker < pipeline.Workers; worker++ {
		w.running.Go(func() {
			if err := w.run(s, worker); err != nil {
				fail(err)
			}
		})
	}
}

func (w *workers) wait() error {
	w.running.Wait()
	return w.err
}

func (w *workers) run(s *Server, worker pipeline.Worker) error {
	stopped := s.life.Done()
	for {
		more, err := s.replica.Step(worker)
		if err != nil {
			return err
		}
		if worker == pipeline.Snapshotter && s.replica.SnapshotCanRest() {
			time.Sleep(snapshotRest)
		}
		if more {
			w.wake(worker)
		}
		select {
		case <-w.signals[worker]:
		case <-stopped:
			return nil
		}
	}
}
