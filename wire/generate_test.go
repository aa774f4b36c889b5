package wire

import (
	"cmp"
	"math/rand/v2"
	"slices"
)

// generator makes random messages that its protocol can carry without loss.
type generator struct {
	*rand.Rand
	protocol Protocol
}

func newGenerator(protocol Protocol, seed uint64) generator {
	return generator{rand.New(rand.NewPCG(seed, 1)), protocol}
}

func (g generator) coin() bool { return g.IntN(2) == 0 }

// number has every width about equally often.
func (g generator) number() int64 { return int64(g.Uint64()) >> g.IntN(64) }

func (g generator) text() []byte {
	b := make([]byte, []int{g.IntN(3), g.IntN(20), g.IntN(20), 110 + g.IntN(30)}[g.IntN(4)])
	for i := range b {
		b[i] = byte(g.Uint32())
	}
	return b
}

func (g generator) data() []byte {
	if g.IntN(5) == 0 {
		return nil
	}
	return g.text()
}

func (g generator) acl() ACLList {
	if g.coin() {
		return nil
	}
	entries := make([]ACL, g.IntN(3))
	for i := range entries {
		entries[i] = ACL{Perm(g.number()), string(g.text()), string(g.text())}
	}
	return EncodeACL(entries)
}

func (g generator) stat() Stat {
	small := func() int32 { return int32(g.number()) }
	return Stat{g.number(), g.number(), g.number(), g.number(), g.number(), g.number(), small(), small(), small(), small(), small()}
}

// ops returns the operations of the protocol that fit.
func (g generator) ops(fits func(Op) bool) (ops []Op) {
	for op := range opCount {
		if op.known() && fits(op) && (g.protocol == Native || op.InZooKeeper() || op == OpNotification) {
			ops = append(ops, op)
		}
	}
	return ops
}

// innerOps returns the operations that may stand inside outer.
func (g generator) innerOps(outer Op) []Op {
	if g.protocol == Native {
		return g.ops(outer.allowsNatively)
	}
	return g.ops(outer.allows)
}

func (g generator) oneOf(ops []Op) Op { return ops[g.IntN(len(ops))] }

func isRequest(op Op) bool { return !op.has(traitNested) }

func isReply(op Op) bool { return op.isEvent() || isRequest(op) }

func (g generator) request(id int64) Request {
	r := g.requestFor(g.oneOf(g.ops(isRequest)), false)
	r.ID = id
	if g.protocol == ZooKeeper {
		r.ID = int64(zkXid(r.Op, r.ID))
	}
	return r
}

func (g generator) requestFor(op Op, inner bool) Request {
	r := Request{Op: op, Flags: Flags(g.Uint32()) & knownFlags}
	for fields := op.spec().request; fields != 0; fields &= fields - 1 {
		g.fillRequest(&r, fields&-fields)
	}
	if g.protocol == ZooKeeper {
		r.Flags &= FlagWatch | FlagStat
		if inner || !op.has(traitWatch) {
			r.Flags &^= FlagWatch
		}
		if op.has(traitAlwaysStat) || r.Mode >= Container {
			r.Flags |= FlagStat
		} else if op != OpCreate && (inner || op != OpGetChildren) {
			r.Flags &^= FlagStat
		}
	}
	return r
}

func (g generator) fillRequest(r *Request, f field) {
	switch f {
	case fieldPath:
		r.Path = g.text()
	case fieldScheme:
		r.Scheme = g.text()
	case fieldData:
		r.Data = g.data()
	case fieldACL:
		r.ACL = g.acl()
	case fieldVersion:
		r.Version = int32(g.number())
	case fieldMode:
		r.Mode = CreateMode(g.IntN(7))
		if r.Mode.HasTTL() {
			r.TTL = g.number()
		}
	case fieldWatchKind:
		r.WatchKind = WatchChildren + WatchKind(g.IntN(5))
		if r.Op == OpAddWatch {
			r.WatchKind = WatchPersistent + WatchKind(g.IntN(2))
		}
	case fieldZxid:
		r.Zxid = g.number()
	case fieldLimit:
		r.Limit = uint32(g.number())
	case fieldCursor:
		r.Cursor = g.text()
	case fieldStream:
		r.Stream = uint32(g.number())
	case fieldWatches:
		for range g.IntN(5) {
			r.Watches = append(r.Watches, Watch{zkWatchLists[g.IntN(len(zkWatchLists))], g.text()})
		}
		slices.SortStableFunc(r.Watches, func(a, b Watch) int {
			return cmp.Compare(slices.Index(zkWatchLists[:], a.Kind), slices.Index(zkWatchLists[:], b.Kind))
		})
	case fieldMembers:
		r.Members = &MembershipChange{g.data(), g.data(), g.data(), g.number()}
	case fieldOps:
		for range g.IntN(4) {
			r.Ops = append(r.Ops, g.requestFor(g.oneOf(g.innerOps(r.Op)), true))
		}
	}
}

func (g generator) reply(id int64) Reply {
	op := g.oneOf(g.ops(isReply))
	r := g.result(op, false)
	if g.IntN(5) == 0 && op != OpNotification {
		r = g.failure(op)
	}
	r.Zxid = g.number()
	if !op.isEvent() {
		r.ID = id
	}
	if g.protocol == ZooKeeper {
		r.ID = int64(zkXid(op, r.ID))
		if op == OpAuth || op == OpSASL {
			r.Zxid = 0
		}
	}
	return r
}

func (g generator) failure(op Op) Reply {
	r := Reply{Op: op, Index: -1, Err: []Code{ErrNoNode, ErrBadVersion, ErrSystem}[g.IntN(3)]}
	if g.protocol == Native {
		r.Path, r.Index, r.Version = g.text(), int32(g.number()), int32(g.number())
		if op == OpStreamEvent {
			r.Stream = uint32(g.number())
		}
	} else if op == OpMulti && g.coin() {
		r.Count = 1 + g.Int32N(5)
		r.Index = g.Int32N(r.Count)
	}
	return r
}

func (g generator) result(op Op, inner bool) Reply {
	r := Reply{Op: op, Index: -1, HasStat: g.coin()}
	for fields := op.spec().reply; fields != 0; fields &= fields - 1 {
		g.fillReply(&r, fields&-fields)
	}
	if g.protocol == ZooKeeper {
		r.HasStat = op.has(traitAlwaysStat) || r.HasStat && (op == OpCreate || op == OpGetChildren && !inner)
	}
	if r.HasStat {
		r.Stat = g.stat()
	}
	return r
}

func (g generator) fillReply(r *Reply, f field) {
	switch f {
	case fieldPath:
		r.Path = g.text()
	case fieldData:
		r.Data = g.data()
	case fieldACL:
		r.ACL = g.acl()
	case fieldStream:
		r.Stream = uint32(g.number())
	case fieldCount:
		r.Count = g.Int32()
	case fieldEvent:
		r.Event = NodeCreated + EventType(g.IntN(4))
	case fieldMore:
		r.More = g.coin()
	}
	for range g.IntN(4) {
		switch f {
		case fieldNames:
			r.Names = append(r.Names, g.text())
		case fieldIdentities:
			r.Identities = append(r.Identities, Identity{string(g.text()), string(g.text())})
		case fieldEntries:
			r.Entries = append(r.Entries, Entry{EventType(g.IntN(int(NodeShown) + 1)), g.text(), g.data(), g.stat()})
		case fieldOps:
			result := g.result(g.oneOf(g.innerOps(r.Op)), true)
			if r.Op == OpMultiRead && g.coin() {
				result = g.failure(result.Op)
				if g.protocol == ZooKeeper {
					result.Op = OpInvalid // an error entry does not name its operation
				}
			}
			r.Results = append(r.Results, result)
		}
	}
}
