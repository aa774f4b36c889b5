package client_test

import (
	"fmt"
	"testing"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/wire"
)

// inBackground runs a blocking call while the test plays the server.
func inBackground[T any](t *testing.T, call func() (T, error)) func() T {
	var value T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = call()
		done <- err
	}()
	return func() T {
		t.Helper()
		check(t, <-done)
		return value
	}
}

func entry(event wire.EventType, path, data string) wire.Entry {
	return wire.Entry{Event: event, Path: []byte(path), Data: []byte(data)}
}

func (p *peer) stream(open *wire.Request, zxid int64, entries ...wire.Entry) {
	p.send(wire.Reply{Op: wire.OpStreamEvent, Stream: open.Stream, Zxid: zxid, Entries: entries})
}

func nextUpdate(t *testing.T, s *client.Stream) string {
	t.Helper()
	update, err := s.Next(testContext(t))
	check(t, err)
	text := fmt.Sprint(update.Zxid)
	if update.Listing {
		text += " listing"
	}
	for _, change := range update.Changes {
		text += fmt.Sprintf(", %v %s=%s", change.Type, change.Path, change.Data)
	}
	return text
}

func openStream(t *testing.T, c *client.Client, options ...client.StreamOption) func() *client.Stream {
	ctx := testContext(t)
	return inBackground(t, func() (*client.Stream, error) { return c.OpenStream(ctx, "/s", options...) })
}

func TestStreamResumesFromItsProgress(t *testing.T) {
	f := newFake(t, wire.Native)
	c, p := f.connect()
	opened := openStream(t, c)
	open := p.serve(wire.OpOpenStream, wire.Reply{Zxid: 10})
	equal(t, open.Zxid, -1)
	s := opened()
	p.Close()

	p = f.accept()
	open = p.serve(wire.OpOpenStream, wire.Reply{Zxid: 30})
	equal(t, open.Zxid, 10)
	p.stream(open, 11, entry(wire.NodeCreated, "/s", "a"))
	p.stream(open, 15)
	p.settle(c)
	p.Close()

	p = f.accept()
	open = p.serve(wire.OpOpenStream, wire.Reply{Zxid: 30})
	equal(t, open.Zxid, 15)
	p.stream(open, 16, entry(wire.NodeDataChanged, "/s", "b"))
	p.send(wire.Reply{Op: wire.OpStreamEvent, Stream: open.Stream, Err: wire.ErrHistoryLost})
	equal(t, nextUpdate(t, s), "11, created /s=a")
	equal(t, nextUpdate(t, s), "16, changed /s=b")
	wantError(t, errOf(s.Next(testContext(t))), client.ErrHistoryLost)
}

func TestSlowConsumerPausesItsStream(t *testing.T) {
	c, p := newFake(t, wire.Native).connect()
	opened := openStream(t, c, client.After(4), client.WithStreamBuffer(1))
	open := p.serve(wire.OpOpenStream, wire.Reply{Zxid: 10})
	s := opened()
	p.stream(open, 5, entry(wire.NodeCreated, "/s", "a"))
	pause := p.expect(wire.OpCloseStream)
	equal(t, pause.Stream, open.Stream)
	equal(t, nextUpdate(t, s), "5, created /s=a")
	p.stream(open, 6, entry(wire.NodeDataChanged, "/s", "late"))
	p.answer(pause, wire.Reply{})
	open = p.serve(wire.OpOpenStream, wire.Reply{Zxid: 10})
	equal(t, open.Zxid, 5)
	p.stream(open, 6, entry(wire.NodeDataChanged, "/s", "b"))
	equal(t, nextUpdate(t, s), "6, changed /s=b")
	s.Close()
	wantError(t, errOf(s.Next(testContext(t))), client.ErrClosed)
}

func TestListingFoldsTheChangesBetweenItsPages(t *testing.T) {
	c, p := newFake(t, wire.Native).connect()
	opened := openStream(t, c, client.Subtree(), client.WithListing())
	p.serve(wire.OpTreePage, wire.Reply{Zxid: 10, More: true, Path: []byte("/s/c"),
		Entries: []wire.Entry{entry(0, "/s", ""), entry(0, "/s/b", "old"), entry(0, "/s/c", "gone")}})
	p.serve(wire.OpTreePage, wire.Reply{Zxid: 11, Err: wire.ErrReadOvertaken})
	equal(t, string(p.serve(wire.OpTreePage, wire.Reply{Zxid: 12, More: true, Path: []byte("/s/d")}).Cursor), "/s/c")
	p.serve(wire.OpTreePage, wire.Reply{Zxid: 14, Entries: []wire.Entry{entry(0, "/s/e", "second")}})
	open := p.serve(wire.OpOpenStream, wire.Reply{Zxid: 15})
	equal(t, open.Zxid, 10)
	p.stream(open, 11, entry(wire.NodeCreated, "/s/a", "behind"), entry(wire.NodeDeleted, "/s/c", ""))
	p.stream(open, 12, entry(wire.NodeDataChanged, "/s/b", "new"), entry(wire.NodeCreated, "/s/e", "first"))
	p.stream(open, 13, entry(wire.NodeDataChanged, "/s/e", "second"))
	p.stream(open, 15, entry(wire.NodeDeleted, "/s/a", ""))
	s := opened()
	equal(t, nextUpdate(t, s), "14 listing, created /s=, created /s/a=behind, created /s/b=new, created /s/e=second")
	equal(t, nextUpdate(t, s), "15, deleted /s/a=")
}

// A server echoes a position that it has not reached, and refuses a hello with a zxid that does not exist.
func TestStreamPositionIsNotTakenForStateSeen(t *testing.T) {
	f := newFake(t, wire.Native)
	c, p := f.connect()
	opened := openStream(t, c, client.After(1<<50))
	open := p.serve(wire.OpOpenStream, wire.Reply{Zxid: 10})
	opened()
	p.stream(open, 1<<50)
	p.settle(c)
	p.Close()
	equal(t, f.accept().hello.LastZxid, 10)
}
