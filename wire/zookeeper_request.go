package wire

// ZooKeeper opcodes that the model folds into an Op with flags or a mode.
const (
	zkCreate          = 1
	zkGetChildren2    = 12
	zkCreate2         = 15
	zkCreateContainer = 19
	zkCreateTTL       = 21
	zkSetWatches      = 101
	zkSetWatches2     = 105
	zkError           = -1
)

// ZooKeeper's reserved xids.
const (
	zkNotificationXid = -1
	zkPingXid         = -2
	zkAuthXid         = -4
	zkSetWatchesXid   = -8
)

const zkMultiEnd = "\xff\xff\xff\xff\x01\xff\xff\xff\xff"

// zkWatchLists is the order of the lists in setWatches2; setWatches has the first three.
var zkWatchLists = [...]WatchKind{WatchData, WatchExists, WatchChildren, WatchPersistent, WatchRecursive}

type zkOpEntry struct {
	op    Op
	flags Flags
}

// zkOps gives the operation of each ZooKeeper opcode, by the opcode's low byte.
var zkOps = func() (ops [256]zkOpEntry) {
	for op := OpCreate; op < OpNotification; op++ {
		entry := &ops[uint8(op.spec().zkCode)]
		entry.op = op
		if op.has(traitAlwaysStat) {
			entry.flags = FlagStat
		}
	}
	for _, code := range []uint8{zkCreate2, zkCreateContainer, zkCreateTTL} {
		ops[code] = zkOpEntry{OpCreate, FlagStat}
	}
	ops[zkGetChildren2] = zkOpEntry{OpGetChildren, FlagStat}
	ops[zkSetWatches2].op = OpSetWatches
	return ops
}()

// zkOp returns the operation of a ZooKeeper opcode, or OpInvalid.
func zkOp(code int32) (Op, Flags) {
	if code != int32(int8(code)) {
		return OpInvalid, 0
	}
	entry := zkOps[uint8(code)]
	return entry.op, entry.flags
}

func zkCode(r *Request) int32 {
	switch r.Op {
	case OpCreate:
		switch {
		case r.Mode == Container:
			return zkCreateContainer
		case r.Mode.HasTTL():
			return zkCreateTTL
		case r.Flags&FlagStat != 0:
			return zkCreate2
		}
	case OpGetChildren:
		if r.Flags&FlagStat != 0 {
			return zkGetChildren2
		}
	case OpSetWatches:
		for _, w := range r.Watches {
			if w.Kind == WatchPersistent || w.Kind == WatchRecursive {
				return zkSetWatches2
			}
		}
	}
	return r.Op.spec().zkCode
}

// zkXid is the xid that carries a request, and so the ID of its reply.
func zkXid(op Op, id int64) int32 {
	switch op {
	case OpPing:
		return zkPingXid
	case OpAuth:
		return zkAuthXid
	case OpSetWatches:
		return zkSetWatchesXid
	}
	return int32(id & (1<<31 - 1))
}

// AppendZooKeeperRequest appends r as a frame of ZooKeeper's protocol, with id
// in place of its own, and returns the xid of its reply too.
func AppendZooKeeperRequest(dst []byte, id int64, r *Request) ([]byte, int32) {
	code := zkCode(r)
	xid := zkXid(r.Op, id)
	b := appendInt32(dst, 0) // closeFrame fills in the length
	b = appendInt32(b, xid)
	b = appendInt32(b, code)
	b = appendZKRequestBody(b, r, code)
	return closeFrame(b, len(dst)), xid
}

func appendZKRequestBody(b []byte, r *Request, code int32) []byte {
	for fields := r.Op.spec().request; fields != 0; fields &= fields - 1 {
		switch fields & -fields {
		case fieldPath:
			b = appendZKString(b, r.Path)
		case fieldScheme:
			b = appendInt32(b, 0) // the auth packet's type, which is unused
			b = appendZKString(b, r.Scheme)
		case fieldData:
			b = appendZKBuffer(b, r.Data)
		case fieldACL:
			b = appendZKACL(b, r.ACL)
		case fieldVersion:
			b = appendInt32(b, r.Version)
		case fieldMode:
			b = appendInt32(b, int32(r.Mode))
			if code == zkCreateTTL {
				b = appendInt64(b, r.TTL)
			}
		case fieldWatchKind:
			b = appendInt32(b, int32(r.WatchKind)-zkWatchKindBase(r.Op))
		case fieldZxid:
			b = appendInt64(b, r.Zxid)
		case fieldWatches:
			b = appendZKWatches(b, r.Watches, code)
		case fieldMembers:
			m := r.Members
			b = appendZKBuffer(b, m.Joining)
			b = appendZKBuffer(b, m.Leaving)
			b = appendZKBuffer(b, m.Members)
			b = appendInt64(b, m.FromVersion)
		case fieldOps:
			b = appendZKOps(b, r.Ops)
		}
	}
	if r.Op.has(traitWatch) {
		b = appendBool(b, r.Flags&FlagWatch != 0)
	}
	return b
}

// zkWatchKindBase accounts for addWatch, which numbers its two kinds from 0.
func zkWatchKindBase(op Op) int32 {
	if op == OpAddWatch {
		return int32(WatchPersistent)
	}
	return 0
}

func zkWatchListsOf(code int32) []WatchKind {
	if code == zkSetWatches {
		return zkWatchLists[:3]
	}
	return zkWatchLists[:]
}

func appendZKWatches(b []byte, watches []Watch, code int32) []byte {
	for _, kind := range zkWatchListsOf(code) {
		start, n := len(b), int32(0)
		b = appendInt32(b, 0)
		for _, w := range watches {
			if w.Kind == kind {
				b = appendZKString(b, w.Path)
				n++
			}
		}
		appendInt32(b[:start], n) // overwrites the count in place
	}
	return b
}

func appendZKOps(b []byte, ops []Request) []byte {
	for i := range ops {
		code := zkCode(&ops[i])
		if code == zkGetChildren2 {
			code = OpGetChildren.spec().zkCode
		}
		b = appendZKMultiHeader(b, code, -1)
		b = appendZKRequestBody(b, &ops[i], code)
	}
	return append(b, zkMultiEnd...)
}

func appendZKMultiHeader(b []byte, code int32, err Code) []byte {
	b = appendInt32(b, code)
	b = append(b, 0) // not the last entry
	return appendInt32(b, int32(err))
}

// decodeZKRequest reads one frame's content, and returns false if it lacks even a header.
func decodeZKRequest(frame []byte, r *Request) bool {
	var in reader
	in.Reset(frame)
	r.reset()
	r.ID = int64(in.Int32())
	code := in.Int32()
	if in.Failed() {
		return false
	}
	r.Op, r.Flags = zkOp(code)
	if r.Op == OpInvalid || r.Op.has(traitNested) {
		r.Op = OpInvalid
		r.Refusal = ErrUnimplemented
		r.Hangup = true
		return true
	}
	in.zkRequest(r, code)
	if in.Failed() {
		r.Refusal = ErrMarshalling
	}
	if r.Mode == Container && code != zkCreateContainer {
		r.Mode = Persistent // outside a multi, only the opcode makes a container
	}
	return true
}

func (r *reader) zkRequest(req *Request, code int32) {
	spec := req.Op.spec()
	for fields := spec.request; fields != 0; fields &= fields - 1 {
		switch fields & -fields {
		case fieldPath:
			req.Path = r.zkBytes()
			if req.Path == nil && !toleratesNullPath(req.Op) {
				r.Fail()
			}
		case fieldScheme:
			r.Int32() // the auth packet's type, which is unused
			req.Scheme = r.zkBytes()
		case fieldData:
			req.Data = r.zkBytes()
		case fieldACL:
			req.ACL = r.zkACL()
		case fieldVersion:
			req.Version = r.Int32()
		case fieldMode:
			r.zkCreateMode(req, code)
		case fieldWatchKind:
			req.WatchKind = r.zkWatchKind(req.Op)
			r.checkWatchKind(req)
		case fieldZxid:
			req.Zxid = r.Int64()
		case fieldWatches:
			r.zkWatches(req, code)
		case fieldMembers:
			req.Members = &MembershipChange{r.zkBytes(), r.zkBytes(), r.zkBytes(), r.Int64()}
		case fieldOps:
			r.zkOps(req)
		}
	}
	if spec.traits&traitWatch != 0 && r.Byte() != 0 {
		req.Flags |= FlagWatch
	}
}

func (r *reader) zkWatchKind(op Op) WatchKind {
	const invalid = 100 // a larger number could wrap around to a valid kind
	number := min(uint32(r.Int32()), invalid)
	return WatchKind(number + uint32(zkWatchKindBase(op)))
}

func toleratesNullPath(op Op) bool {
	return op == OpSetData || op == OpSetACL || op == OpCheck || op == OpSync || op == OpGetEphemerals
}

func (r *reader) zkCreateMode(req *Request, code int32) {
	const invalid CreateMode = -1
	req.Mode = CreateMode(r.Int32())
	switch code {
	case zkCreateTTL:
		req.TTL = r.Int64()
		if !req.Mode.HasTTL() {
			req.Mode, req.TTL = Persistent, 1 // an invalid pair, so that the server refuses the request
		}
	case zkCreateContainer:
		if req.Mode == Persistent || req.Mode == Container {
			req.Mode = Container
		} else {
			req.Mode = invalid
		}
	}
}

func (r *reader) zkWatches(req *Request, code int32) {
	for _, kind := range zkWatchListsOf(code) {
		n := r.Int32()
		if n < 0 {
			r.Fail()
		}
		for ; n > 0 && !r.Failed(); n-- {
			req.Watches = append(req.Watches, Watch{kind, r.zkBytes()})
		}
	}
}

func (r *reader) zkOps(req *Request) {
	for {
		code := r.Int32()
		done := r.Byte() != 0
		r.Int32() // the header's error, which a request does not use
		if done {
			return
		}
		op, flags := zkOp(code)
		if r.Failed() || !req.Op.allows(op) || code == zkGetChildren2 || len(req.Ops) == MaxMultiOps {
			r.Fail()
			return
		}
		inner := grow(&req.Ops)
		inner.reset()
		inner.Op, inner.Flags = op, flags
		r.zkRequest(inner, code)
		if !inner.Mode.Valid() {
			r.Fail()
		}
		if inner.Mode == Container {
			inner.Flags |= FlagStat // inside a multi the mode makes a container, whose result has a Stat
		}
		inner.Flags &^= FlagWatch // a multiRead leaves no watches
	}
}
