package client

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/paddock/paddock/wire"
)

// Change is what a transaction did to one node.
type Change struct {
	Type    EventType // NodeCreated, NodeDataChanged or NodeDeleted, unless WithACLChanges adds others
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
	complete int64  // every change up to here is taken
	reported int64  // the zxid of the last update that was taken
	ensemble uint64
	listing  *Update // until it is taken
	updates  []Update
	bytes    int
	err      error
}

// OpenStream follows the changes of a node, which need not exist, from now on.
// It needs the native protocol. ctx bounds only the opening.
//
// If the client may not read the node, now or later, the stream fails with [ErrNoAuth].
// As in [Client.Walk], an unreadable node below it is left out, with all below that.
func (c *Client) OpenStream(ctx context.Context, path string, options ...StreamOption) (*Stream, error) {
	s := &Stream{
		client:  c,
		path:    path,
		config:  streamConfig{after: fromNow, bufferBytes: defaultStreamBuffer},
		request: wire.Request{Op: wire.OpOpenStream},
		wake:    make(chan struct{}, 1),
	}
	for _, option := range options {
		option(&s.config)
	}
	if s.config.subtree {
		s.request.Flags = wire.FlagRecursive
	}
	err := c.setPath(&s.request, path)
	switch {
	case s.config.resumes && (s.config.after <= 0 || s.config.listing):
		err = fmt.Errorf("%w: Resume takes a checkpoint that is not zero, and excludes WithListing", ErrBadArguments)
	case s.config.after < fromNow || s.config.listing && s.config.after != fromNow:
		err = fmt.Errorf("%w: After takes a zxid, and excludes WithListing", ErrBadArguments)
	case c.Protocol() != wire.Native:
		err = ErrNotSupported
	}
	if err != nil {
		return nil, opError(wire.OpOpenStream, path, err)
	}
	c.streams.add(s) // before any page is read, so that it hears of a new identity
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
	if s.err != nil {
		return s.err
	}
	s.beginAt(after)
	t.open(s)
	for !s.open && len(s.updates) == 0 {
		if err := s.wait(ctx); err != nil {
			return err
		}
	}
	return nil
}

// beginAt puts the stream at zxid, and discards what it has buffered.
func (s *Stream) beginAt(zxid int64) {
	s.position = zxid
	s.complete = zxid
	s.reported = zxid
	s.updates, s.bytes = nil, 0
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
	s.client.streams.mu.Lock()
	defer s.client.streams.mu.Unlock()
	for {
		if update, ok := s.take(); ok {
			s.reported = update.Zxid
			return update, nil
		}
		if err := s.wait(ctx); err != nil {
			return Update{}, err
		}
	}
}

// take returns the next update that the consumer has asked for, if it is there.
func (s *Stream) take() (Update, bool) {
	if listing := s.listing; listing != nil {
		s.listing = nil
		return *listing, true
	}
	for len(s.updates) > 0 {
		update := s.pop()
		if !s.config.aclChanges {
			update.Changes = slices.DeleteFunc(update.Changes, Change.isACLChange)
		}
		if len(update.Changes) > 0 {
			return update, true
		}
	}
	progressIsDue := s.config.progress && s.complete > s.reported
	return Update{Zxid: s.complete}, progressIsDue
}

func (c Change) isACLChange() bool { return c.Type == NodeHidden || c.Type == NodeShown }

// pop takes the oldest update from the buffer, and resumes a paused stream that has room again.
func (s *Stream) pop() Update {
	update := s.updates[0]
	s.updates[0] = Update{}
	s.updates = s.updates[1:]
	s.bytes -= update.size()
	s.complete = update.Zxid
	if len(s.updates) == 0 {
		s.complete = s.position
	}
	if s.id == 0 && s.err == nil && s.bytes <= max(s.config.bufferBytes/2, 0) {
		s.client.streams.open(s)
	}
	return update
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
	if s.listing != nil {
		s.listing = nil
		s.ensemble, s.complete = 0, 0 // the checkpoint stays zero, since nobody took the listing
	}
	s.reported = s.complete
}

// size is what the update takes of a stream's buffer.
func (u *Update) size() int {
	const overhead = 80
	size := overhead
	for i := range u.Changes {
		size += overhead + len(u.Changes[i].Path) + len(u.Changes[i].Data)
	}
	return size
}
