package pipeline

import (
	"encoding/binary"

	"github.com/paddock/paddock/internal/binread"
)

// A report is a message of its own, which the leader reads at once:
//
//	| 3 | short of space 1 | applied zxid | digest 8 | active session 8… |

// report tells the leader which sessions are alive, and what state this server has.
func (r *Replica) report() {
	if r.prep != nil {
		for _, id := range r.active {
			r.prep.renew(id)
		}
	} else {
		b := []byte{reportRecord, 0}
		if r.shortOfSpace {
			b[1] = 1
		}
		b = binary.AppendVarint(b, r.state.Zxid)
		b = binary.LittleEndian.AppendUint64(b, r.state.Digest())
		for _, id := range r.active {
			b = binary.LittleEndian.AppendUint64(b, uint64(id))
		}
		r.node.Forward(b)
	}
	r.active = r.active[:0]
}

func (r *Replica) takeReport(from uint64, report []byte) {
	in := binread.New(report)
	short, zxid, digest := in.Byte() != 0, in.Varint(), in.Fixed64()
	if in.Failed() || r.prep == nil {
		return
	}
	r.prep.shortOfSpace[from] = short
	r.compareDigest(from, zxid, digest)
	for in.Len() > 0 {
		r.prep.renew(int64(in.Fixed64()))
	}
}
