// Package state is all that the servers of an ensemble agree on: the tree, the
// sessions and the membership, as of one zxid.
//
// A State has one writer. Its owner holds a write lock around Apply and a read
// lock around everything else; reads change nothing. What a read returns may
// alias the State and is good until the next Apply, unless it says otherwise.
//
// The iterators named After cost O(log n) plus what they yield. No Apply may run
// during one: a long job stops, gives up the lock, and resumes after its last item.
package state

import (
	"iter"
	"sync"

	"github.com/tidwall/btree"

	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/znode/tree"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

// State is the result of applying every transaction up to Zxid.
type State struct {
	Tree    *tree.Tree // read only
	Zxid    int64
	Members member.Set

	sessions     map[int64]*Session
	sessionOrder btree.Map[int64, *Session] // the same sessions, in order
	digest       uint64
	results      resultTotals

	// Derived from the tree.
	ephemerals ephemeralIndex
	expirable  btree.Set[tree.Ref]
	quotaRoot  tree.Ref // among the first nodes made, so compaction never moves it

	// freezes counts the calls of FreezeSessions. They run under the owner's read
	// lock, so freezeMu orders them among themselves.
	freezeMu sync.Mutex
	freezes  uint32

	// Only the writer uses these.
	lastSession *Session
	scratch     wire.Reply
	ahead       tree.Lookahead
	group       []txn.Txn // the transactions that EachTxn has decoded ahead
}

// New returns the state before any transaction. It must be closed.
func New() *State {
	s := &State{Tree: tree.New(), sessions: map[int64]*Session{}, ephemerals: newEphemeralIndex()}
	s.Tree.SetData(tree.Root, []byte{})
	root := Record{Data: []byte{}}
	root.seal([]byte("/"))
	s.track(tree.Root, &root)
	readOnly := wire.EncodeACL([]wire.ACL{{Perms: wire.PermRead, Scheme: "world", ID: "anyone"}})
	zookeeper := s.addReserved(tree.Root, "/zookeeper", Record{})
	s.addReserved(zookeeper, member.ConfigPath, Record{ACL: readOnly, Meta: tree.Meta{Aversion: -1}})
	s.quotaRoot = s.addReserved(zookeeper, quotaPath, Record{})
	return s
}

func (s *State) addReserved(parent tree.Ref, path string, record Record) tree.Ref {
	record.Data = []byte{}
	record.seal([]byte(path))
	_, name := wire.SplitPath([]byte(path))
	r, _ := s.insert(parent, name, &record)
	return r
}

const quotaPath = "/zookeeper/quota"

// IsReserved reports whether path names one of the four nodes that always exist.
func IsReserved(path []byte) bool {
	switch string(path) {
	case "/", "/zookeeper", member.ConfigPath, quotaPath:
		return true
	}
	return false
}

// Close frees the tree's memory. Nothing may use the State afterwards. The time
// grows with the tree, so an owner that replaces a State closes it outside the lock.
func (s *State) Close() { s.Tree.Close() }

// Stat fills stat with what clients see of a node.
func (s *State) Stat(r tree.Ref, stat *wire.Stat) {
	var m tree.Meta
	s.Tree.ReadMeta(r, &m)
	children := int32(s.Tree.NumChildren(r))
	stat.Czxid, stat.Ctime = m.Czxid, m.Ctime
	stat.Mzxid, stat.Mtime = m.Mzxid, m.Mtime
	stat.Pzxid = m.Pzxid
	stat.Version = m.Version
	stat.Aversion = m.Aversion
	stat.Cversion = 2*m.Counter - children // every create, plus every delete
	stat.DataLength = int32(len(s.Data(r)))
	stat.NumChildren = children
	stat.EphemeralOwner = 0
	if m.Lifetime == txn.Ephemeral {
		stat.EphemeralOwner = m.Owner
	}
}

// Data returns the data that clients see in a node.
func (s *State) Data(r tree.Ref) []byte {
	if path := s.reportedPath(r); path != nil {
		return s.usageText(path)
	}
	return s.Tree.Data(r)
}

// Stamp is [tree.Tree.Stamp], except that a quota's stats node has none: what
// clients see in it changes without a write to it.
func (s *State) Stamp(r tree.Ref) tree.Stamp {
	if r == 0 || s.reportedPath(r) != nil {
		return tree.Stamp{}
	}
	return s.Tree.Stamp(r)
}

// ExpirableAfter yields, in rising order, the container and TTL nodes whose
// references follow after. An after of 0 yields them all.
func (s *State) ExpirableAfter(after tree.Ref) iter.Seq[tree.Ref] {
	return func(yield func(tree.Ref) bool) {
		s.expirable.Ascend(after, func(r tree.Ref) bool { return r == after || yield(r) })
	}
}
