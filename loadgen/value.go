package loadgen

import "encoding/binary"

// A value is a stamp, unique to its write, and then words computed from the stamp
// and the key. One reply is thus enough to detect a damaged value or another key's,
// and values do not compress. A value no longer than a stamp is checked only for its length.
const (
	stampBytes  = 8
	goldenRatio = 0x9e3779b97f4a7c15
)

func scramble(x uint64) uint64 {
	x = (x ^ x>>32) * goldenRatio
	x = (x ^ x>>29) * goldenRatio
	return x ^ x>>32
}

func firstWord(key uint32, stamp uint64) uint64 {
	return scramble(stamp+(uint64(key)+1)*goldenRatio) | 1
}

func fillValue(value []byte, key uint32, stamp uint64) {
	if len(value) < stampBytes {
		return
	}
	binary.LittleEndian.PutUint64(value, stamp)
	step := firstWord(key, stamp)
	word := step
	for value = value[stampBytes:]; len(value) >= 8; value = value[8:] {
		binary.LittleEndian.PutUint64(value, word)
		word += step
	}
	for i := range value {
		value[i] = byte(word >> (56 - 8*i))
	}
}

func isValue(value []byte, key uint32, size int) bool {
	if len(value) != size || size < stampBytes {
		return len(value) == size
	}
	step := firstWord(key, binary.LittleEndian.Uint64(value))
	word, difference := step, uint64(0)
	for value = value[stampBytes:]; len(value) >= 8; value = value[8:] {
		difference |= binary.LittleEndian.Uint64(value) ^ word
		word += step
	}
	for i, b := range value {
		difference |= uint64(b ^ byte(word>>(56-8*i)))
	}
	return difference == 0
}
