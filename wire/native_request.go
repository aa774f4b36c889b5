package wire

import (
	"encoding/binary"

	"github.com/paddock/paddock/internal/binread"
)

// AppendRequestBody appends r in the native encoding, without its id or length:
//
//	| op 1 | flags 1 | the op's fields |
func AppendRequestBody(b []byte, r *Request) []byte {
	b = append(b, byte(r.Op), byte(r.Flags))
	fields := r.Op.spec().request
	for ; fields != 0; fields &= fields - 1 {
		switch fields & -fields {
		case fieldPath:
			b = binread.AppendBytes(b, r.Path)
		case fieldScheme:
			b = binread.AppendBytes(b, r.Scheme)
		case fieldData:
			b = binread.AppendNullable(b, r.Data)
		case fieldACL:
			b = binread.AppendBytes(b, r.ACL)
		case fieldVersion:
			b = binary.AppendVarint(b, int64(r.Version))
		case fieldMode:
			b = binary.AppendVarint(b, int64(r.Mode))
			b = binary.AppendVarint(b, r.TTL)
		case fieldWatchKind:
			b = append(b, byte(r.WatchKind))
		case fieldZxid:
			b = binary.AppendVarint(b, r.Zxid)
		case fieldLimit:
			b = appendCount(b, int(r.Limit))
		case fieldCursor:
			b = binread.AppendBytes(b, r.Cursor)
		case fieldStream:
			b = appendCount(b, int(r.Stream))
		case fieldWatches:
			b = appendCount(b, len(r.Watches))
			for _, w := range r.Watches {
				b = append(b, byte(w.Kind))
				b = binread.AppendBytes(b, w.Path)
			}
		case fieldMembers:
			m := r.Members
			b = binread.AppendNullable(b, m.Joining)
			b = binread.AppendNullable(b, m.Leaving)
			b = binread.AppendNullable(b, m.Members)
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
	var in reader
	in.Reset(body)
	r.reset()
	r.Op = Op(in.Byte())
	if !in.Failed() && (!r.Op.known() || r.Op.has(traitNested)) {
		r.Op, r.Refusal = OpInvalid, ErrUnimplemented
		return
	}
	in.nativeRequest(r)
	if in.Failed() && r.Refusal == OK {
		r.Refusal = ErrMarshalling
	}
}

func (r *reader) nativeRequest(req *Request) {
	req.Flags = Flags(r.Byte())
	if req.Flags&^knownFlags != 0 {
		r.Fail()
	}
	fields := req.Op.spec().request
	for ; fields != 0; fields &= fields - 1 {
		switch fields & -fields {
		case fieldPath:
			req.Path = r.text()
		case fieldScheme:
			req.Scheme = r.text()
		case fieldData:
			req.Data = r.Nullable()
		case fieldACL:
			req.ACL = r.nativeACL()
		case fieldVersion:
			req.Version = r.varint32()
		case fieldMode:
			req.Mode, req.TTL = CreateMode(r.varint32()), r.Varint()
		case fieldWatchKind:
			req.WatchKind = WatchKind(r.Byte())
			r.checkWatchKind(req)
		case fieldZxid:
			req.Zxid = r.Varint()
		case fieldLimit:
			req.Limit = r.uvarint32()
		case fieldCursor:
			req.Cursor = r.text()
		case fieldStream:
			req.Stream = r.uvarint32()
		case fieldWatches:
			r.nativeWatches(req)
		case fieldMembers:
			req.Members = &MembershipChange{r.Nullable(), r.Nullable(), r.Nullable(), r.Varint()}
		case fieldOps:
			r.nativeOps(req)
		}
	}
}

func (r *reader) checkWatchKind(req *Request) {
	lowest := WatchChildren
	if req.Op == OpAddWatch {
		lowest = WatchPersistent
	}
	if req.WatchKind < lowest || req.WatchKind > WatchRecursive {
		r.Fail()
	}
}

func (r *reader) nativeWatches(req *Request) {
	for n := reserve(r, &req.Watches, r.Count(), 2); n > 0 && !r.Failed(); n-- {
		w := Watch{WatchKind(r.Byte()), r.text()}
		if w.Kind < WatchChildren || w.Kind > WatchExists || w.Kind == WatchAny {
			r.Fail()
		}
		req.Watches = append(req.Watches, w)
	}
}

func (r *reader) nativeOps(req *Request) {
	n := r.Count()
	if n > MaxMultiOps {
		req.Refusal = ErrTooLarge
		return
	}
	for ; n > 0; n-- {
		op := Op(r.Byte())
		if !req.Op.allowsNatively(op) {
			r.Fail()
			return
		}
		inner := grow(&req.Ops)
		inner.reset()
		inner.Op = op
		r.nativeRequest(inner)
	}
}
