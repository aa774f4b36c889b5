package tree

import (
	"bytes"
	"unsafe"

	"github.com/paddock/paddock/wire"
)

const (
	// aclOverheadBytes estimates what an ACL costs in the table beside its text.
	aclOverheadBytes = 72
	// The table grows by chunks, so that adding an ACL never copies more than one.
	aclChunkEntries = 1024
)

// aclTable holds each distinct ACL once. Id 0 is the open ACL.
type aclTable struct {
	chunks [][]aclEntry // the entries, from id 1
	lastID uint32
	freeID uint32 // the first in a list of unused entries
	ids    map[string]uint32
	bytes  int64
}

type aclEntry struct {
	list     wire.ACLList // never modified
	users    uint32
	nextFree uint32
}

func (a *aclTable) entry(id uint32) *aclEntry {
	return &a.chunks[(id-1)/aclChunkEntries][(id-1)%aclChunkEntries]
}

func (a *aclTable) list(id uint32) wire.ACLList {
	if id == 0 {
		return nil
	}
	return a.entry(id).list
}

func (a *aclTable) acquire(list wire.ACLList) uint32 {
	if len(list) == 0 {
		return 0
	}
	id := a.ids[string(list)]
	if id == 0 {
		id = a.add(bytes.Clone(list)[:len(list):len(list)])
	}
	a.entry(id).users++
	return id
}

func (a *aclTable) add(list wire.ACLList) uint32 {
	if a.ids == nil {
		a.ids = map[string]uint32{}
	}
	id := a.newID()
	a.entry(id).list = list
	a.ids[unsafe.String(&list[0], len(list))] = id
	a.bytes += int64(len(list)) + aclOverheadBytes
	return id
}

func (a *aclTable) newID() uint32 {
	if id := a.freeID; id != 0 {
		a.freeID = a.entry(id).nextFree
		return id
	}
	if a.lastID%aclChunkEntries == 0 {
		a.chunks = append(a.chunks, nil)
	}
	last := &a.chunks[len(a.chunks)-1]
	*last = append(*last, aclEntry{})
	a.lastID++
	return a.lastID
}

func (a *aclTable) release(id uint32) {
	if id == 0 {
		return
	}
	e := a.entry(id)
	e.users--
	if e.users == 0 {
		delete(a.ids, string(e.list))
		a.bytes -= int64(len(e.list)) + aclOverheadBytes
		*e = aclEntry{nextFree: a.freeID}
		a.freeID = id
	}
}
