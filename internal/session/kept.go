package session

import (
	"encoding/binary"
	"fmt"
	"unsafe"

	"github.com/paddock/paddock/wire"
)

// A kept reply is a copy that aliases nothing, for this process only:
//
//	| has Stat 1 | Count 4 | Stat, as it is in memory? | the rest, in the native encoding |
//
// The native encoding alone would lose the Count of a failed multi, and is slow for a Stat.

func appendKept(b []byte, reply *wire.Reply) []byte {
	hasStat := reply.HasStat
	if hasStat {
		b = append(b, 1)
	} else {
		b = append(b, 0)
	}
	b = binary.LittleEndian.AppendUint32(b, uint32(reply.Count))
	if hasStat {
		b = append(b, memoryOf(&reply.Stat)...)
	}
	reply.HasStat = false
	b = wire.AppendReplyBody(b, reply)
	reply.HasStat = hasStat
	return b
}

// decodeKept fills reply, which then aliases kept.
func decodeKept(kept []byte, reply *wire.Reply) {
	hasStat := kept[0] != 0
	count := int32(binary.LittleEndian.Uint32(kept[1:]))
	stat, body := kept[5:], kept[5:]
	if hasStat {
		body = body[unsafe.Sizeof(reply.Stat):]
	}
	if err := wire.DecodeReplyBody(body, reply); err != nil {
		panic(fmt.Sprintf("session: a kept reply to %v does not decode", reply.Op))
	}
	reply.Count = count
	reply.HasStat = hasStat
	if hasStat {
		copy(memoryOf(&reply.Stat), stat)
	}
}

func memoryOf(stat *wire.Stat) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(stat)), unsafe.Sizeof(*stat))
}
