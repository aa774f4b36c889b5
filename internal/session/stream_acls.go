package session

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

const (
	maxPastACLBytes    = 32 << 20
	maxPastACLsPerPath = 8
	pastACLOverhead    = 128
)

// pastACLs are the ACLs that history has set. A node that was locked down and then
// deleted has no ACL left to guard its past. So a stream that starts in the past first
// scans the history up to its opening. A lane's streams share what has been found.
type pastACLs struct {
	byPath    map[string]pathACLs
	bytes     int
	newest    int64 // the zxid of the latest ACL found
	forgotten int64 // ACLs set up to here were dropped for want of room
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

func (s *stream) isScanningACLs() bool { return s.scanned < s.openedAt }

// scan notes the ACLs that a piece of history sets, and returns the bytes that it has read.
func (p *pastACLs) scan(history *piece) (read int) {
	t := new(txn.Txn)
	for _, batch := range history.batches {
		read += len(batch)
		for txns := batch.Txns(); txns.Next(t) && t.Zxid <= history.end; {
			for i := range t.Changes {
				change := &t.Changes[i]
				if change.Op == wire.OpSetACL && change.ACL != nil && t.Zxid > p.forgotten {
					p.note(t.Zxid, change)
				}
			}
		}
	}
	return read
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
		past.known = slices.Delete(past.known, 0, 1)
		past.forgotten = max(past.forgotten, oldest.zxid)
		p.bytes -= len(change.Path) + len(oldest.list) + pastACLOverhead
	}
	p.byPath[string(change.Path)] = past
	p.newest = max(p.newest, zxid)
	if p.bytes > maxPastACLBytes {
		*p = pastACLs{newest: p.newest, forgotten: p.newest}
	}
}

// lacks reports whether ACLs that s still needs have been dropped.
func (p *pastACLs) lacks(s *stream) bool { return s.cursor < min(p.forgotten, s.openedAt) }
