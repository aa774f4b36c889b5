package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/paddock/paddock/internal/serverlist"
	"github.com/paddock/paddock/loadgen"
)

const recursiveWatchers = 200

func notificationsName(scale float64) string {
	return "notifications to " + counted(scaled(recursiveWatchers, scale), "recursive watchers")
}

// notifications counts what the watchers read while one client pipelines sets.
func notifications(t *trial) error {
	return t.onData(setup{servers: 1}, loadgen.DefaultData(), func(s subject) error {
		list, err := serverlist.Parse(s.address)
		if err != nil {
			return err
		}
		ctx, disconnect := context.WithCancel(t.ctx)
		defer disconnect()
		watch := func(s *rawSession) error { return s.do(watchTreeRequest("/")) }
		sessions, err := rawDialer{address: list.Nth(0)}.openMany(ctx, t.scaled(recursiveWatchers), watch)
		if err != nil {
			return err
		}
		w := startWatching(sessions)
		writes, err := t.timeNotifications(s, w)
		if err != nil {
			return err
		}
		defer time.AfterFunc(recoveryLimit, disconnect).Stop()
		return w.finish(writes)
	})
}

// timeNotifications records the rate of each run, and returns how many writes the runs measured.
func (t *trial) timeNotifications(s subject, w *watcherGroup) (writes int64, err error) {
	var began time.Time
	var before int64
	var rate float64
	load := t.load(loadgen.Reads(0))
	load.Connections = 1
	load.OnStart = func() {
		began = time.Now()
		before = w.delivered()
	}
	load.OnEnd = func() { rate = float64(w.delivered()-before) / time.Since(began).Seconds() }
	err = t.repeat(s, load, func(result *loadgen.Result, _ float64) {
		writes += result.Operations
		t.record(notificationsName(t.options.Scale), perSecond, rate)
	})
	return writes, err
}

// watcherGroup is sessions that count their notifications in the background.
type watcherGroup struct {
	sessions []*rawSession
	seen     []atomic.Int64
	readers  errgroup.Group
}

func startWatching(sessions []*rawSession) *watcherGroup {
	w := &watcherGroup{sessions: sessions, seen: make([]atomic.Int64, len(sessions))}
	for i, s := range sessions {
		w.readers.Go(func() error { return s.countNotifications(&w.seen[i], math.MaxInt64) })
	}
	return w
}

func (w *watcherGroup) delivered() (sum int64) {
	for i := range w.seen {
		sum += w.seen[i].Load()
	}
	return sum
}

// finish reads what is still on its way. It fails if a watcher was dropped or missed a write.
func (w *watcherGroup) finish(writes int64) (err error) {
	for _, s := range w.sessions {
		s.queue(syncRequest())
		err = errors.Join(err, s.flush())
	}
	if err := cmp.Or(w.readers.Wait(), err); err != nil {
		return fmt.Errorf("a watcher lost its connection: %w", err)
	}
	for i := range w.seen {
		if seen := w.seen[i].Load(); seen < writes {
			return fmt.Errorf("a watcher had %d notifications of %d writes", seen, writes)
		}
	}
	return nil
}
