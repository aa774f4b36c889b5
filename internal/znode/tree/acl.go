package tree

import (
	"bytes"
	"unsafe"

	"github.com/paddock/paddock/wire"
)

// aclOverheadBytes estimates what an ACL costs in the table beside its text.
const aclOverheadBytes = 72

// aclTable holds each distinct ACL once. Id 0 is the open ACL.
type aclTable struct {
	entries []aclEntry // id-1
	ids     map[string]uint32
	freeIDs []uint32
	bytes   int64
}

type aclEntry struct {
	list  wire.ACLList // never modified
	users int
}

func (a *aclTable) list(id uint32) wire.ACLList {
	if id == 0 {
		return nil
	}
	return a.entries[id-1].list
}

func (a *aclTable) acquire(list wire.ACLList) uint32 {
	if len(list) == 0 {
		return 0
	}
	id := a.ids[string(list)]
	if id == 0 {
		id = a.add(bytes.Clone(list)[:len(list):len(list)])
	}
	a.entries[id-1].users++
	return id
}

func (a *aclTable) add(list wire.ACLList) (id uint32) {
	if n := len(a.freeIDs); n > 0 {
		id, a.freeIDs = a.freeIDs[n-1], a.freeIDs[:n-1]
	} else {
		a.entries = append(a.entries, aclEntry{})
		id = uint32(len(a.entries))
	}
	if a.ids == nil {
		a.ids = map[string]uint32{}
	}
	a.entries[id-1].list = list
	a.ids[unsafe.String(&list[0], len(list))] = id
	a.bytes += int64(len(list)) + aclOverheadBytes
	return id
}

func (a *aclTable) release(id uint32) {
	if id == 0 {
		return
	}
	e := &a.entries[id-1]
	if e.users--; e.users == 0 {
		delete(a.ids, string(e.list))
		a.bytes -= int64(len(e.list)) + aclOverheadBytes
		e.list = nil
		a.freeIDs = append(a.freeIDs, id)
	}
}
