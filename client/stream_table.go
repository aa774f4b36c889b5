package client

import (
	"bytes"
	"errors"
	"fmt"
	"sync"

	"github.com/paddock/paddock/wire"
)

// streamTable holds a client's streams. Each opening on the server has a fresh
// id, so that the late events of an earlier one match nothing.
type streamTable struct {
	mu     sync.Mutex
	all    map[*Stream]struct{}
	byID   map[uint32]*Stream
	lastID uint32
}

func (t *streamTable) add(s *Stream) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.all == nil {
		t.all, t.byID = map[*Stream]struct{}{}, map[uint32]*Stream{}
	}
	t.all[s] = struct{}{}
}

// open asks the server for the changes after s.position.
func (t *streamTable) open(s *Stream) {
	t.forget(s)
	t.lastID++
	for t.lastID == 0 || t.byID[t.lastID] != nil {
		t.lastID++
	}
	id := t.lastID
	s.id = id
	t.byID[id] = s
	s.request.Stream, s.request.Zxid = id, s.position
	err := s.client.Chain(&s.request, func(r *wire.Reply, err error) {
		t.mu.Lock()
		defer t.mu.Unlock()
		switch {
		case s.id != id: // the stream was paused, ended or opened again meanwhile
		case errors.Is(err, ErrConnectionLost) && s.position != fromNow:
			t.open(s)
		case err != nil:
			t.fail(s, err)
		default:
			t.opened(s, r)
		}
	})
	if err != nil {
		t.fail(s, err)
	}
}

// opened takes the server's answer, which comes before any event.
func (t *streamTable) opened(s *Stream, r *wire.Reply) {
	if err := s.checkServer(); err != nil {
		t.end(s, opError(wire.OpOpenStream, s.path, err))
		return
	}
	if r.Err != wire.OK {
		t.fail(s, r.Err)
		return
	}
	s.open = true
	s.ensemble = s.client.ensemble
	if s.position == fromNow {
		s.beginAt(r.Zxid)
	}
	signal(s.wake)
}

// checkServer says why the present server will not do for s. Only the reader may call it.
func (s *Stream) checkServer() error {
	c := s.client
	wanted := s.config.ensemble
	switch {
	case s.config.aclChanges && c.features&wire.FeatureStreamACLs == 0:
		return fmt.Errorf("%w to report changes of ACLs", ErrOldServer)
	case wanted != 0 && c.ensemble == 0:
		return fmt.Errorf("%w to name its ensemble", ErrOldServer)
	case wanted != 0 && wanted != c.ensemble:
		return fmt.Errorf("%w: %x, and this is %x", ErrOtherEnsemble, wanted, c.ensemble)
	}
	return nil
}

func (t *streamTable) forget(s *Stream) {
	delete(t.byID, s.id)
	s.id, s.open = 0, false
}

// pause closes the stream on the server.
func (t *streamTable) pause(s *Stream) {
	if s.id != 0 {
		// Chain fails only when the client is ending, which closes the server's stream too.
		_ = s.client.Chain(&wire.Request{Op: wire.OpCloseStream, Stream: s.id}, ignoreReply)
		t.forget(s)
	}
}

// fail ends a stream that the server no longer has.
func (t *streamTable) fail(s *Stream, cause error) {
	t.forget(s)
	t.end(s, opError(wire.OpOpenStream, s.path, cause))
}

func (t *streamTable) end(s *Stream, cause error) {
	t.pause(s)
	if s.err == nil {
		s.err = cause
	}
	delete(t.all, s)
	signal(s.wake)
}

func (t *streamTable) receive(r *wire.Reply) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := t.byID[r.Stream]
	switch {
	case s == nil:
		return
	case r.Err != wire.OK:
		t.fail(s, r.Err)
		return
	case r.Zxid <= s.position:
		return
	}
	s.position = r.Zxid
	signal(s.wake)
	if len(r.Entries) == 0 {
		if len(s.updates) == 0 {
			s.complete = r.Zxid
		}
		return
	}
	update := Update{Zxid: r.Zxid, Changes: make([]Change, len(r.Entries))}
	for i := range r.Entries {
		e := &r.Entries[i]
		update.Changes[i] = newChange(EventType(e.Event), s.client.clientPath(e.Path), bytes.Clone(e.Data), &e.Stat)
	}
	s.updates = append(s.updates, update)
	s.bytes += update.size()
	if s.bytes > s.config.bufferBytes {
		t.pause(s)
	}
}

func newChange(kind EventType, path string, data []byte, stat *Stat) Change {
	return Change{Type: kind, Path: path, Data: data, Version: stat.Version, Mzxid: stat.Mzxid, Mtime: stat.Mtime}
}

// reconnected reopens what the last connection had. An unanswered opening is resent like any request.
func (t *streamTable) reconnected() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for s := range t.all {
		if s.open {
			t.open(s)
		}
	}
}

// identityAdded ends the streams whose consumers expect to hear of all that becomes readable.
func (t *streamTable) identityAdded() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for s := range t.all {
		if s.config.aclChanges {
			t.end(s, opError(wire.OpOpenStream, s.path, fmt.Errorf("the client has a new identity: %w", ErrHistoryLost)))
		}
	}
}

func (t *streamTable) endAll(cause error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for s := range t.all {
		t.fail(s, cause)
	}
}
