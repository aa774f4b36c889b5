// Package forward encodes what a server passes to the leader's prep stage. The
// leader's own lanes use the same encoding. Unmarked numbers are varints.
//
// A message is any number of hellos and writes, or one report, or origins:
//
//	hello:   | 1 | token 8 | session 8 | secret 16 | timeout | last zxid |
//	writes:  | 2 | session 8 | generation | acked | identities | (seq, request id, body)… | 0 |
//	report:  | 3 | shortage 1 | applied zxid | digest 8 | live session 8… |
//	origins: | 4 | (session 8, generation, address and port)… |
package forward

import (
	"encoding/binary"
	"math"
	"time"

	"github.com/paddock/paddock/internal/binread"
	"github.com/paddock/paddock/internal/znode/acl"
	"github.com/paddock/paddock/internal/znode/txn"
)

// The first byte of a record.
const (
	KindHello = iota + 1
	KindWrites
	KindReport
	KindOrigins
)

// Hello asks for a new session, or with Session set, to attach to that one.
type Hello struct {
	Token    uint64 // names the connection that waits for the answer
	Session  int64
	Secret   txn.Secret
	Timeout  time.Duration
	LastZxid int64
}

// Append appends the record.
func (h *Hello) Append(b []byte) []byte {
	b = append(b, KindHello)
	b = binary.LittleEndian.AppendUint64(b, h.Token)
	b = binary.LittleEndian.AppendUint64(b, uint64(h.Session))
	b = append(b, h.Secret[:]...)
	b = binary.AppendVarint(b, h.Timeout.Milliseconds())
	return binary.AppendVarint(b, h.LastZxid)
}

// ReadHello reads what follows KindHello.
func ReadHello(in *binread.Reader) (h Hello) {
	h.Token = in.Fixed64()
	h.Session = int64(in.Fixed64())
	copy(h.Secret[:], in.Take(len(h.Secret)))
	// The log keeps 32 bits of the timeout.
	h.Timeout = time.Duration(min(max(in.Varint(), 1), math.MaxInt32)) * time.Millisecond
	h.LastZxid = in.Varint()
	return h
}

// Sender is the head of a writes record: the connection that its writes came through.
type Sender struct {
	Session    int64
	Generation uint32
	Acked      int64 // the client has the results up to this request id
	Who        acl.Identities
}

// Append begins the record. Writes follow, and then AppendEnd.
func (s *Sender) Append(b []byte) []byte {
	b = append(b, KindWrites)
	b = binary.LittleEndian.AppendUint64(b, uint64(s.Session))
	b = binary.AppendUvarint(b, uint64(s.Generation))
	b = binary.AppendVarint(b, s.Acked)
	return binread.AppendBytes(b, s.Who)
}

// ReadSender reads what follows KindWrites.
func ReadSender(in *binread.Reader) (s Sender) {
	s.Session = int64(in.Fixed64())
	s.Generation = uint32(in.Uvarint())
	s.Acked = in.Varint()
	s.Who = in.Bytes()
	return s
}

// AppendWrite appends one write. Its requestID is 0 unless the result is to be kept for a resend.
func AppendWrite(b []byte, seq uint64, requestID int64, body []byte) []byte {
	b = binary.AppendUvarint(b, seq)
	b = binary.AppendVarint(b, requestID)
	return binread.AppendBytes(b, body)
}

// AppendEnd ends a writes record.
func AppendEnd(b []byte) []byte { return append(b, 0) }

// ReadWrite reads one write, or returns seq 0 at the end of the record.
func ReadWrite(in *binread.Reader) (seq uint64, requestID int64, body []byte) {
	seq = in.Uvarint()
	if seq == 0 {
		return 0, 0, nil
	}
	return seq, in.Varint(), in.Bytes()
}

// SplitHellos copies the hellos of a well-formed message to one buffer, and its writes to another.
func SplitHellos(message, hellos, writes []byte) (moreHellos, moreWrites []byte) {
	for in := binread.New(message); in.Len() > 0; {
		record := message[len(message)-in.Len():]
		if in.Byte() == KindHello {
			ReadHello(&in)
			hellos = append(hellos, record[:len(record)-in.Len()]...)
			continue
		}
		ReadSender(&in)
		skipWrites(&in)
		writes = append(writes, record[:len(record)-in.Len()]...)
	}
	return hellos, writes
}

func skipWrites(in *binread.Reader) {
	for {
		if seq, _, _ := ReadWrite(in); seq == 0 {
			return
		}
	}
}
