package read

import (
	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/wire"
)

// Hidden stands in a result of Missed for an event that the caller may not hear.
const Hidden = 0xff

// Missed decides, for each watch of a setWatches, what the client missed while it
// was away: a wire.EventType, Hidden, or 0 if the watch is to be set again.
func (r *Reader) Missed(st *state.State, caller *Caller, req *wire.Request) []byte {
	verdicts := make([]byte, len(req.Watches))
	r.Visited += len(req.Watches)
	for i, w := range req.Watches {
		node := st.Tree.Find(w.Path)
		var missed wire.EventType
		switch {
		case w.Kind == wire.WatchPersistent || w.Kind == wire.WatchRecursive:
		case w.Kind == wire.WatchExists:
			if node != 0 {
				missed = wire.NodeCreated
			}
		case node == 0:
			missed = wire.NodeDeleted
		case w.Kind == wire.WatchData && st.Tree.Meta(node).Mzxid > req.Zxid:
			missed = wire.NodeDataChanged
		case w.Kind == wire.WatchChildren && st.Tree.Meta(node).Pzxid > req.Zxid:
			missed = wire.NodeChildrenChanged
		}
		verdicts[i] = byte(missed)
		if missed != 0 && node != 0 && !r.MayRead(st, caller, node) {
			verdicts[i] = Hidden
		}
	}
	return verdicts
}
