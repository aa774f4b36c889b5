package client

import (
	"context"
	"fmt"
	"iter"
	"math"

	"github.com/paddock/paddock/wire"
)

// defaultStreamBuffer is how many bytes of changes a stream reads ahead.
const defaultStreamBuffer = 4 << 20

// Change is what a transaction did to one node.
type Change struct {
	Type    EventType // NodeCreated, NodeDataChanged or NodeDeleted
	Path    string
	Data    []byte
	Version int32
	Mzxid   int64
	Mtime   int64 // Unix milliseconds
}

// Update is the changes of the transaction at Zxid. A Listing is instead every
// node as of Zxid, as creations with parents first.
type Update struct {
	Zxid    int64
	Listing bool
	Changes []Change
}

// StreamOption configures [Client.OpenStream].
type StreamOption func(*streamConfig)

type streamConfig struct {
	subtree, listing bool
	after            int64
	bufferBytes      int
}

const fromNow = -1

// Subtree covers all the nodes below the path too.
func Subtree() StreamOption { return func(c *streamConfig) { c.subtree = true } }

// WithListing makes the first update a consistent listing, from which the changes go on.
func WithListing() StreamOption { return func(c *streamConfig) { c.listing = true } }

// After starts with the changes after a zxid, such as that of an earlier stream's last update.
func After(zxid int64) StreamOption { return func(c *streamConfig) { c.after = zxid } }

// WithStreamBuffer sets how many bytes of changes the stream reads ahead, by default 4 MiB.
func WithStreamBuffer(bytes int) StreamOption { return func(c *streamConfig) { c.bufferBytes = bytes } }

// Stream delivers every change in order, with no gap and no repeat, across
// reconnects. A slow consumer only pauses it, unless the server's history runs
// out: that ends it with [ErrHistoryLost]. It is for one consumer at a time.
type Stream struct {
	client  *Client
	path    string
	config  streamConfig
	request wire.Request
	wake    chan struct{}

	// The stream table's lock guards the rest.
	id       uint32 // on the server; 0 while paused
	open     bool   // the server has confirmed id
	position int64  // every change up to here is buffered or taken
	updates  []Update
	bytes    int
	err      error
}

// OpenStream follows the changes of a node, which need not exist, from now on.
// It needs the native protocol. ctx bounds only the opening.
func (c *Client) OpenStream(ctx context.Context, path string, options ...StreamOption) (*Stream, error) {
	s := &Stream{client: c, path: path, wake: make(chan struct{}, 1), request: wire.Request{Op: wire.OpOpenStream}}
	s.config = streamConfig{after: fromNow, bufferBytes: defaultStreamBuffer}
	for _, option := range options {
		option(&s.config)
	}
	if s.config.subtree {
		s.request.Flags = wire.FlagRecursive
	}
	err := c.setPath(&s.request, path)
	switch {
	case s.config.after < fromNow || s.config.listing && s.config.after != fromNow:
		err = fmt.Errorf("%w: After takes a zxid, and excludes WithListing", ErrBadArguments)
	case c.Protocol() != wire.Native:
		err = ErrNotSupported
	}
	if err != nil {
		return nil, opError(wire.OpOpenStream, path, err)
	}
	if s.config.listing {
		err = s.startWithListing(ctx)
	} else {
		err = s.start(ctx, s.config.after)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// start returns once the server has the stream.
func (s *Stream) start(ctx context.Context, after int64) error {
	t := &s.client.streams
	t.mu.Lock()
	defer t.mu.Unlock()
	s.position = after
	t.add(s)
	for !s.open && len(s.updates) == 0 {
		if err := s.wait(ctx); err != nil {
			return err
		}
	}
	return nil
}

// wait releases the table's lock until something happens to the stream.
func (s *Stream) wait(ctx context.Context) error {
	if s.err != nil {
		return s.err
	}
	s.client.streams.mu.Unlock()
	defer s.client.streams.mu.Lock()
	select {
	case <-s.wake:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Next waits for an update. A stream that has failed first gives those that it had received.
func (s *Stream) Next(ctx context.Context) (Update, error) {
	update, _, err := s.nextUpTo(ctx, math.MaxInt64)
	return update, err
}

// nextUpTo returns false once it is certain that no update up to zxid is left.
func (s *Stream) nextUpTo(ctx context.Context, zxid int64) (Update, bool, error) {
	t := &s.client.streams
	t.mu.Lock()
	defer t.mu.Unlock()
	for len(s.updates) == 0 && s.position < zxid {
		if err := s.wait(ctx); err != nil {
			return Update{}, false, err
		}
	}
	if len(s.updates) == 0 || s.updates[0].Zxid > zxid {
		return Update{}, false, nil
	}
	update := s.updates[0]
	s.updates[0] = Update{}
	s.updates = s.updates[1:]
	s.bytes -= update.size()
	if s.id == 0 && s.err == nil && s.bytes <= max(s.config.bufferBytes/2, 0) {
		t.open(s)
	}
	return update, true, nil
}

// All yields updates until the first error, which it yields too.
func (s *Stream) All(ctx context.Context) iter.Seq2[Update, error] {
	return func(yield func(Update, error) bool) {
		for {
			update, err := s.Next(ctx)
			if !yield(update, err) || err != nil {
				return
			}
		}
	}
}

// Close ends the stream and discards what it has buffered.
func (s *Stream) Close() {
	t := &s.client.streams
	t.mu.Lock()
	defer t.mu.Unlock()
	t.end(s, ErrClosed)
	s.updates, s.bytes = nil, 0
}

// size is what the update takes of a stream's buffer. A listing does not count against the buffer.
func (u *Update) size() int {
	const overhead = 80
	if u.Listing {
		return 0
	}
	size := overhead
	for i := range u.Changes {
		size += overhead + len(u.Changes[i].Path) + len(u.Changes[i].Data)
	}
	return size
}
