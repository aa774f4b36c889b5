package compat

import (
	"encoding/binary"
	"slices"
)

// The encoding and the numbers are spelled out here, so that package wire does not check itself.

const (
	opCreate          = 1
	opDelete          = 2
	opExists          = 3
	opGetData         = 4
	opSetData         = 5
	opGetACL          = 6
	opSetACL          = 7
	opGetChildren     = 8
	opSync            = 9
	opPing            = 11
	opGetChildren2    = 12
	opCheck           = 13
	opMulti           = 14
	opCreate2         = 15
	opReconfig        = 16
	opCheckWatches    = 17
	opRemoveWatches   = 18
	opCreateContainer = 19
	opCreateTTL       = 21
	opMultiRead       = 22
	opAuth            = 100
	opSetWatches      = 101
	opSASL            = 102
	opGetEphemerals   = 103
	opCountAll        = 104
	opSetWatches2     = 105
	opAddWatch        = 106
	opWhoAmI          = 107
	opClose           = -11

	errMarshalling = -5
	errNoAuth      = -102
	errNoWatcher   = -121

	// null stands for a string or buffer of length -1.
	null = "<null>"
)

type jute []byte

func (j jute) int(v int) jute    { return binary.BigEndian.AppendUint32(j, uint32(v)) }
func (j jute) long(v int64) jute { return binary.BigEndian.AppendUint64(j, uint64(v)) }
func (j jute) frame() jute       { return append(jute{}.int(len(j)), j...) }

func (j jute) bool(v bool) jute {
	if v {
		return append(j, 1)
	}
	return append(j, 0)
}

func (j jute) text(s string) jute {
	if s == null {
		return j.int(-1)
	}
	return append(j.int(len(s)), s...)
}

func (j jute) texts(list []string) jute {
	j = j.int(len(list))
	for _, s := range list {
		j = j.text(s)
	}
	return j
}

type aclEntry struct {
	perms      int
	scheme, id string
}

func (j jute) acl(list []aclEntry) jute {
	if list == nil {
		return j.int(-1)
	}
	j = j.int(len(list))
	for _, e := range list {
		j = j.int(e.perms).text(e.scheme).text(e.id)
	}
	return j
}

// juteReader yields zeros past the end, and remembers that it did.
type juteReader struct {
	rest  []byte
	short bool
}

func (r *juteReader) take(n int) []byte {
	if n > len(r.rest) {
		r.rest, r.short = nil, true
		return make([]byte, 8)
	}
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}

func (r *juteReader) int() int    { return int(int32(binary.BigEndian.Uint32(r.take(4)))) }
func (r *juteReader) long() int64 { return int64(binary.BigEndian.Uint64(r.take(8))) }
func (r *juteReader) bool() bool  { return r.take(1)[0] != 0 }

func (r *juteReader) text() string {
	n := r.int()
	if n < 0 {
		return null
	}
	return string(r.take(n))
}

func (r *juteReader) vector(item func() string) []string {
	n := r.int()
	if n < 0 {
		return []string{null}
	}
	var items []string
	for ; n > 0 && !r.short; n-- {
		items = append(items, item())
	}
	return items
}

func (r *juteReader) set(item func() string) []string {
	return slices.Sorted(slices.Values(r.vector(item)))
}
