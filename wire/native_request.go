package wire

import "encoding/binary"

// AppendRequestBody appends r in the native encoding, without its id or length:
//
//	| op 1 | flags 1 | the op's fields |
func AppendRequestBody(b []byte, r *Request) []byte {
	b = append(b, byte(r.Op), byte(r.Flags))
	fields := r.Op.spec().request
	for ; fields != 0; fields &= fields - 1 {
		switch fields & -fields {
		case fieldPath:
			b = appendText(b, r.Path)
		case fieldScheme:
			b = appendText(b, r.Scheme)
		case fieldData:
			b = appendNullable(b, r.Data)
		case fieldACL:
			b = appendText(b, r.ACL)
		case fieldVersion:
			b = binary.AppendVarint(b, int64(r.Version))
		case fieldMode:
			b = binary.AppendVarint(binary.AppendVarint(b, int64(r.Mode)), r.TTL)
		case fieldWatchKind:
			b = append(b, byte(r.WatchKind))
		case fieldZxid:
			b = binary.AppendVarint(b, r.Zxid)
		case fieldLimit:
			b = appendCount(b, int(r.Limit))
		case fieldCursor:
			b = appendText(b, r.Cursor)
		case fieldStream:
			b = appendCount(b, int(r.Stream))
		case fieldWatches:
			b = appendCount(b, len(r.Watches))
			for _, w := range r.Watches {
				b = appendText(append(b, byte(w.Kind)), w.Path)
			}
		case fieldMembers:
			m := r.Members
			b = appendNullable(appendNullable(appendNullable(b, m.Joining), m.Leaving), m.Members)
			b = binary.AppendVarint(b, m.FromVersion)
		case fieldOps:
			b = appendCount(b, len(r.Ops))
			for i := range r.Ops {
				b = AppendRequestBody(b, &r.Ops[i])
			}
		}
	}
	return b
}

// DecodeRequestBody reads what AppendRequestBody wrote. It reports a fault in
// r.Refusal.
func DecodeRequestBody(body []byte, r *Request) {
	in := reader{b: body}
	r.reset()
	r.Op = Op(in.byte())
	if !in.failed && (!r.Op.known() || r.Op.has(traitNested)) {
		r.Op, r.Refusal = OpInvalid, ErrUnimplemented
		return
	}
	in.nativeRequest(r)
	if in.failed && r.Refusal == OK {
		r.Refusal = ErrMarshalling
	}
}

func (r *reader) nativeRequest(req *Request) {
	if req.Flags = Flags(r.byte()); req.Flags&^knownFlags != 0 {
		r.fail()
	}
	fields := req.Op.spec().request
	for ; fields != 0; fields &= fields - 1 {
		switch fields & -fields {
		case fieldPath:
			req.Path = r.text()
		case fieldScheme:
			req.Scheme = r.text()
		case fieldData:
			req.Data = r.nullable()
		case fieldACL:
			req.ACL = r.nativeACL()
		case fieldVersion:
			req.Version = r.varint32()
		case fieldMode:
			req.Mode, req.TTL = CreateMode(r.varint32()), r.varint()
		case fieldWatchKind:
			req.WatchKind = WatchKind(r.byte())
			r.checkWatchKind(req)
		case fieldZxid:
			req.Zxid = r.varint()
		case fieldLimit:
			req.Limit = r.uvarint32()
		case fieldCursor:
			req.Cursor = r.text()
		case fieldStream:
			req.Stream = r.uvarint32()
		case fieldWatches:
			r.nativeWatches(req)
		case fieldMembers:
			req.Members = &MembershipChange{r.nullable(), r.nullable(), r.nullable(), r.varint()}
		case fieldOps:
			r.nativeOps(req)
		}
	}
}

func (r *reader) varint32() int32 {
	v := r.varint()
	if v != int64(int32(v)) {
		r.fail()
	}
	return int32(v)
}

func (r *reader) uvarint32() uint32 {
	v := r.uvarint()
	if v != uint64(uint32(v)) {
		r.fail()
	}
	return uint32(v)
}

func (r *reader) checkWatchKind(req *Request) {
	lowest := WatchChildren
	if req.Op == OpAddWatch {
		lowest = WatchPersistent
	}
	if req.WatchKind < lowest || req.WatchKind > WatchRecursive {
		r.fail()
	}
}

func (r *reader) nativeWatches(req *Request) {
	for n := r.count(); n > 0 && !r.failed; n-- {
		w := Watch{WatchKind(r.byte()), r.text()}
		if w.Kind < WatchChildren || w.Kind > WatchExists || w.Kind == WatchAny {
			r.fail()
		}
		req.Watches = append(req.Watches, w)
	}
}

func (r *reader) nativeOps(req *Request) {
	n := r.count()
	if n > MaxMultiOps {
		req.Refusal = ErrTooLarge
		return
	}
	for ; n > 0; n-- {
		op := Op(r.byte())
		if !req.Op.allows(op) {
			r.fail()
			return
		}
		inner := grow(&req.Ops)
		inner.reset()
		inner.Op = op
		r.nativeRequest(inner)
	}
}
