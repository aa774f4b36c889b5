package pipeline

import (
	"bytes"

	"github.com/paddock/paddock/internal/znode/tree"
	"github.com/paddock/paddock/wire"
)

// listTree fills a page of a subtree. It leaves out each node that the client
// may not read, and all below it, whose names a listing would not give either.
func (c *Conn) listTree(s *scratch, root []byte, req *wire.Request, reply *wire.Reply) {
	st, limit, room := c.r.state, pageLimit(req), maxPageBytes
	s.paths = s.paths[:0]
	for cursor, skipped := c.readableCursor(req.Cursor, root), true; skipped; {
		skipped = false
		for path, node := range st.Tree.Walk(root, cursor) {
			if limit == 0 || room <= 0 {
				reply.More = true
				return
			}
			limit--
			c.visited++
			room -= len(path)
			s.paths = append(s.paths, path...)
			reply.Path = s.paths[len(s.paths)-len(path):]
			if skipped = !c.mayRead(node); skipped {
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

func (c *Conn) mayRead(node tree.Ref) bool {
	return c.r.opts.ACL.Allows(c.r.state.Tree.ACL(node), c.who, wire.PermRead)
}

// readableCursor moves a cursor out of any subtree below root that the client may not list.
func (c *Conn) readableCursor(cursor, root []byte) []byte {
	if len(cursor) == 0 {
		return nil
	}
	node, end := tree.Root, 0
	for name := range bytes.SplitSeq(cursor[1:], []byte("/")) {
		if node, end = c.r.state.Tree.Child(node, name), end+1+len(name); node == 0 {
			break
		}
		if end > len(root) && !c.mayRead(node) {
			return pastSubtree(cursor[:end])
		}
	}
	return cursor
}

// pastSubtree returns a cursor that follows all below path: no name starts with that byte.
func pastSubtree(path []byte) []byte { return append(bytes.Clone(path), "/\xff"...) }
