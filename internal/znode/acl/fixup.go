package acl

import (
	"bytes"
	"hash/maphash"

	"github.com/paddock/paddock/wire"
)

const (
	// A list's size is that of ZooKeeper's encoding, whichever protocol brought it.
	maxListBytes       = 64 << 10
	listOverheadBytes  = 4
	entryOverheadBytes = 12

	// A valid entry has a scheme of two bytes or more, so a list within the
	// limit never fills the large table.
	smallTableSlots = 32
	largeTableSlots = 8192
	_               = uint(largeTableSlots - 1 - maxListBytes/(entryOverheadBytes+2))
)

// FixUp returns the list to store for a create or setACL by who: validated,
// without exact duplicates, and with each auth entry replaced by who's own
// identities. A list that needs no change is returned as it is, not copied.
func (p *Policy) FixUp(list wire.ACLList, who Identities) (wire.ACLList, wire.Code) {
	if list == nil {
		return nil, wire.OK
	}
	count, size := 0, listOverheadBytes
	hasAuth := false
	for entry := range list.All() {
		if string(entry.Scheme) == schemeAuth {
			hasAuth = true
		} else if !p.valid(entry.Scheme, entry.ID) {
			return nil, wire.ErrInvalidACL
		}
		count++
		size += entryOverheadBytes + len(entry.Scheme) + len(entry.ID)
	}
	switch {
	case count == 0:
		return nil, wire.ErrInvalidACL
	case hasAuth || size > maxListBytes || mayRepeat(list, count):
		return rebuild(list, who)
	}
	return list, wire.OK
}

func (p *Policy) valid(scheme, id []byte) bool {
	switch string(scheme) {
	case schemeWorld:
		return string(id) == "anyone"
	case schemeDigest:
		return !p.DigestDisabled && bytes.Count(bytes.TrimRight(id, ":"), []byte(":")) == 1
	case schemeIP:
		_, valid := parsePrefix(id)
		return valid
	case schemeX509:
		return p.X509 && validName(id)
	case schemeSASL:
		return p.SASL && validPrincipal(id)
	}
	return false
}

// validPrincipal accepts a name without a realm, or name[/host]@realm.
func validPrincipal(id []byte) bool {
	name, realm, hasRealm := bytes.Cut(id, []byte("@"))
	return !hasRealm || bytes.Count(name, []byte("/")) <= 1 && !bytes.ContainsAny(realm, "/@")
}

// mayRepeat is true for a list with a duplicate, and very rarely for another.
func mayRepeat(list wire.ACLList, count int) bool {
	if count == 1 {
		return false
	}
	if count <= smallTableSlots/2 {
		var table [smallTableSlots]uint64
		return hashesRepeat(list, table[:])
	}
	return mayRepeatLarge(list)
}

// mayRepeatLarge keeps its table out of the stack frame that short lists use.
//
//go:noinline
func mayRepeatLarge(list wire.ACLList) bool {
	var table [largeTableSlots]uint64
	return hashesRepeat(list, table[:])
}

func hashesRepeat(list wire.ACLList, table []uint64) bool {
	seed := maphash.MakeSeed()
	slots := uint64(len(table))
	for entry := range list.All() {
		scheme, id := maphash.Bytes(seed, entry.Scheme), maphash.Bytes(seed, entry.ID)
		sum := maphash.Comparable(seed, [3]uint64{uint64(entry.Perms), scheme, id})
		slot := sum % slots
		sum |= 1 // 0 marks an empty slot
		for ; table[slot] != 0; slot = (slot + 1) % slots {
			if table[slot] == sum {
				return true
			}
		}
		table[slot] = sum
	}
	return false
}

func rebuild(list wire.ACLList, who Identities) (wire.ACLList, wire.Code) {
	var creators []wire.Identity
	for _, identity := range who.List() {
		if identity.Scheme == schemeDigest || identity.Scheme == schemeSASL || identity.Scheme == schemeX509 {
			creators = append(creators, identity)
		}
	}
	var result []wire.ACL
	seen := make(map[wire.ACL]bool)
	size := listOverheadBytes
	for entry := range list.All() {
		given := wire.ACL{Perms: entry.Perms, Scheme: string(entry.Scheme), ID: string(entry.ID)}
		if seen[given] {
			continue
		}
		seen[given] = true
		named := []wire.Identity{{Scheme: given.Scheme, ID: given.ID}}
		if given.Scheme == schemeAuth {
			named = creators
		}
		for _, identity := range named {
			result = append(result, wire.ACL{Perms: given.Perms, Scheme: identity.Scheme, ID: identity.ID})
			size += entryOverheadBytes + len(identity.Scheme) + len(identity.ID)
		}
		if len(named) == 0 || size > maxListBytes {
			return nil, wire.ErrInvalidACL
		}
	}
	return wire.EncodeACL(result), wire.OK
}
