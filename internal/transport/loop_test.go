package transport

import (
	"errors"
	"io"
	"log/slog"
	"net"
	"os"
	"runtime"
	"sync"
	"testing"

	"github.com/paddock/paddock/internal/session"
)

func TestSocketsArePolledBetweenSteps(t *testing.T) {
	lane := startLane(t)
	lane.do(func() { lane.busy = true })
	p := lane.adopt(t, newPair(t, plain), nil)
	for range 10 {
		p.roundTrip(t)
	}
}

// countdown is a lane whose Step has more to do until left is zero.
type countdown struct {
	fakeLane
	left int
	done chan struct{}
}

func (c *countdown) Step() bool {
	c.left--
	if c.left == 0 {
		close(c.done)
	}
	return c.left > 0
}

func TestOneWakeBeforeStartStepsUntilDone(t *testing.T) {
	loop, err := NewLoop(slog.New(slog.DiscardHandler))
	check(t, err)
	lane := &countdown{left: 100, done: make(chan struct{})}
	loop.Wake()
	check(t, loop.Start(lane))
	<-lane.done
	loop.Close()
	loop.Wake()
	if lane.left != -1 {
		t.Errorf("%d further steps, want only the one at Close", -lane.left)
	}
}

func TestNoWakeIsLost(t *testing.T) {
	lane := startLane(t)
	var wakers sync.WaitGroup
	for range 4 {
		wakers.Go(func() {
			for range 2000 {
				lane.do(func() {})
			}
		})
	}
	wakers.Wait()
}

func TestCloseLeavesNothingBehind(t *testing.T) {
	newPair(t, plain) // Go's own poller opens its descriptors on first use
	descriptors := countDescriptors(t)
	goroutines := runtime.NumGoroutine()
	forEachVersion(t, func(t *testing.T, version uint16) {
		lane := startLane(t)
		idle := lane.adopt(t, newPair(t, version), nil)
		paused := lane.adopt(t, newPair(t, version), nil)
		full := lane.adopt(t, newPair(t, version), nil)
		lane.do(func() {
			paused.echo.paused = true
			full.echo.unsent = make([]byte, flood)
			full.echo.pump()
		})
		check(t, paused.send([]byte("unread")))
		lane.loop.Close()
		for _, p := range []*pair{idle, paused, full} {
			<-p.closed
			if !p.echo.lost {
				t.Error("Lost was not called")
			}
		}
		late := newPair(t, version)
		err := lane.loop.Adopt(late.server, session.Client{}, nil, func() { t.Error("closed was called") })
		if !errors.Is(err, net.ErrClosed) {
			t.Errorf("Adopt after Close returned %v", err)
		}
	})
	eventually(t, "the descriptors to close", func() bool { return countDescriptors(t) <= descriptors })
	eventually(t, "the goroutines to end", func() bool { return runtime.NumGoroutine() <= goroutines })
}

func TestCloseWithoutStartClosesAdoptedSockets(t *testing.T) {
	loop, err := NewLoop(slog.New(slog.DiscardHandler))
	check(t, err)
	p := newPair(t, plain)
	check(t, loop.Adopt(p.server, session.Client{}, nil, func() { close(p.closed) }))
	loop.Close()
	<-p.closed
	if _, err := p.client.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("read %v, want EOF", err)
	}
	if err := loop.Start(&fakeLane{}); !errors.Is(err, net.ErrClosed) {
		t.Errorf("Start after Close returned %v", err)
	}
}

func TestAdoptRefusesOtherConnections(t *testing.T) {
	conn, _ := net.Pipe()
	if err := startLane(t).loop.Adopt(conn, session.Client{}, nil, func() {}); err == nil {
		t.Error("adopted a pipe")
	}
}

func countDescriptors(t *testing.T) int {
	folder, err := os.Open("/dev/fd")
	check(t, err)
	defer folder.Close()
	names, err := folder.Readdirnames(0)
	check(t, err)
	return len(names)
}
