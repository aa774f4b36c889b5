package wire

import (
	"encoding/binary"

	"github.com/paddock/paddock/internal/binread"
)

// A native reply is
//
//	| op 1 | marks 1 | id? | zxid change? | error or the op's fields | Stat? |
const (
	markID   = 1 << iota // else the id is the frame's previous one plus one
	markZxid             // else the zxid is the frame's previous one
	markError
	markStat
)

// minEntryBytes is an event, two lengths and the eleven numbers of a Stat.
const minEntryBytes = 14

// replyCursor is what the replies of one frame share. It starts at zero.
type replyCursor struct{ id, zxid int64 }

func (op Op) isEvent() bool { return op == OpNotification || op == OpStreamEvent }

// AppendReplyBody appends r in the native encoding, as the first reply of a frame.
func AppendReplyBody(b []byte, r *Reply) []byte {
	var cursor replyCursor
	return cursor.append(b, r)
}

// DecodeReplyBody reads what AppendReplyBody wrote.
func DecodeReplyBody(body []byte, r *Reply) error {
	var cursor replyCursor
	in := newReader(body)
	cursor.decode(&in, r)
	if in.Failed() {
		return ErrMarshalling
	}
	return nil
}

func (c *replyCursor) append(b []byte, r *Reply) []byte {
	b = append(b, byte(r.Op), resultMarks(r))
	marks := len(b) - 1
	if !r.Op.isEvent() {
		if r.ID != c.id+1 {
			b[marks] |= markID
			b = binary.AppendUvarint(b, uint64(r.ID))
		}
		c.id = r.ID
	}
	if r.Zxid != c.zxid {
		b[marks] |= markZxid
		b = binary.AppendVarint(b, r.Zxid-c.zxid)
		c.zxid = r.Zxid
	}
	return appendNativeResult(b, r)
}

func (c *replyCursor) decode(in *reader, r *Reply) {
	r.Reset(Op(in.Byte()))
	marks := in.Byte()
	if !r.Op.isEvent() {
		c.id++
		if marks&markID != 0 {
			c.id = int64(in.Uvarint())
		}
		r.ID = c.id
	}
	if marks&markZxid != 0 {
		c.zxid += in.Varint()
	}
	r.Zxid = c.zxid
	in.nativeResult(r, marks)
}

func resultMarks(r *Reply) byte {
	switch {
	case r.Err != OK:
		return markError
	case r.HasStat:
		return markStat
	}
	return 0
}

func appendNativeResult(b []byte, r *Reply) []byte {
	if r.Err != OK {
		b = binary.AppendVarint(b, int64(r.Err))
		b = binread.AppendBytes(b, r.Path)
		b = binary.AppendVarint(b, int64(r.Index))
		b = binary.AppendVarint(b, int64(r.Version))
		if r.Op == OpStreamEvent {
			b = appendCount(b, int(r.Stream))
		}
		return b
	}
	for fields := r.Op.spec().reply; fields != 0; fields &= fields - 1 {
		switch fields & -fields {
		case fieldPath:
			b = binread.AppendBytes(b, r.Path)
		case fieldData:
			b = binread.AppendNullable(b, r.Data)
		case fieldACL:
			b = binread.AppendBytes(b, r.ACL)
		case fieldStream:
			b = appendCount(b, int(r.Stream))
		case fieldOps:
			b = appendCount(b, len(r.Results))
			for i := range r.Results {
				result := &r.Results[i]
				b = append(b, byte(result.Op), resultMarks(result))
				b = appendNativeResult(b, result)
			}
		case fieldNames:
			b = appendCount(b, len(r.Names))
			for _, name := range r.Names {
				b = binread.AppendBytes(b, name)
			}
		case fieldCount:
			b = appendCount(b, int(r.Count))
		case fieldIdentities:
			b = appendCount(b, len(r.Identities))
			for _, id := range r.Identities {
				b = binread.AppendBytes(b, []byte(id.Scheme))
				b = binread.AppendBytes(b, []byte(id.ID))
			}
		case fieldEntries:
			b = appendCount(b, len(r.Entries))
			for i := range r.Entries {
				e := &r.Entries[i]
				b = append(b, byte(e.Event))
				b = binread.AppendBytes(b, e.Path)
				b = binread.AppendNullable(b, e.Data)
				b = appendNativeStat(b, &e.Stat)
			}
		case fieldEvent:
			b = append(b, byte(r.Event))
		case fieldMore:
			b = appendBool(b, r.More)
		}
	}
	if r.HasStat {
		b = appendNativeStat(b, &r.Stat)
	}
	return b
}

func (r *reader) nativeResult(reply *Reply, marks byte) {
	if marks&markError != 0 {
		reply.Err = Code(r.varint32())
		reply.Path = r.text()
		reply.Index, reply.Version = r.varint32(), r.varint32()
		if reply.Op == OpStreamEvent {
			reply.Stream = r.uvarint32()
		}
		if reply.Err == OK {
			r.Fail()
		}
		return
	}
	if !reply.Op.known() {
		r.Fail()
	}
	for fields := reply.Op.spec().reply; fields != 0; fields &= fields - 1 {
		switch fields & -fields {
		case fieldPath:
			reply.Path = r.text()
		case fieldData:
			reply.Data = r.Nullable()
		case fieldACL:
			reply.ACL = r.nativeACL()
		case fieldStream:
			reply.Stream = r.uvarint32()
		case fieldOps:
			r.nativeResults(reply)
		case fieldNames:
			for n := reserve(r, &reply.Names, r.Count(), 1); n > 0 && !r.Failed(); n-- {
				reply.Names = append(reply.Names, r.text())
			}
		case fieldCount:
			reply.Count = int32(r.uvarint32())
			if reply.Count < 0 {
				r.Fail()
			}
		case fieldIdentities:
			for n := reserve(r, &reply.Identities, r.Count(), 2); n > 0 && !r.Failed(); n-- {
				reply.Identities = append(reply.Identities, Identity{string(r.text()), string(r.text())})
			}
		case fieldEntries:
			for n := reserve(r, &reply.Entries, r.Count(), minEntryBytes); n > 0 && !r.Failed(); n-- {
				e := Entry{Event: EventType(r.Byte()), Path: r.text(), Data: r.Nullable()}
				r.nativeStat(&e.Stat)
				reply.Entries = append(reply.Entries, e)
			}
		case fieldEvent:
			reply.Event = EventType(r.Byte())
		case fieldMore:
			reply.More = r.Byte() != 0
		}
	}
	reply.HasStat = marks&markStat != 0
	if reply.HasStat {
		r.nativeStat(&reply.Stat)
	}
}

func (r *reader) nativeResults(reply *Reply) {
	n := r.Count()
	for ; n > 0 && n <= MaxMultiOps; n-- {
		op, marks := Op(r.Byte()), r.Byte()
		if r.Failed() || !reply.Op.allowsNatively(op) {
			break
		}
		r.nativeResult(reply.AddResult(op), marks)
	}
	if n > 0 {
		r.Fail()
	}
}

// appendNativeStat writes later zxids and times as distances from the first,
// which keeps them short.
func appendNativeStat(b []byte, s *Stat) []byte {
	for _, v := range [...]int64{
		s.Czxid, s.Mzxid - s.Czxid, s.Pzxid - s.Czxid, s.Ctime, s.Mtime - s.Ctime, s.EphemeralOwner,
		int64(s.Version), int64(s.Cversion), int64(s.Aversion), int64(s.DataLength), int64(s.NumChildren),
	} {
		b = binary.AppendVarint(b, v)
	}
	return b
}

func (r *reader) nativeStat(s *Stat) {
	s.Czxid = r.Varint()
	s.Mzxid = s.Czxid + r.Varint()
	s.Pzxid = s.Czxid + r.Varint()
	s.Ctime = r.Varint()
	s.Mtime = s.Ctime + r.Varint()
	s.EphemeralOwner = r.Varint()
	s.Version = r.varint32()
	s.Cversion = r.varint32()
	s.Aversion = r.varint32()
	s.DataLength, s.NumChildren = r.varint32(), r.varint32()
}
