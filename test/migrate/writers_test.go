//go:build compat

package migrate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit/servertest"
)

// writers are sessions that each hold an ephemeral node, and create one node after another.
type writers struct {
	t       *testing.T
	clients []*client.Client
	stop    context.CancelFunc
	running sync.WaitGroup

	mu    sync.Mutex
	acked [][]ack // by writer
}

type ack struct {
	path  string
	czxid int64
	at    time.Time
}

func startWriters(t *testing.T, addresses string) *writers {
	const count, pause = 6, 5 * time.Millisecond
	ctx, stop := context.WithCancel(t.Context())
	w := &writers{t: t, stop: stop, acked: make([][]ack, count)}
	for i := range count {
		c := connect(t, addresses)
		create(t, c, fmt.Sprint("/session-", i), nil, client.Ephemeral())
		w.clients = append(w.clients, c)
	}
	for i, c := range w.clients {
		w.running.Go(func() {
			for n := 0; ctx.Err() == nil; n++ {
				node, err := c.Create(ctx, fmt.Sprintf("/write-%d-%d", i, n), nil)
				switch {
				case err == nil:
					w.mu.Lock()
					w.acked[i] = append(w.acked[i], ack{node.Path, node.Stat.Czxid, time.Now()})
					w.mu.Unlock()
				case ctx.Err() == nil && !errors.Is(err, client.ErrOutcomeUnknown) && !errors.Is(err, client.ErrConnectionLost):
					t.Errorf("writer %d: %v", i, err)
					return
				}
				time.Sleep(pause)
			}
		})
	}
	t.Cleanup(w.finish)
	return w
}

func (w *writers) finish() {
	w.stop()
	w.running.Wait()
}

// awaitProgress waits until every writer has had some more writes acknowledged.
func (w *writers) awaitProgress() {
	w.t.Helper()
	const writes = 30
	since := time.Now()
	servertest.Eventually(w.t, "every writer gets on", func() bool {
		w.mu.Lock()
		defer w.mu.Unlock()
		return !slices.ContainsFunc(w.acked, func(acks []ack) bool { return len(acks) < writes || acks[len(acks)-writes].at.Before(since) })
	})
}

// gaps are the longest times without an acknowledged write.
type gaps struct{ service, writer time.Duration }

func (g gaps) String() string {
	return fmt.Sprintf("%v (%v for one writer)", g.service, g.writer)
}

func (w *writers) gapsSince(since time.Time) (longest gaps) {
	w.mu.Lock()
	defer w.mu.Unlock()
	longestIn := func(acks []ack) (gap time.Duration) {
		for i := 1; i < len(acks); i++ {
			if acks[i].at.After(since) {
				gap = max(gap, acks[i].at.Sub(acks[i-1].at))
			}
		}
		return gap.Round(time.Millisecond)
	}
	for _, acks := range w.acked {
		longest.writer = max(longest.writer, longestIn(acks))
	}
	all := slices.Concat(w.acked...)
	slices.SortFunc(all, func(a, b ack) int { return a.at.Compare(b.at) })
	longest.service = longestIn(all)
	return longest
}

// wantNothingLost ends the writing, and requires every acknowledged write and every session on each Paddock.
func (w *writers) wantNothingLost(all hosts, filler int) {
	t := w.t
	w.finish()
	acked := slices.Concat(w.acked...)
	for _, h := range all {
		h.paddock.WaitServing()
		ctx := servertest.Context(t)
		c := servertest.Connect(t, h.paddock.Addr) // in the native protocol, so this is not ZooKeeper
		must(t, c.Sync(ctx))
		stat := func(path string) client.Stat {
			found, err := c.Exists(ctx, path)
			if found == nil {
				t.Fatalf("server %d lacks %s (%v)", h.paddock.ID, path, err)
			}
			return *found
		}
		for _, a := range acked {
			if got := stat(a.path).Czxid; got != a.czxid {
				t.Fatalf("server %d has %s at zxid %#x, not %#x", h.paddock.ID, a.path, got, a.czxid)
			}
		}
		for i, writer := range w.clients {
			must(t, writer.Err())
			if got := stat(fmt.Sprint("/session-", i)).EphemeralOwner; got != writer.Session().ID {
				t.Errorf("server %d has %#x as the session of writer %d", h.paddock.ID, got, i)
			}
		}
		if got := int(stat("/filler").NumChildren); got != filler {
			t.Errorf("server %d has %d of %d nodes", h.paddock.ID, got, filler)
		}
	}
	for _, c := range w.clients {
		must(t, c.Close()) // while the servers still run
	}
	t.Logf("all %d acknowledged writes and %d sessions are on every server; the longest gap was %v",
		len(acked), len(w.clients), w.gapsSince(time.Time{}))
}
