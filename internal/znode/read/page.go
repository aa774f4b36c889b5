package read

import (
	"bytes"

	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/internal/znode/tree"
	"github.com/paddock/paddock/wire"
)

func pageLimit(req *wire.Request) int {
	if req.Limit == 0 {
		return wire.MaxPageItems
	}
	return int(min(req.Limit, wire.MaxPageItems))
}

// listTree fills a page of a subtree. It leaves out each node that the client
// may not read, and all below it, whose names a listing would not give either.
func (r *Reader) listTree(st *state.State, caller *Caller, req *wire.Request, reply *wire.Reply) {
	root := Path(req)
	limit, room := pageLimit(req), MaxPageBytes
	r.paths = r.paths[:0]
	cursor := r.readableCursor(st, caller, req.Cursor, root)
	for skipped := true; skipped; {
		skipped = false
		for path, node := range st.Tree.Walk(root, cursor) {
			if limit == 0 || room <= 0 {
				reply.More = true
				return
			}
			limit--
			r.Visited++
			room -= len(path)
			r.paths = append(r.paths, path...)
			reply.Path = r.paths[len(r.paths)-len(path):]
			skipped = !r.MayRead(st, caller, node)
			if skipped {
				cursor = pastSubtree(path)
				break
			}
			entry := wire.Entry{Path: reply.Path, Data: st.Data(node)}
			st.Stat(node, &entry.Stat)
			reply.Entries = append(reply.Entries, entry)
			room -= len(entry.Data)
		}
	}
}

// readableCursor moves a cursor out of any subtree below root that the client may not list.
func (r *Reader) readableCursor(st *state.State, caller *Caller, cursor, root []byte) []byte {
	if len(cursor) == 0 {
		return nil
	}
	node := tree.Root
	end := 0
	for name := range bytes.SplitSeq(cursor[1:], []byte("/")) {
		node = st.Tree.Child(node, name)
		if node == 0 {
			break
		}
		end += 1 + len(name)
		if end > len(root) && !r.MayRead(st, caller, node) {
			return pastSubtree(cursor[:end])
		}
	}
	return cursor
}

// pastSubtree returns a cursor that follows all below path: no name starts with that byte.
func pastSubtree(path []byte) []byte { return append(bytes.Clone(path), "/\xff"...) }
