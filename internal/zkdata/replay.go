package zkdata

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/paddock/paddock/internal/znode/tree"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

// The types of transaction.
const (
	typeCloseSession    = -11
	typeCreateSession   = -10
	typeError           = -1
	typeCreate          = 1
	typeDelete          = 2
	typeSetData         = 5
	typeSetACL          = 7
	typeCheck           = 13
	typeMulti           = 14
	typeCreate2         = 15
	typeReconfig        = 16
	typeCreateContainer = 19
	typeDeleteContainer = 20
	typeCreateTTL       = 21
)

type txnHead struct{ session, zxid, time int64 }

// replay applies one record of the log:
//
//	| session 8 | client's id 4 | zxid 8 | time 8 | type 4 | body | digest, optional |
//
// The snapshot may already hold its effect, or later ones, so no node's presence
// or absence is a fault.
func (l *loader) replay(payload []byte) error {
	d := &decoder{record: payload}
	session := d.int64()
	d.int32() // the client's id
	h := txnHead{session: session, zxid: d.int64(), time: d.int64()}
	kind := d.int32()
	// ZooKeeper 3.9 logs a malformed request as an error with the last zxid given out.
	// Before an epoch's first write, that is the epoch's start.
	if d.err != nil || h.zxid <= l.zxid {
		return d.err
	}
	epoch := txn.Epoch(h.zxid)
	opensEpoch := epoch > txn.Epoch(l.zxid) && h.zxid-txn.FirstZxid(epoch) <= 1
	if h.zxid != l.zxid+1 && !opensEpoch {
		const remedy = "put the missing log back, or have ZooKeeper write a newer snapshot"
		return fmt.Errorf("zxid %#x follows %#x, so transactions are missing: %s", h.zxid, l.zxid, remedy)
	}
	if opensEpoch {
		l.epochEnds[txn.Epoch(l.zxid)] = l.zxid
	}
	l.zxid = h.zxid
	l.transactions++
	switch kind {
	case typeCreateSession:
		l.reclaimEphemerals(h.session)
		l.openSession(h.session, d.int32())
	case typeCloseSession:
		l.reclaimEphemerals(h.session)
		if !onlyDigest(d.record) {
			for n := d.count(); n > 0 && d.err == nil; n-- {
				l.remove(d.buffer(), h.zxid)
			}
		}
		l.closeSession(h.session)
	case typeMulti:
		l.applyMulti(d, h)
	default:
		l.apply(d, kind, h)
	}
	return d.err
}

// onlyDigest reports a closeSession that lists no paths, as older versions and
// some settings write it. No list is as short as | version 4 | digest 8 | and
// starts with 2 or more.
func onlyDigest(body []byte) bool {
	d := decoder{record: body}
	return len(body) == 0 || len(body) == 12 && d.int32() >= 2
}

// applyMulti applies nothing if any entry failed: those before it keep their real bodies.
func (l *loader) applyMulti(d *decoder, h txnHead) {
	count := d.count()
	entries := *d
	for n := count; n > 0 && d.err == nil; n-- {
		kind := d.int32()
		d.bufferUpTo(maxRecordBytes) // skip the body
		if kind == typeError {
			return
		}
	}
	for n := count; n > 0 && d.err == nil; n-- {
		kind := entries.int32()
		body := decoder{record: entries.bufferUpTo(maxRecordBytes)}
		l.apply(&body, kind, h)
		d.err = body.err
	}
}

func (l *loader) apply(d *decoder, kind int32, h txnHead) {
	switch kind {
	case typeError, typeCheck:
	case typeCreate, typeCreate2, typeCreateContainer, typeCreateTTL:
		l.create(d, kind, h)
	case typeDelete, typeDeleteContainer:
		l.remove(d.buffer(), h.zxid)
	case typeSetData, typeReconfig:
		c := txn.Change{Op: wire.OpSetData, Path: d.buffer(), Data: d.buffer(), Version: d.int32()}
		l.builder.Replay(&c, h.zxid, h.time)
	case typeSetACL:
		c := txn.Change{Op: wire.OpSetACL, Path: d.buffer(), ACL: d.acl(), Version: d.int32()}
		l.builder.Replay(&c, h.zxid, h.time)
		delete(l.lackingACL, string(c.Path))
	default:
		d.fail("the transaction type %d is unknown", kind)
	}
}

func (l *loader) create(d *decoder, kind int32, h txnHead) {
	c := txn.Change{Op: wire.OpCreate, Path: d.buffer(), Data: d.buffer(), ACL: d.acl(), Version: -1}
	switch {
	case kind == typeCreateContainer:
		c.Lifetime = txn.Container
	case kind == typeCreateTTL:
		c.Lifetime = txn.TTL
	case d.bool():
		c.Lifetime, c.Owner = txn.Ephemeral, h.session
	}
	if len(d.record) > 0 { // very old logs lack the parent's counter
		c.Version = d.int32()
	}
	if kind == typeCreateTTL {
		c.Owner = d.int64() & ttlMask
	}
	if !wire.ValidPath(c.Path) || len(c.Path) == 1 {
		d.fail("%.200q %s", c.Path, invalidPathText)
	}
	if d.err != nil {
		return
	}
	t := l.builder.State().Tree
	parent := l.parentOf(c.Path)
	if parent == nil {
		return
	}
	existing := t.Find(c.Path)
	// A create's Version is its parent's new counter, which the snapshot may be past already.
	zxid := h.zxid
	if c.Version == -1 {
		c.Version = parent.Counter + 1
	}
	if c.Version <= parent.Counter {
		c.Version, zxid = parent.Counter, parent.Pzxid
	}
	if existing != 0 {
		// The node is this one or a later one. Only its ACL may be missing from the snapshot.
		l.builder.Replay(&txn.Change{Op: wire.OpSetACL, Path: c.Path, ACL: c.ACL, Version: t.Meta(existing).Aversion}, 0, 0)
	} else {
		l.builder.Replay(&c, h.zxid, h.time)
	}
	delete(l.lackingACL, string(c.Path))
	if m := *l.parentOf(c.Path); m.Counter != c.Version || m.Pzxid != zxid {
		m.Counter, m.Pzxid = c.Version, zxid
		parentPath, _ := wire.SplitPath(c.Path)
		r := t.Find(parentPath)
		d.err = l.builder.PutNode(parentPath, bytes.Clone(t.Data(r)), t.ACL(r), m)
	}
}

// remove also drops any children, which belong to a later node of that name.
func (l *loader) remove(path []byte, zxid int64) {
	if !wire.ValidPath(path) || len(path) == 1 {
		return
	}
	if parent := l.parentOf(path); parent != nil {
		l.builder.Replay(&txn.Change{Op: wire.OpDelete, Path: path}, max(zxid, parent.Pzxid), 0)
	}
}

func (l *loader) parentOf(path []byte) *tree.Meta {
	t := l.builder.State().Tree
	parentPath, _ := wire.SplitPath(path)
	if r := t.Find(parentPath); r != 0 {
		return new(t.Meta(r))
	}
	return nil
}

func (l *loader) openSession(id int64, timeout int32) {
	password := Password(id)
	l.builder.PutSession(id, timeout, txn.SecretOf(password[:]))
}

// reclaimEphemerals corrects nodes that were taken for TTL nodes because the snapshot's
// table lacks their session. ZooKeeper copies that table before the nodes.
func (l *loader) reclaimEphemerals(session int64) {
	lifetime, ttl := lifetimeOf(session)
	if lifetime != txn.TTL {
		return
	}
	st := l.builder.State()
	for _, r := range slices.Collect(st.ExpirableAfter(0)) {
		m := st.Tree.Meta(r)
		if m.Lifetime == txn.TTL && m.Owner == ttl && st.Tree.NumChildren(r) == 0 {
			m.Lifetime, m.Owner = txn.Ephemeral, session
			// PutNode fails only for a node that could not be in the tree.
			_ = l.builder.PutNode(st.Tree.AppendPath(nil, r), bytes.Clone(st.Tree.Data(r)), st.Tree.ACL(r), m)
		}
	}
}

func (l *loader) closeSession(id int64) {
	for path := range l.builder.State().EphemeralPaths(id) {
		l.remove(path, l.zxid)
	}
	l.builder.RemoveSession(id)
}
