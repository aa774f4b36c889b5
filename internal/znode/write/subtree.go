package write

import (
	"bytes"
	"slices"

	"github.com/paddock/paddock/wire"
)

// deleteTree removes a node and all below it in one transaction, or nothing.
func (p *Planner) deleteTree(req *wire.Request) wire.Code {
	root, err := p.checkDelete(req.Path, req.Version)
	if err != wire.OK {
		return err
	}
	limit := maxTreeDeleteNodes
	if req.Limit > 0 {
		limit = min(limit, int(req.Limit))
	}
	paths := [][]byte{req.Path}
	if root.children > 0 {
		paths = p.subtree(req.Path, limit)
		if paths == nil {
			return wire.ErrLimitReached
		}
	}
	p.pending.stage()
	for _, path := range slices.Backward(paths) {
		target, err := p.checkDelete(path, wire.AnyVersion)
		if err == wire.OK {
			p.remove(path, &target)
			if p.txnBytes > MaxTxnBytes {
				err = p.pastLimit(wire.ErrLimitReached, "bytes of a recursive delete", MaxTxnBytes)
			}
		}
		if err != wire.OK {
			p.pending.unstage(false)
			return err
		}
	}
	p.pending.unstage(true)
	return wire.OK
}

// subtree returns the paths at and below root, ancestors first, or nil if there are too many.
func (p *Planner) subtree(root []byte, limit int) (paths [][]byte) {
	t := p.state.Tree
	changed := p.pending.pathsWithin(root)
	p.work += p.pending.len()
	if ref := t.Find(root); ref != 0 {
		if t.Descendants(ref) >= limit+len(changed) {
			return nil
		}
		room := MaxTxnBytes
		for path := range t.Walk(root, nil) {
			room -= len(path)
			if room < 0 {
				return nil
			}
			paths = append(paths, bytes.Clone(path))
			p.work += len(path)
		}
	}
	paths = append(paths, changed...)
	slices.SortFunc(paths, bytes.Compare)
	paths = slices.CompactFunc(paths, bytes.Equal)
	paths = slices.DeleteFunc(paths, func(path []byte) bool { return !p.pending.get(path).exists })
	if len(paths) > limit {
		return nil
	}
	return paths
}
