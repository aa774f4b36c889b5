package txn

import (
	"encoding/binary"

	"github.com/paddock/paddock/internal/binread"
	"github.com/paddock/paddock/wire"
)

// A transaction is encoded as below; unmarked numbers are varints.
//
//	| kind 1 | op 1 | session 8 | generation | seq | request id | acked? | error |
//	| failure: index, count, version, path | or | change count | changes… |
//	| handshake: token 8, timeout, secret 16 | or | members |
//
//	change: | op 1 | lifetime<<1 + wantStat 1 | path | acl | version | data? | parent acl? | owner? |

// Append appends the encoding of t, without its zxid and time.
func (t *Txn) Append(b []byte) []byte {
	b = append(b, byte(t.Kind), byte(t.Op))
	b = binary.LittleEndian.AppendUint64(b, uint64(t.Session))
	b = binary.AppendUvarint(b, uint64(t.Generation))
	b = binary.AppendUvarint(b, t.Seq)
	b = binary.AppendUvarint(b, uint64(t.RequestID))
	if t.RequestID != 0 {
		b = binary.AppendVarint(b, t.RequestID-t.Acked)
	}
	if f := &t.Failure; f.Err != wire.OK {
		for _, v := range [...]int32{int32(f.Err), f.Index, f.Count, f.Version} {
			b = binary.AppendVarint(b, int64(v))
		}
		b = binread.AppendBytes(b, f.Path)
	} else {
		b = append(b, 0) // no error
		b = binary.AppendUvarint(b, uint64(len(t.Changes)))
		for i := range t.Changes {
			b = t.Changes[i].append(b)
		}
	}
	switch {
	case t.Kind.IsHandshake():
		b = binary.LittleEndian.AppendUint64(b, t.Token)
		b = binary.AppendVarint(b, int64(t.Timeout))
		b = append(b, t.Secret[:]...)
	case t.Kind == SetMembers:
		b = binread.AppendBytes(b, t.Members)
	}
	return b
}

// MaxBytes is an upper bound on the encoded size of c.
func (c *Change) MaxBytes() int {
	return 40 + len(c.Path) + len(c.Data) + len(c.ACL) + len(c.ParentACL)
}

func (c *Change) append(b []byte) []byte {
	marks := byte(c.Lifetime) << 1
	if c.WantStat {
		marks |= 1
	}
	b = append(b, byte(c.Op), marks)
	b = binread.AppendBytes(b, c.Path)
	b = binread.AppendBytes(b, c.ACL)
	b = binary.AppendVarint(b, int64(c.Version))
	switch c.Op {
	case wire.OpCreate:
		b = binread.AppendNullable(b, c.Data)
		b = binread.AppendBytes(b, c.ParentACL)
		b = binary.AppendVarint(b, c.Owner)
	case wire.OpSetData:
		b = binread.AppendNullable(b, c.Data)
	case wire.OpDelete:
		b = binread.AppendBytes(b, c.ParentACL)
	}
	return b
}

// Cursor reads a batch's transactions in order.
type Cursor struct {
	in               binread.Reader
	zxid, last, time int64
}

// Txns returns a cursor at the first transaction.
func (b Batch) Txns() Cursor {
	return Cursor{binread.New(b[HeaderBytes:]), b.First(), b.Last(), b.Time()}
}

// Next decodes the next transaction into t. It returns false at the end, or at
// a fault that Err then reports.
func (c *Cursor) Next(t *Txn) bool {
	if c.zxid > c.last {
		return false
	}
	in := &c.in
	t.Reset()
	t.Zxid, t.Time = c.zxid, c.time
	c.zxid++
	t.Kind = Kind(in.Byte())
	t.Op = wire.Op(in.Byte())
	t.Session = int64(in.Fixed64())
	t.Generation = uint32(in.Uvarint())
	t.Seq = in.Uvarint()
	t.RequestID = int64(in.Uvarint())
	if t.RequestID != 0 {
		t.Acked = t.RequestID - in.Varint()
	}
	if err := wire.Code(in.Varint()); err != wire.OK {
		t.Failure.Err = err
		t.Failure.Index = int32(in.Varint())
		t.Failure.Count = int32(in.Varint())
		t.Failure.Version = int32(in.Varint())
		t.Failure.Path = in.Bytes()
	} else {
		for n := in.Count(); n > 0 && !in.Failed(); n-- {
			t.AddChange().decode(in)
		}
	}
	switch {
	case t.Kind.IsHandshake():
		t.Token = in.Fixed64()
		t.Timeout = int32(in.Varint())
		copy(t.Secret[:], in.Take(len(t.Secret)))
	case t.Kind == SetMembers:
		t.Members = in.Bytes()
	case t.Kind >= kindCount:
		in.Fail()
	}
	return !in.Failed()
}

// Err reports, once Next has returned false, whether the batch was malformed.
func (c *Cursor) Err() error {
	if c.in.Failed() || c.in.Len() > 0 {
		return ErrMalformed
	}
	return nil
}

func (c *Change) decode(in *binread.Reader) {
	c.Op = wire.Op(in.Byte())
	marks := in.Byte()
	c.WantStat = marks&1 != 0
	c.Lifetime = Lifetime(marks >> 1)
	c.Path = in.Bytes()
	c.ACL = in.Bytes()
	c.Version = int32(in.Varint())
	switch c.Op {
	case wire.OpCreate:
		c.Data = in.Nullable()
		c.ParentACL = in.Bytes()
		c.Owner = in.Varint()
	case wire.OpSetData:
		c.Data = in.Nullable()
	case wire.OpDelete:
		c.ParentACL = in.Bytes()
	case wire.OpSetACL, wire.OpRaiseCounter:
	case wire.OpCheck, wire.OpCheckAbsent, wire.OpCheckCreated:
		return
	default:
		in.Fail()
	}
	if c.Lifetime > TTL || len(c.Path) == 0 || c.Path[0] != '/' {
		in.Fail()
	}
}
