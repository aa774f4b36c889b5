package state

import (
	"fmt"

	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/znode/tree"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

// Apply applies the next transaction and fills reply, which may be nil. The
// reply aliases t and never the tree. A transaction that does not fit the state
// means that replicas have diverged, and panics.
func (s *State) Apply(t *txn.Txn, reply *wire.Reply) {
	if reply == nil && t.RequestID > 0 {
		reply = &s.scratch
	}
	if reply != nil {
		reply.Reset(t.Op)
		reply.ID, reply.Zxid = t.RequestID, t.Zxid
	}
	failed := t.Failure.Err != wire.OK
	if !failed {
		s.applyChanges(t, reply)
		if t.Kind != txn.Write {
			s.applyKind(t)
		}
	} else if reply != nil {
		reportFailure(&t.Failure, reply)
	}
	if t.Seq > 0 || t.RequestID > 0 {
		if session := s.sessionOf(t); session != nil {
			s.recordWrite(session, t, reply)
		} else if !failed && t.Kind != txn.CloseSession {
			diverged(t, "its session is unknown", nil)
		}
	}
	s.Zxid = t.Zxid
}

func reportFailure(f *txn.Failure, reply *wire.Reply) {
	reply.Err = f.Err
	reply.Path = f.Path
	reply.Version = f.Version
	reply.Index, reply.Count = f.Index, f.Count
}

// ApplyBatch applies the transactions of b that follow Zxid. It fails if b
// leaves a gap or is malformed; in the second case part of it may be applied.
func (s *State) ApplyBatch(b txn.Batch) error {
	if b.Prev() > s.Zxid {
		return fmt.Errorf("the batch at zxid %#x follows %#x, but the state is at %#x", b.First(), b.Prev(), s.Zxid)
	}
	return s.EachTxn(b, func(t *txn.Txn) {
		if t.Zxid > s.Zxid {
			s.Apply(t, nil)
		}
	})
}

// EachTxn calls apply with each transaction of b. It decodes a group at a time,
// and looks the group's nodes up together, so that their cache misses overlap.
func (s *State) EachTxn(b txn.Batch, apply func(*txn.Txn)) error {
	// A larger slice of changes is let go after use, so that one large multi does not pin its memory.
	const keptChanges = 256
	if need := min(b.Count(), tree.LookaheadPaths); len(s.group) < need {
		s.group = append(s.group, make([]txn.Txn, need-len(s.group))...)
	}
	cursor := b.Txns()
	for {
		group := s.decodeGroup(&cursor)
		for i := range group {
			t := &group[i]
			apply(t)
			if cap(t.Changes) > keptChanges {
				t.Changes = nil
			}
		}
		s.ahead.Reset()
		if len(group) < len(s.group) {
			break
		}
	}
	if err := cursor.Err(); err != nil {
		return fmt.Errorf("the batch at zxid %#x: %w", b.First(), err)
	}
	return nil
}

// decodeGroup decodes the next few transactions, and finds the first node of each.
func (s *State) decodeGroup(cursor *txn.Cursor) []txn.Txn {
	count := 0
	for count < len(s.group) && cursor.Next(&s.group[count]) {
		changes := s.group[count].Changes
		// A loading tree overlaps the cache misses of its inserts by itself.
		if len(changes) > 0 && (changes[0].Op != wire.OpCreate || !s.Tree.IsLoading()) {
			s.ahead.Expect(changes[0].Path)
		}
		count++
	}
	s.ahead.Resolve(s.Tree)
	return s.group[:count]
}

func diverged(t *txn.Txn, why string, path []byte) {
	panic(fmt.Sprintf("state: cannot apply zxid %#x of session %#x: %s (path %.200q)", t.Zxid, t.Session, why, path))
}

func (s *State) applyChanges(t *txn.Txn, reply *wire.Reply) {
	for i := range t.Changes {
		c := &t.Changes[i]
		r := s.applyChange(t, c)
		if reply == nil {
			continue
		}
		result := reply
		switch t.Op {
		case wire.OpMulti:
			result = reply.AddResult(c.Op)
		case wire.OpDeleteTree:
			reply.Count++
		case wire.OpReconfig:
			reply.Data = c.Data
		}
		if c.Op == wire.OpCreate {
			result.Path = c.Path
		}
		if r != 0 && (c.WantStat || t.Op == wire.OpReconfig) {
			result.HasStat = true
			s.Stat(r, &result.Stat)
		}
	}
}

// applyChange returns the node that the change leaves, if any.
func (s *State) applyChange(t *txn.Txn, c *txn.Change) tree.Ref {
	switch c.Op {
	case wire.OpSetData:
		r := s.mustFind(t, c.Path)
		s.setData(r, c, t.Zxid, t.Time)
		return r
	case wire.OpSetACL:
		r := s.mustFind(t, c.Path)
		s.setACL(r, c)
		return r
	case wire.OpRaiseCounter:
		r := s.mustFind(t, c.Path)
		s.setCounter(r, c, t.Zxid)
		return r
	case wire.OpCreate:
		return s.applyCreate(t, c)
	case wire.OpDelete:
		r := s.mustFind(t, c.Path)
		if s.Tree.NumChildren(r) > 0 || IsReserved(c.Path) {
			diverged(t, "the node has children or is reserved", c.Path)
		}
		parentPath, _ := wire.SplitPath(c.Path)
		s.touchParent(s.Tree.Parent(r), parentPath, c, t.Zxid)
		s.remove(r, c.Path)
	}
	return 0
}

func (s *State) applyCreate(t *txn.Txn, c *txn.Change) tree.Ref {
	parentPath, name := wire.SplitPath(c.Path)
	parent := s.ahead.Parent(s.Tree, parentPath)
	if parent == 0 {
		diverged(t, "the parent is missing", c.Path)
	}
	if c.Lifetime == txn.Ephemeral && s.sessions[c.Owner] == nil {
		diverged(t, "the owner is unknown", c.Path)
	}
	var record Record
	record.setCreated(c, t.Zxid, t.Time)
	record.seal(c.Path)
	r, added := s.insert(parent, name, &record)
	if !added {
		diverged(t, "the node exists", c.Path)
	}
	s.touchParent(parent, parentPath, c, t.Zxid)
	return r
}

func (s *State) mustFind(t *txn.Txn, path []byte) tree.Ref {
	r := s.ahead.Find(s.Tree, path)
	if r == 0 {
		diverged(t, "the node is missing", path)
	}
	return r
}

func (s *State) applyKind(t *txn.Txn) {
	switch t.Kind {
	case txn.OpenSession:
		if s.sessions[t.Session] != nil {
			diverged(t, "the session exists", nil)
		}
		s.addSession(t.Session, t.Timeout, t.Secret)
	case txn.AttachSession:
		session := s.mustSession(t)
		session.Generation, session.Seq = t.Generation, 0
		session.Timeout = t.Timeout
	case txn.ClosingSession:
		s.mustSession(t).Closing = true
	case txn.CloseSession:
		if s.EphemeralCountOf(t.Session) > 0 {
			diverged(t, "the session still has ephemeral nodes", nil)
		}
		s.removeSession(s.mustSession(t))
	case txn.SetMembers:
		members, err := member.Decode(t.Members)
		if err != nil {
			diverged(t, err.Error(), nil)
		}
		s.Members = members
	}
}

// sessionOf returns the session of t, ready to be changed, or nil. It remembers
// the last one, since a session's writes come in runs.
func (s *State) sessionOf(t *txn.Txn) *Session {
	if s.lastSession == nil || s.lastSession.ID != t.Session {
		s.lastSession = s.sessions[t.Session]
	}
	if s.lastSession != nil && s.lastSession.freezes != s.freezes {
		s.lastSession = s.replaceFrozen(s.lastSession)
	}
	return s.lastSession
}

func (s *State) mustSession(t *txn.Txn) *Session {
	session := s.sessionOf(t)
	if session == nil {
		diverged(t, "its session is unknown", nil)
	}
	return session
}
