// Package snapshot writes a server's state to a file while writes go on, and
// loads it back.
//
// A Writer copies the tree in short steps, from zxid S to zxid E, so each node
// is as it was at some point between the two. It then adds the sessions as of
// E, and the transactions in (S, E], which Load replays. A finished file
// therefore means exactly the state at E, and is named after E. A file has that
// name only once it is durable and has been read back.
//
// One folder has at most one Writer at a time.
//
// The package takes internal types, so only this module can call it, and its
// names may change in any release. The format of its files is what lasts.
package snapshot

import (
	"encoding/binary"
	"errors"
	"hash/crc32"

	"github.com/paddock/paddock/internal/znode/txn"
)

// A file is a header and blocks, each compressed on its own with S2. Fixed
// numbers are little-endian; unmarked ones are varints; names without a size
// are strings that follow their length.
//
//	file:    | "PADDSNAP" | version 4 | CRC-32C 4 | start | nodes… | sessions… | window… | end |
//	block:   | kind 1 | stored size 4 | plain size 4 | CRC-32C 4 | stored bytes |
//
// A block's checksum covers its other fields and starts from its offset, so a
// block is valid in one place only. By kind, the plain bytes are:
//
//	start:   | S | nodes at S |
//	nodes:   | bytes shared with the previous path | rest of path | marks 1 | acl? | data |
//	         | czxid | mzxid | pzxid | ctime | mtime | owner | version | aversion | counter |  …
//	session: | id | timeout | secret 16 | generation | seq | last write id | closing 1 |
//	         | request id, result | … | 0 |  …
//	window:  | batch | …
//	end:     | E | digest 8 | nodes at E | members |
//
// Within a block, czxid and ctime are differences from the previous node's;
// mzxid, pzxid and mtime are differences from those two. Marks hold the lifetime
// and say whether the ACL differs from the previous node's.
const (
	magic         = "PADDSNAP"
	formatVersion = 1

	fileHeaderBytes  = len(magic) + 8
	blockHeaderBytes = 13

	// A block is closed once it reaches its target, so it can exceed that by one
	// record. The largest is a node whose data and ACL came in two batches.
	defaultChunkBytes = 192 << 10
	maxChunkBytes     = 16 << 20
	maxBlockBytes     = maxChunkBytes + 2*txn.MaxBatchBytes
)

type blockKind uint8

// In the order of the file.
const (
	startBlock blockKind = iota + 1
	nodeBlock
	sessionBlock
	windowBlock
	endBlock
)

// ErrDamaged marks an error in a file's contents.
var ErrDamaged = errors.New("damaged")

func checksum(sum uint32, b []byte) uint32 {
	return crc32.Update(sum, crc32.MakeTable(crc32.Castagnoli), b)
}

func appendFileHeader(b []byte, version uint32) []byte {
	start := len(b)
	b = append(b, magic...)
	b = binary.LittleEndian.AppendUint32(b, version)
	return binary.LittleEndian.AppendUint32(b, checksum(0, b[start:]))
}

func blockChecksum(offset int64, header, stored []byte) uint32 {
	return checksum(checksum(uint32(offset), header[:blockHeaderBytes-4]), stored)
}
