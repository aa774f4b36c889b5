package state

import (
	"math/bits"

	"github.com/zeebo/xxh3"

	"github.com/paddock/paddock/internal/znode/tree"
	"github.com/paddock/paddock/wire"
)

// The digest is a sum of terms: three for each node (Meta, data and ACL, each
// bound to the path) and one for each session. A change replaces only the terms
// it touches, so creating a child never rehashes the parent's data. Snapshots
// store the sum, which makes these functions part of their format.

// Digest returns a checksum of every node and of each session's id and secret.
// It detects accidents, and is no defence against forgery.
func (s *State) Digest() uint64 { return s.digest }

const (
	saltA = 0x9e3779b97f4a7c15
	saltB = 0xbf58476d1ce4e5b9
	saltC = 0x94d049bb133111eb
	saltD = 0xd6e8feb86659fd93
)

func mix(a, b uint64) uint64 {
	high, low := bits.Mul64(a, b)
	return high ^ low
}

// pathKey binds a term to its node.
type pathKey uint64

func keyOf(path []byte) pathKey { return pathKey(xxh3.Hash(path)) }

func (k pathKey) meta(m *tree.Meta) uint64 {
	key := uint64(k)
	versions := uint64(uint32(m.Version))<<32 | uint64(uint32(m.Aversion))
	rest := uint64(uint32(m.Counter))<<32 | uint64(m.Lifetime)
	return mix(key^uint64(m.Czxid), saltA^uint64(m.Mzxid)) +
		mix(key^uint64(m.Pzxid), saltB^uint64(m.Ctime)) +
		mix(key^uint64(m.Mtime), saltC^uint64(m.Owner)) +
		mix(key^versions, saltD^rest)
}

func (k pathKey) data(data []byte) uint64 {
	if data == nil {
		return 0
	}
	return mix(uint64(k)^saltA, xxh3.Hash(data))
}

func (k pathKey) acl(acl wire.ACLList) uint64 {
	if len(acl) == 0 {
		return 0
	}
	return mix(uint64(k)^saltB, xxh3.Hash(acl))
}

func (k pathKey) node(m *tree.Meta, data []byte, acl wire.ACLList) uint64 {
	return k.meta(m) + k.data(data) + k.acl(acl)
}

func (s *Session) digest() uint64 { return mix(uint64(s.ID)^saltC, xxh3.Hash(s.Secret[:])) }
