package read

import (
	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/wire"
)

// MaxPageBytes is about the size of a full page. Any other reply is bounded by wire.MaxReplyBytes.
const MaxPageBytes = 1 << 20

// What a name, and a reply or a result, take beside their own bytes, at most.
const (
	NameOverhead  = 4
	ReplyOverhead = 96
)

// ContentBytes is an upper bound on the encoded size of a reply with names or results.
func ContentBytes(reply *wire.Reply) int {
	size := ReplyOverhead + len(reply.Path) + len(reply.Data)
	for _, name := range reply.Names {
		size += len(name) + NameOverhead
	}
	for i := range reply.Results {
		size += ContentBytes(&reply.Results[i])
	}
	return size
}

// Estimate is what a read is expected to cost.
type Estimate struct {
	Bytes int // of the reply
	Names int // in its listings; other work is counted as the names that would take as long
}

// Estimate looks only at the nodes that req names. A value is expected to have at least leastData bytes.
func (r *Reader) Estimate(st *state.State, caller *Caller, req *wire.Request, leastData int) Estimate {
	const (
		typicalName = 32
		// An ephemeral's path must be built and sorted, where a child's name is only copied.
		namesPerEphemeral = 10
	)
	e := Estimate{Bytes: ReplyOverhead}
	switch req.Op {
	case wire.OpGetData:
		if node := r.Ahead.Find(st.Tree, Path(req)); node != 0 {
			leastData = max(leastData, st.Tree.DataLen(node))
		}
		e.Bytes += leastData
	case wire.OpGetACL:
		if node := r.Ahead.Find(st.Tree, Path(req)); node != 0 {
			e.Bytes += len(st.Tree.ACL(node))
		}
	case wire.OpGetChildren:
		if node := r.Ahead.Find(st.Tree, Path(req)); node != 0 {
			e.Names = st.Tree.NumChildren(node)
			e.Bytes += typicalName * e.Names
		}
	case wire.OpGetEphemerals:
		e.Names = namesPerEphemeral * st.EphemeralCountOf(caller.Session)
		e.Bytes += MaxPageBytes
	case wire.OpChildrenPage, wire.OpTreePage:
		e.Bytes += MaxPageBytes
	case wire.OpMultiRead:
		for i := range req.Ops {
			part := r.Estimate(st, caller, &req.Ops[i], leastData)
			e.Bytes += part.Bytes
			e.Names += part.Names
		}
	}
	e.Bytes = min(e.Bytes, wire.MaxReplyBytes)
	return e
}

// IsOversized reports whether a reused reply has grown so far that it is better let go.
func IsOversized(reply *wire.Reply) bool {
	const items, names = 4096, 1 << 17 // a few MiB each
	held := cap(reply.Names)
	for i := range reply.Results {
		held += cap(reply.Results[i].Names)
	}
	return cap(reply.Results)+cap(reply.Entries) > items || held > names
}
