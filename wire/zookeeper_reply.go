package wire

import "encoding/binary"

const (
	zkStatBytes      = 68
	zkStateConnected = 3
)

func appendZKReply(dst []byte, r *Reply) []byte {
	xid := int32(r.ID)
	zxid := r.Zxid
	err := r.Err.forZooKeeper()
	switch r.Op {
	case OpNotification:
		xid = zkNotificationXid
	case OpPing:
		xid = zkPingXid
	case OpAuth, OpSASL:
		zxid = 0
	case OpInvalid:
		zxid = -1
	case OpMulti:
		if r.Index >= 0 {
			err = OK // ZooKeeper reports a failed multi in its entries, not in the header
		}
	}
	b := appendInt32(dst, 0) // closeFrame fills in the length
	b = appendInt32(b, xid)
	b = appendInt64(b, zxid)
	b = appendInt32(b, int32(err))
	switch {
	case r.Op == OpNotification:
		b = appendInt32(b, int32(r.Event))
		b = appendInt32(b, zkStateConnected)
		b = appendZKString(b, r.Path)
	case r.Err == OK:
		b = appendZKResult(b, r)
	case r.Op == OpSASL:
		b = appendZKBuffer(b, nil) // the Java client reads a token whatever the error
	case err == OK:
		b = appendZKFailedMulti(b, r)
	}
	return closeFrame(b, len(dst))
}

func appendZKResult(b []byte, r *Reply) []byte {
	switch r.Op.spec().reply {
	case fieldPath:
		b = appendZKString(b, r.Path)
	case fieldData:
		b = appendZKBuffer(b, r.Data)
	case fieldACL:
		b = appendZKACL(b, r.ACL)
	case fieldNames:
		b = appendInt32(b, int32(len(r.Names)))
		for _, name := range r.Names {
			b = appendZKString(b, name)
		}
	case fieldCount:
		b = appendInt32(b, r.Count)
	case fieldIdentities:
		b = appendInt32(b, int32(len(r.Identities)))
		for _, id := range r.Identities {
			b = appendZKString(b, []byte(id.Scheme))
			b = appendZKString(b, []byte(id.ID))
		}
	case fieldOps:
		b = appendZKResults(b, r.Results)
	}
	if r.Op == OpAddWatch {
		b = appendInt32(b, 0)
	}
	if r.HasStat {
		b = appendZKStat(b, &r.Stat)
	}
	return b
}

func appendZKResults(b []byte, results []Reply) []byte {
	for i := range results {
		switch r := &results[i]; {
		case r.Err != OK:
			b = appendZKErrorEntry(b, r.Err)
		case r.Op == OpCreate && r.HasStat:
			b = appendZKMultiHeader(b, zkCreate2, OK)
			b = appendZKResult(b, r)
		default:
			b = appendZKMultiHeader(b, r.Op.spec().zkCode, OK)
			b = appendZKResult(b, r)
		}
	}
	return append(b, zkMultiEnd...)
}

func appendZKFailedMulti(b []byte, r *Reply) []byte {
	for i := range r.Count {
		switch {
		case i < r.Index:
			b = appendZKErrorEntry(b, OK)
		case i == r.Index:
			b = appendZKErrorEntry(b, r.Err)
		default:
			b = appendZKErrorEntry(b, ErrRuntimeInconsistency)
		}
	}
	return append(b, zkMultiEnd...)
}

func appendZKErrorEntry(b []byte, err Code) []byte {
	err = err.forZooKeeper()
	return appendInt32(appendZKMultiHeader(b, zkError, err), int32(err))
}

func appendZKStat(b []byte, s *Stat) []byte {
	b = append(b, make([]byte, zkStatBytes)...)
	out := (*[zkStatBytes]byte)(b[len(b)-zkStatBytes:])
	be := binary.BigEndian
	be.PutUint64(out[0:], uint64(s.Czxid))
	be.PutUint64(out[8:], uint64(s.Mzxid))
	be.PutUint64(out[16:], uint64(s.Ctime))
	be.PutUint64(out[24:], uint64(s.Mtime))
	be.PutUint32(out[32:], uint32(s.Version))
	be.PutUint32(out[36:], uint32(s.Cversion))
	be.PutUint32(out[40:], uint32(s.Aversion))
	be.PutUint64(out[44:], uint64(s.EphemeralOwner))
	be.PutUint32(out[52:], uint32(s.DataLength))
	be.PutUint32(out[56:], uint32(s.NumChildren))
	be.PutUint64(out[60:], uint64(s.Pzxid))
	return b
}

func (r *reader) zkStat(s *Stat) {
	b := r.Take(zkStatBytes)
	if r.Failed() {
		return
	}
	in := (*[zkStatBytes]byte)(b)
	be := binary.BigEndian
	s.Czxid, s.Mzxid = int64(be.Uint64(in[0:])), int64(be.Uint64(in[8:]))
	s.Ctime, s.Mtime = int64(be.Uint64(in[16:])), int64(be.Uint64(in[24:]))
	s.Version = int32(be.Uint32(in[32:]))
	s.Cversion = int32(be.Uint32(in[36:]))
	s.Aversion = int32(be.Uint32(in[40:]))
	s.EphemeralOwner = int64(be.Uint64(in[44:]))
	s.DataLength, s.NumChildren = int32(be.Uint32(in[52:])), int32(be.Uint32(in[56:]))
	s.Pzxid = int64(be.Uint64(in[60:]))
}

// zkReply reads one frame's content. Replies do not name their operation, so
// the caller says which one is due.
func (r *reader) zkReply(reply *Reply, due Op) {
	xid := r.Int32()
	switch xid {
	case zkNotificationXid:
		due = OpNotification
	case zkPingXid:
		due = OpPing
	case zkAuthXid:
		due = OpAuth
	}
	reply.Reset(due)
	reply.ID = int64(xid)
	reply.Zxid = r.Int64()
	reply.Err = Code(r.Int32())
	switch {
	case due == OpNotification:
		reply.ID, reply.Event = 0, EventType(r.Int32())
		r.Int32() // the connection's state
		reply.Path = r.zkBytes()
	case reply.Err == OK:
		r.zkResult(reply)
		if r.Len() >= zkStatBytes {
			reply.HasStat = true
			r.zkStat(&reply.Stat)
		}
	}
}

func (r *reader) zkResult(reply *Reply) {
	switch reply.Op.spec().reply {
	case fieldPath:
		reply.Path = r.zkBytes()
	case fieldData:
		reply.Data = r.zkBytes()
	case fieldACL:
		reply.ACL = r.zkACL()
	case fieldNames:
		for n := reserve(r, &reply.Names, int(r.Int32()), 4); n > 0 && !r.Failed(); n-- {
			reply.Names = append(reply.Names, r.zkBytes())
		}
	case fieldCount:
		reply.Count = r.Int32()
	case fieldIdentities:
		for n := reserve(r, &reply.Identities, int(r.Int32()), 8); n > 0 && !r.Failed(); n-- {
			reply.Identities = append(reply.Identities, Identity{string(r.zkBytes()), string(r.zkBytes())})
		}
	case fieldOps:
		r.zkResults(reply)
	}
}

func (r *reader) zkResults(reply *Reply) {
	for {
		code := r.Int32()
		done := r.Byte() != 0
		r.Int32() // the header's error, which an error entry repeats
		if done {
			break
		}
		op, flags := zkOp(code)
		if r.Failed() || code != zkError && !reply.Op.allows(op) || len(reply.Results) == MaxMultiOps {
			r.Fail()
			return
		}
		result := reply.AddResult(op)
		if code == zkError {
			result.Err = Code(r.Int32())
			if reply.Op == OpMulti && reply.Err == OK && result.Err != OK {
				reply.Err, reply.Index = result.Err, int32(len(reply.Results)-1)
			}
			continue
		}
		r.zkResult(result)
		if flags&FlagStat != 0 {
			result.HasStat = true
			r.zkStat(&result.Stat)
		}
	}
	if reply.Err != OK {
		reply.Count, reply.Results = int32(len(reply.Results)), reply.Results[:0]
	}
}
