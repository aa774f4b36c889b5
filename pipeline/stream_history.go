package pipeline

import (
	"bytes"

	"github.com/paddock/paddock/internal/ensemble/zab"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

// catchUp serves streams that are behind, a bounded piece of history per step and in turn.
type catchUp struct {
	behind   []*stream
	fetching bool
	pastACLs pastACLs
	reached  []*stream // scratch
}

func (r *Replica) catchUpStreams() (more bool) {
	r.pastACLs.age(r.now, len(r.behind) > 0 || r.fetching)
	for range len(r.behind) {
		s := r.behind[0]
		r.behind = r.behind[1:]
		s.conn.mu.Lock()
		gone, room, cursor := s.closed || s.conn.phase != open, s.conn.hasOutputRoom(0), s.cursor
		s.conn.starved = s.conn.starved || !room
		s.conn.mu.Unlock()
		if r.pastACLs.skipKnown(s); s.surveying() {
			cursor = s.surveyed
		}
		batches, inMemory := r.node.Log().After(min(cursor, r.state.Zxid))
		switch {
		case gone:
		case room && inMemory:
			r.advance(s, batches, r.state.Zxid)
			return len(r.behind) > 0
		case room && !r.fetching:
			r.fetching = true
			r.fetch(fetchJob{Fetch: zab.Fetch{After: cursor}, stream: s, upTo: r.state.Zxid})
		default:
			r.behind = append(r.behind, s)
		}
	}
	return false
}

// streamFetched takes history from the log, where only what was applied at the time of asking is certain.
func (r *Replica) streamFetched(job fetchJob, batches []txn.Batch) {
	r.fetching = false
	if len(batches) > 0 {
		r.advance(job.stream, batches, job.upTo)
	} else {
		r.loseStream(job.stream)
	}
}

// advance gives s its next piece of history.
func (r *Replica) advance(s *stream, batches []txn.Batch, upTo int64) {
	switch {
	case r.pastACLs.lacks(s):
		r.warn("ending a stream whose history has too many changes of ACLs", "client", s.conn.client.Address, "limit", maxPastACLBytes)
		r.loseStream(s)
	case s.surveying():
		r.pastACLs.survey(s, batches, upTo)
		r.behind = append(r.behind, s)
	case !r.replay(s, batches, upTo):
		r.warn("ending a stream whose history has too many ACLs of one path", "client", s.conn.client.Address, "limit", maxPastACLsPerPath)
		r.loseStream(s)
	}
}

func (r *Replica) loseStream(s *stream) {
	r.mu.RLock()
	s.conn.mu.Lock()
	if !s.closed {
		event := r.streamEvent(s, s.cursor)
		event.Err, event.Path = wire.ErrHistoryLost, s.path
		s.conn.send(event)
		s.conn.closeStream(s.id)
	}
	s.conn.mu.Unlock()
	r.mu.RUnlock()
	r.touch(s.conn)
}

// replay sends s its changes in batches, as far as upTo and as its room allows.
// It stops at one that its client may or may not be allowed to see.
func (r *Replica) replay(s *stream, batches []txn.Batch, upTo int64) (decided bool) {
	c, t := s.conn, new(txn.Txn)
	c.mu.Lock()
	defer c.mu.Unlock()
	if s.closed {
		return true
	}
	budget := fetchBytes
	for _, b := range batches {
		if b.Last() > upTo || budget <= 0 || !c.hasOutputRoom(0) {
			break
		}
		budget -= len(b)
		for txns := b.Txns(); txns.Next(t); {
			if t.Zxid > s.cursor && !r.sendChanges(s, t) {
				return false
			}
			s.cursor = max(s.cursor, t.Zxid)
		}
	}
	r.markProgress(s, s.cursor)
	if s.live = s.cursor >= r.state.Zxid; !s.live {
		r.behind = append(r.behind, s)
	}
	return true
}

func (s *stream) covers(path []byte) bool {
	if s.recursive {
		return wire.IsWithin(path, s.path)
	}
	return bytes.Equal(path, s.path)
}
