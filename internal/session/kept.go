package session

import (
	"fmt"
	"unsafe"

	"github.com/paddock/paddock/wire"
)

// A kept reply is a copy that aliases nothing, for this process only:
//
//	| keptHead, as it is in memory | the rest |
//
// The rest is the value, if the head says that there is no more to the reply.
// Otherwise it is the native encoding, which alone would lose the Count of a failed multi.
type keptHead struct {
	stat           wire.Stat
	zxid           int64
	count          int32
	op             wire.Op
	hasStat        bool
	isPlain, isNil bool
}

const keptHeadBytes = int(unsafe.Sizeof(keptHead{}))

func (h *keptHead) memory() *[keptHeadBytes]byte { return (*[keptHeadBytes]byte)(unsafe.Pointer(h)) }

func appendKept(b []byte, reply *wire.Reply) []byte {
	var head keptHead
	head.stat = reply.Stat
	head.zxid = reply.Zxid
	head.count = reply.Count
	head.op = reply.Op
	head.hasStat = reply.HasStat
	head.isPlain = reply.Err == wire.OK && hasOnlyValueAndStat(reply.Op)
	head.isNil = reply.Data == nil
	b = append(b, head.memory()[:]...)
	if head.isPlain {
		return append(b, reply.Data...)
	}
	return wire.AppendReplyBody(b, reply)
}

func hasOnlyValueAndStat(op wire.Op) bool {
	return op == wire.OpGetData || op == wire.OpExists || op == wire.OpSetData || op == wire.OpDelete
}

// decodeKept fills reply, which then aliases kept.
func decodeKept(kept []byte, reply *wire.Reply) {
	var head keptHead
	*head.memory() = [keptHeadBytes]byte(kept)
	rest := kept[keptHeadBytes:]
	if !head.isPlain {
		if err := wire.DecodeReplyBody(rest, reply); err != nil {
			panic(fmt.Sprintf("session: a kept reply to %v does not decode", head.op))
		}
		reply.Count = head.count
		return
	}
	reply.Reset(head.op)
	reply.Stat = head.stat
	reply.Zxid = head.zxid
	reply.HasStat = head.hasStat
	if !head.isNil {
		reply.Data = rest
	}
}
