package pipeline

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

// A node that was locked down and then deleted has no ACL left to guard its
// past. So a stream that starts in the past first surveys the history up to its
// opening, for the ACLs that were set. All streams share what has been found.

const (
	maxPastACLBytes    = 32 << 20
	maxPastACLsPerPath = 8
	pastACLOverhead    = 128
	// pastACLLife is how long the findings are kept once no stream is behind.
	pastACLLife = time.Minute
)

type pastACLs struct {
	byPath     map[string]pathACLs
	bytes      int
	from, upTo int64 // the history between these has been surveyed
	newest     int64 // the zxid of the latest finding
	forgotten  int64 // findings up to here were dropped for want of room
	usedAt     time.Time
}

// pathACLs are the latest distinct ACLs of one path.
type pathACLs struct {
	known     []pastACL
	forgotten int64 // the latest zxid of an ACL that made way for a newer one
}

// pastACL is an ACL that a path was given, most recently at zxid.
type pastACL struct {
	zxid int64
	list wire.ACLList
}

func (s *stream) surveying() bool { return s.surveyed < s.openedAt }

// skipKnown moves a survey past what has been surveyed before.
func (p *pastACLs) skipKnown(s *stream) {
	if s.surveying() && p.from <= s.surveyed {
		s.surveyed = max(s.surveyed, p.upTo)
	}
}

// survey reads a bounded piece of history for s, as far as upTo.
func (p *pastACLs) survey(s *stream, batches []txn.Batch, upTo int64) {
	t, budget := new(txn.Txn), fetchBytes
	for _, b := range batches {
		if b.Last() > upTo || budget <= 0 {
			break
		}
		budget -= len(b)
		for txns := b.Txns(); txns.Next(t); {
			for i := range t.Changes {
				if change := &t.Changes[i]; change.Op == wire.OpSetACL && change.ACL != nil && t.Zxid > p.forgotten {
					p.note(t.Zxid, change)
				}
			}
		}
		s.surveyed = max(s.surveyed, b.Last())
	}
	switch {
	case s.cursor > p.upTo:
		p.from, p.upTo = s.cursor, s.surveyed
	case s.surveyed >= p.from:
		p.from, p.upTo = min(p.from, s.cursor), max(p.upTo, s.surveyed)
	}
}

func (p *pastACLs) note(zxid int64, change *txn.Change) {
	if p.byPath == nil {
		p.byPath = map[string]pathACLs{}
	}
	past := p.byPath[string(change.Path)]
	if i := slices.IndexFunc(past.known, func(a pastACL) bool { return bytes.Equal(a.list, change.ACL) }); i >= 0 {
		past.known[i].zxid = max(past.known[i].zxid, zxid)
	} else {
		past.known = append(past.known, pastACL{zxid, bytes.Clone(change.ACL)})
		p.bytes += len(change.Path) + len(change.ACL) + pastACLOverhead
	}
	if len(past.known) > maxPastACLsPerPath {
		slices.SortFunc(past.known, func(a, b pastACL) int { return cmp.Compare(a.zxid, b.zxid) })
		oldest := past.known[0]
		past.known, past.forgotten = slices.Delete(past.known, 0, 1), max(past.forgotten, oldest.zxid)
		p.bytes -= len(change.Path) + len(oldest.list) + pastACLOverhead
	}
	p.byPath[string(change.Path)] = past
	if p.newest = max(p.newest, zxid); p.bytes > maxPastACLBytes {
		p.byPath, p.bytes, p.forgotten = nil, 0, p.newest
	}
}

// lacks reports whether findings that s still needs have been dropped.
func (p *pastACLs) lacks(s *stream) bool { return s.cursor < min(p.forgotten, s.openedAt) }

func (p *pastACLs) age(now time.Time, inUse bool) {
	if inUse {
		p.usedAt = now
	} else if p.upTo != 0 && now.Sub(p.usedAt) > pastACLLife {
		*p = pastACLs{}
	}
}

type visibility uint8

const (
	hidden visibility = iota
	visible
	undecidable // an ACL that bears on it has been forgotten
)

// visibilityOf also asks a node's later ACLs about its past, or history would
// give away what was written before the node was locked down.
func (s *stream) visibilityOf(zxid int64, change *txn.Change) visibility {
	c, r := s.conn, s.conn.r
	if !r.opts.ACL.Allows(change.ACL, c.who, wire.PermRead) {
		return hidden
	}
	if s.live {
		return visible
	}
	node := r.state.Tree.Find(change.Path)
	switch {
	case node != 0 && !c.mayRead(node):
		return hidden
	case node != 0 && r.state.Tree.Meta(node).Czxid <= zxid, change.Op == wire.OpDelete, zxid > s.openedAt:
		return visible
	}
	past := r.pastACLs.byPath[string(change.Path)]
	denies := func(a pastACL) bool { return a.zxid > zxid && !r.opts.ACL.Allows(a.list, c.who, wire.PermRead) }
	switch {
	case slices.ContainsFunc(past.known, denies):
		return hidden
	case past.forgotten > zxid:
		return undecidable
	}
	return visible
}
