package state

import (
	"fmt"

	"github.com/paddock/paddock/internal/znode/tree"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

// Record is all of a node but its path and its children.
type Record struct {
	Data []byte
	ACL  wire.ACLList
	Meta tree.Meta

	digest uint64 // the node's terms, once sealed
}

// Check refuses a record that cannot stand at path, and readies a sound one for
// [Builder.PutRecord]. It needs no State, so other cores can do it during a load.
func (r *Record) Check(path []byte) error {
	if !wire.ValidPath(path) {
		return fmt.Errorf("%.200q is not a valid path", path)
	}
	if lifetime := r.Meta.Lifetime; lifetime > txn.TTL || lifetime != txn.Persistent && IsReserved(path) {
		return fmt.Errorf("node %.200q cannot have the lifetime %d", path, lifetime)
	}
	r.seal(path)
	return nil
}

func (r *Record) seal(path []byte) { r.digest = keyOf(path).node(&r.Meta, r.Data, r.ACL) }

// setCreated makes a zero r the node that c creates.
func (r *Record) setCreated(c *txn.Change, zxid, time int64) {
	r.Data, r.ACL = c.Data, c.ACL
	m := &r.Meta
	m.Czxid, m.Ctime = zxid, time
	m.Mzxid, m.Mtime = zxid, time
	m.Pzxid = zxid
	m.Lifetime, m.Owner = c.Lifetime, c.Owner
}
