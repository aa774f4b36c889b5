// Package acl decides who a connection is and what it may do, by ZooKeeper's
// schemes: world, auth, digest, ip, x509, sasl and super. It keeps no state and
// modifies no argument, so all of it is safe for concurrent use.
package acl

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"iter"
	"math"
	"strings"

	"github.com/paddock/paddock/wire"
)

const (
	schemeWorld  = "world"
	schemeAuth   = "auth"
	schemeDigest = "digest"
	schemeIP     = "ip"
	schemeX509   = "x509"
	schemeSASL   = "sasl"
	schemeSuper  = "super"

	maxIdentities       = 32
	maxIdentitiesBytes  = 16 << 10
	identityHeaderBytes = 3
)

// ErrTooManyIdentities is why a valid credential can be refused.
var ErrTooManyIdentities = fmt.Errorf(
	"a connection may have %d identities, of %d bytes in all", maxIdentities, maxIdentitiesBytes)

// Identities is the immutable set of a connection's identities, oldest first:
//
//	scheme length u8 | id length u16 | scheme | id
//
// It travels between servers as it is. Any bytes are safe to read: the set ends
// where they stop making sense. Nil is the empty set.
type Identities []byte

func (who Identities) all() iter.Seq2[[]byte, []byte] {
	return func(yield func(scheme, id []byte) bool) {
		rest := who
		for n := 0; n < maxIdentities && len(rest) >= identityHeaderBytes; n++ {
			schemeEnd := identityHeaderBytes + int(rest[0])
			end := schemeEnd + int(binary.BigEndian.Uint16(rest[1:]))
			if end > len(rest) || !yield(rest[identityHeaderBytes:schemeEnd], rest[schemeEnd:end]) {
				return
			}
			rest = rest[end:]
		}
	}
}

// With returns the set with one more identity, unless it is there already. It
// returns the same set and false past 32 identities or 16 KiB.
func (who Identities) With(scheme, id string) (Identities, bool) {
	count, size := 0, 0
	for heldScheme, heldID := range who.all() {
		if string(heldScheme) == scheme && string(heldID) == id {
			return who, true
		}
		count++
		size += identityHeaderBytes + len(heldScheme) + len(heldID)
	}
	grownSize := size + identityHeaderBytes + len(scheme) + len(id)
	if count == maxIdentities || grownSize > maxIdentitiesBytes || len(scheme) > math.MaxUint8 {
		return who, false
	}
	grown := append(make(Identities, 0, grownSize), who[:size]...)
	grown = append(grown, byte(len(scheme)))
	grown = binary.BigEndian.AppendUint16(grown, uint16(len(id)))
	grown = append(grown, scheme...)
	return append(grown, id...), true
}

// List returns the identities. A digest's id includes the hash of its password.
func (who Identities) List() []wire.Identity {
	var list []wire.Identity
	for scheme, id := range who.all() {
		list = append(list, wire.Identity{Scheme: string(scheme), ID: string(id)})
	}
	return list
}

// WhoAmI is List without the hashes, and so fit for a reply or a log.
func (who Identities) WhoAmI() []wire.Identity {
	list := who.List()
	for i := range list {
		if list[i].Scheme == schemeDigest {
			list[i].ID, _, _ = strings.Cut(list[i].ID, ":")
		}
	}
	return list
}

// Has reports whether any identity is of this scheme.
func (who Identities) Has(scheme string) bool {
	for held := range who.all() {
		if string(held) == scheme {
			return true
		}
	}
	return false
}

// IsSuper reports whether the connection skips every check.
func (who Identities) IsSuper() bool { return who.Has(schemeSuper) }

// matches reports whether an ACL entry names one of the identities.
func (who Identities) matches(scheme, pattern []byte) bool {
	if string(scheme) == schemeWorld {
		return string(pattern) == "anyone"
	}
	for heldScheme, id := range who.all() {
		switch {
		case !bytes.Equal(heldScheme, scheme):
		case string(scheme) == schemeIP:
			if addressMatches(id, pattern) {
				return true
			}
		case string(scheme) == schemeSASL && string(id) == "super", bytes.Equal(id, pattern):
			return true
		}
	}
	return false
}
