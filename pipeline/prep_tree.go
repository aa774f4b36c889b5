package pipeline

import (
	"bytes"
	"slices"

	"github.com/paddock/paddock/wire"
)

// deleteTree removes a node and all below it in one transaction, or nothing.
func (p *prep) deleteTree(req *wire.Request) wire.Code {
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
		if paths = p.subtree(req.Path, limit); paths == nil {
			return wire.ErrLimitReached
		}
	}
	p.pending.stage()
	for _, path := range slices.Backward(paths) {
		target, err := p.checkDelete(path, wire.AnyVersion)
		if err == wire.OK {
			if p.remove(path, &target); p.txnBytes > maxTxnBytes {
				err = p.r.pastLimit(wire.ErrLimitReached, "bytes of a recursive delete", maxTxnBytes)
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
func (p *prep) subtree(root []byte, limit int) (paths [][]byte) {
	t := p.r.state.Tree
	changed := p.pending.pathsWithin(root)
	p.budget -= p.pending.len()
	if ref := t.Find(root); ref != 0 {
		if t.Descendants(ref) >= limit+len(changed) {
			return nil
		}
		room := maxTxnBytes
		for path := range t.Walk(root, nil) {
			if room -= len(path); room < 0 {
				return nil
			}
			paths = append(paths, bytes.Clone(path))
			p.budget -= len(path)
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
