package loadgen

import (
	"math/bits"
	"strings"
)

const (
	createdParent = "/new"
	writerDigits  = 6
	serialDigits  = 10
)

// names writes a dataset's paths into buffers of its own, so each is valid until the next call.
//
//	ROOT/PARENT/KEY        the keys, numbered in hexadecimal
//	ROOT/new/WRITERSERIAL  what a load creates
type names struct {
	keyPath, createdPath []byte
	parentAt, keyAt      int
	fanout               uint32
}

func newNames(root string, data Data) names {
	parent := root + "/" + zeros(hexDigits(data.parents()-1))
	return names{
		keyPath:     []byte(parent + "/" + zeros(hexDigits(data.Keys-1))),
		createdPath: []byte(root + createdParent + "/" + zeros(writerDigits+serialDigits)),
		parentAt:    len(root) + 1,
		keyAt:       len(parent) + 1,
		fanout:      uint32(data.Fanout),
	}
}

func (d Data) parents() int { return (d.Keys + d.Fanout - 1) / d.Fanout }

// siblings counts the keys under the parent of key.
func (d Data) siblings(key uint32) int { return min(d.Fanout, d.Keys-int(key)/d.Fanout*d.Fanout) }

func (n *names) parent(number uint32) []byte {
	putHex(n.keyPath[n.parentAt:n.keyAt-1], uint64(number))
	return n.keyPath[:n.keyAt-1]
}

func (n *names) key(key uint32) []byte {
	n.parent(key / n.fanout)
	putHex(n.keyPath[n.keyAt:], uint64(key))
	return n.keyPath
}

func (n *names) created(writer, serial uint64) []byte {
	putHex(n.createdPath[len(n.createdPath)-writerDigits-serialDigits:], writer<<(4*serialDigits)|serial)
	return n.createdPath
}

func putHex(digits []byte, x uint64) {
	for i := len(digits) - 1; i >= 0; i-- {
		digits[i] = "0123456789abcdef"[x&15]
		x >>= 4
	}
}

func hexDigits(x int) int { return max(1, (bits.Len(uint(x))+3)/4) }

func zeros(n int) string { return strings.Repeat("0", n) }
