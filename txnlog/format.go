package txnlog

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
)

// A segment is a header, frames, and then whatever its blocks held before.
// Integers are little-endian and checksums are CRC-32C.
//
//	header  | magic 8 | version 4 | salt 8 | number 8 | base 8 | prev 8 | prevEnd 8 | crc 4 |
//	frame   | salt 8 | synced 8 | kind 4 | length 4 | batch crc 4 | crc 4 | batch… |
//
// The salt is new for each use of a file, so frames of an earlier use, and
// imitations inside a value, never count. A frame's own checksum covers the
// salt and the batch's checksum, and is seeded with the frame's offset. synced
// is how much of the segment was durable when the frame was written.
//
// The log is the chain that leads back from the highest-numbered segment: each
// header names its predecessor (prev), the offset where that one ends (prevEnd)
// and the zxid there (base). A header is durable before its file gets a
// segment's name, so one rename atomically rolls or truncates the log.
const (
	magic         = "PDCKTLOG"
	formatVersion = 1
	headerBytes   = 56
	frameBytes    = 32
)

type frameKind uint32

const (
	kindBatch     frameKind = iota + 1
	kindClosed              // the log was closed here, so no tail is torn
	kindContinued           // a later segment exists
)

// DamageError reports a log that has lost data which was once durable.
type DamageError struct {
	File   string
	Offset int64
	Reason string
}

func (e *DamageError) Error() string {
	return fmt.Sprintf("transaction log is damaged: %s, offset %d: %s", e.File, e.Offset, e.Reason)
}

func damagef(file string, offset int64, format string, args ...any) error {
	return &DamageError{file, offset, fmt.Sprintf(format, args...)}
}

// errVersion is not damage: a caller that heals damage must not erase the log.
var errVersion = errors.New("unsupported transaction log format")

func checksum(seed int64, b []byte) uint32 {
	return crc32.Update(uint32(seed), crc32.MakeTable(crc32.Castagnoli), b)
}

type header struct {
	salt    uint64
	number  uint64
	base    int64
	prev    uint64 // 0: none
	prevEnd int64
}

func (h header) encode() []byte {
	b := append(make([]byte, 0, headerBytes), magic...)
	b = binary.LittleEndian.AppendUint32(b, formatVersion)
	for _, field := range []uint64{h.salt, h.number, uint64(h.base), h.prev, uint64(h.prevEnd)} {
		b = binary.LittleEndian.AppendUint64(b, field)
	}
	return binary.LittleEndian.AppendUint32(b, checksum(0, b))
}

func decodeHeader(file string, b []byte) (header, error) {
	le := binary.LittleEndian
	if len(b) < headerBytes || string(b[:8]) != magic || le.Uint32(b[52:]) != checksum(0, b[:52]) {
		return header{}, &DamageError{file, 0, "bad segment header"}
	}
	if version := le.Uint32(b[8:]); version != formatVersion {
		const format = "%s: %w: it is version %d, and this build reads %d"
		return header{}, fmt.Errorf(format, file, errVersion, version, formatVersion)
	}
	return header{
		salt:    le.Uint64(b[12:]),
		number:  le.Uint64(b[20:]),
		base:    int64(le.Uint64(b[28:])),
		prev:    le.Uint64(b[36:]),
		prevEnd: int64(le.Uint64(b[44:])),
	}, nil
}

type frame struct {
	synced   int64
	kind     frameKind
	length   uint32
	batchCRC uint32
}

func (f frame) put(b []byte, salt uint64, offset int64) {
	le := binary.LittleEndian
	le.PutUint64(b, salt)
	le.PutUint64(b[8:], uint64(f.synced))
	le.PutUint32(b[16:], uint32(f.kind))
	le.PutUint32(b[20:], f.length)
	le.PutUint32(b[24:], f.batchCRC)
	le.PutUint32(b[28:], checksum(offset, b[:28]))
}

func decodeFrame(b []byte, salt uint64, offset int64) (f frame, valid bool) {
	le := binary.LittleEndian
	if len(b) < frameBytes || le.Uint64(b) != salt || le.Uint32(b[28:]) != checksum(offset, b[:28]) {
		return frame{}, false
	}
	return frame{
		synced:   int64(le.Uint64(b[8:])),
		kind:     frameKind(le.Uint32(b[16:])),
		length:   le.Uint32(b[20:]),
		batchCRC: le.Uint32(b[24:]),
	}, true
}
