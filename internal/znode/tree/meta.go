package tree

import "github.com/paddock/paddock/internal/znode/txn"

// Meta is what a node stores beside its data and ACL.
type Meta struct {
	Czxid, Mzxid, Pzxid, Ctime, Mtime, Owner int64
	Version, Aversion                        int32
	Counter                                  int32 // children ever created
	Lifetime                                 txn.Lifetime
}

// annex is the part of Meta that a persistent node has no use for until it gets
// a child or a new ACL. Most never do, and share the annex at index 0, all zeros.
type annex struct {
	pzxidOffset int64 // from czxid
	owner       int64
	aversion    int32
	counter     int32
	lifetime    txn.Lifetime
}

// Meta returns a node's metadata.
func (t *Tree) Meta(r Ref) (m Meta) {
	t.ReadMeta(r, &m)
	return m
}

// ReadMeta is Meta without a copy.
func (t *Tree) ReadMeta(r Ref, m *Meta) {
	n := t.node(r)
	a := t.annexes.At(n.annex)
	m.Czxid, m.Ctime = n.czxid, n.ctime
	m.Mzxid, m.Mtime = n.mzxid, n.mtime
	m.Version = n.version
	m.Pzxid = n.czxid + a.pzxidOffset
	m.Aversion = a.aversion
	m.Counter = a.counter
	m.Lifetime, m.Owner = a.lifetime, a.owner
}

// SetMeta replaces a node's metadata.
func (t *Tree) SetMeta(r Ref, m *Meta) {
	t.edits.note(r)
	n := t.node(r)
	n.czxid, n.ctime = m.Czxid, m.Ctime
	n.mzxid, n.mtime = m.Mzxid, m.Mtime
	n.version = m.Version
	if n.annex == 0 {
		if !m.needsAnnex() {
			return
		}
		n.annex = t.annexes.Alloc()
	}
	a := t.annexes.At(n.annex)
	a.pzxidOffset = m.Pzxid - m.Czxid
	a.aversion = m.Aversion
	a.counter = m.Counter
	a.lifetime, a.owner = m.Lifetime, m.Owner
}

func (m *Meta) needsAnnex() bool {
	return m.Pzxid != m.Czxid || m.Owner != 0 || m.Aversion != 0 || m.Counter != 0 || m.Lifetime != txn.Persistent
}
