package process

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit/servertest"
)

// ledger creates numbered nodes as fast as it can, and remembers which were acknowledged.
type ledger struct {
	root   string
	acked  atomic.Int64 // nodes 0 to acked-1
	stop   func()
	failed error
}

func entryData(i int64) string { return strings.Repeat(fmt.Sprint(i, ";"), 12) }

// startLedger writes through c, with up to window creates in flight, until stop or the first error.
func startLedger(t *testing.T, c *client.Client, root string, window int) *ledger {
	t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	must(t, c.EnsurePath(ctx, root))
	l := &ledger{root: root}
	futures := make(chan *client.Future[client.Node], window)
	var running sync.WaitGroup
	running.Go(func() {
		defer close(futures)
		for i := int64(0); ctx.Err() == nil; i++ {
			futures <- c.CreateAsync(context.Background(), fmt.Sprintf("%s/%d", root, i), []byte(entryData(i)))
		}
	})
	running.Go(func() {
		for f := range futures {
			if err := f.Err(context.Background()); err != nil && l.failed == nil {
				l.failed = err
				cancel()
			} else if l.failed == nil {
				l.acked.Add(1)
			}
		}
	})
	l.stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(func() {
		c.Close()
		l.stop()
	})
	return l
}

// advance waits until n more creates are acknowledged.
func (l *ledger) advance(t *testing.T, n int64) {
	t.Helper()
	target := l.acked.Load() + n
	servertest.Eventually(t, "more writes are acknowledged", func() bool { return l.acked.Load() >= target })
}

// audit checks that the nodes are a gapless run, whole, that covers every acknowledged one.
// It closes c, which would otherwise wait at the test's end for a server that may be gone.
func (l *ledger) audit(t *testing.T, c *client.Client) {
	t.Helper()
	defer c.Close()
	ctx := servertest.Context(t)
	must(t, c.Sync(ctx))
	count, highest := int64(0), int64(-1)
	for node, err := range c.Walk(ctx, l.root) {
		must(t, err)
		var i int64
		if _, err := fmt.Sscanf(node.Path, l.root+"/%d", &i); err != nil {
			continue
		}
		if string(node.Data) != entryData(i) {
			t.Fatalf("%s holds %q", node.Path, node.Data)
		}
		count, highest = count+1, max(highest, i)
	}
	if count != highest+1 || count < l.acked.Load() {
		t.Fatalf("%s has %d nodes up to number %d, and %d were acknowledged", l.root, count, highest, l.acked.Load())
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got the error %v, want %v", err, want)
	}
}
