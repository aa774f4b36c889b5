package wire

import (
	"iter"
	"slices"
	"unsafe"
)

// Perm is a set of permissions.
type Perm int32

// Permissions.
const (
	PermRead Perm = 1 << iota
	PermWrite
	PermCreate
	PermDelete
	PermAdmin
	PermAll Perm = 1<<iota - 1
)

// ACL grants permissions to an identity.
type ACL struct {
	Perms      Perm
	Scheme, ID string
}

// ACLEntry is an ACL that aliases its list.
type ACLEntry struct {
	Perms      Perm
	Scheme, ID []byte
}

// Identity is a name that a connection has proved.
type Identity struct{ Scheme, ID string }

// ACLList is an encoded list of ACLs, the same in both protocols and on disk.
// The nil list gives world:anyone every permission; a list with no entries is
// not nil.
//
//	| count 4 | perms 4, length 4, scheme, length 4, id | …     big-endian
type ACLList []byte

// minACLBytes is the size of an entry with an empty scheme and id.
const minACLBytes = 12

const openACL = "\x00\x00\x00\x01\x00\x00\x00\x1f\x00\x00\x00\x05world\x00\x00\x00\x06anyone"

// EncodeACL encodes entries.
func EncodeACL(entries []ACL) ACLList {
	b := appendInt32(nil, int32(len(entries)))
	for _, e := range entries {
		b = appendInt32(b, int32(e.Perms))
		b = appendZKString(b, []byte(e.Scheme))
		b = appendZKString(b, []byte(e.ID))
	}
	return canonicalACL(b)
}

func canonicalACL(b []byte) ACLList {
	if len(b) == 0 || string(b) == openACL {
		return nil
	}
	return b
}

// All yields the entries. It stops early at malformed bytes.
func (l ACLList) All() iter.Seq[ACLEntry] {
	return func(yield func(ACLEntry) bool) {
		if len(l) == 0 {
			l = ACLList(openACL)
		}
		in := newReader(l)
		for n := in.Int32(); n > 0; n-- {
			e := ACLEntry{Perm(in.Int32()), in.zkBytes(), in.zkBytes()}
			if in.Failed() || !yield(e) {
				return
			}
		}
	}
}

// Decode returns a copy of the entries.
func (l ACLList) Decode() []ACL {
	in := newReader(l)
	entries := slices.Grow([]ACL(nil), min(max(int(in.Int32()), 0), len(l)/minACLBytes))
	for e := range l.All() {
		entries = append(entries, ACL{e.Perms, string(e.Scheme), string(e.ID)})
	}
	return entries
}

func (r *reader) zkACL() ACLList {
	start := r.Rest()
	n := int(r.Int32())
	r.chargeList(max(n, 0), minACLBytes, int(unsafe.Sizeof(ACL{}))) // for Decode
	for ; n > 0 && !r.Failed(); n-- {
		r.Int32()
		r.zkBytes()
		r.zkBytes()
	}
	return canonicalACL(start[:len(start)-r.Len()])
}

func (r *reader) nativeACL() ACLList {
	in := newReader(r.text())
	if in.Len() == 0 {
		return nil
	}
	list := in.zkACL()
	if in.Failed() || in.Len() > 0 {
		r.Fail()
	}
	return list
}

func appendZKACL(b []byte, l ACLList) []byte {
	if len(l) == 0 {
		return append(b, openACL...)
	}
	return append(b, l...)
}
