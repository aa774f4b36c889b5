package forward

import (
	"encoding/binary"

	"github.com/paddock/paddock/internal/binread"
)

// Report tells the leader what state a follower has, and which of its sessions are alive.
type Report struct {
	// Shortage is 0 while it has room, and rises as its disk fills. The first release sends
	// only 0 or 1, and reads any higher number as 1.
	Shortage uint8
	Zxid     int64
	Digest   uint64
	Alive    []int64
}

// Encode returns the message.
func (r *Report) Encode() []byte {
	b := []byte{KindReport, r.Shortage}
	b = binary.AppendVarint(b, r.Zxid)
	b = binary.LittleEndian.AppendUint64(b, r.Digest)
	for _, id := range r.Alive {
		b = binary.LittleEndian.AppendUint64(b, uint64(id))
	}
	return b
}

// IsReport tells a report from a message of hellos and writes.
func IsReport(message []byte) bool { return len(message) > 0 && message[0] == KindReport }

// DecodeReport reads a message for which IsReport holds.
func DecodeReport(message []byte) (r Report, ok bool) {
	in := binread.New(message[1:])
	r.Shortage = in.Byte()
	r.Zxid = in.Varint()
	r.Digest = in.Fixed64()
	for in.Len() > 0 {
		r.Alive = append(r.Alive, int64(in.Fixed64()))
	}
	return r, !in.Failed()
}
