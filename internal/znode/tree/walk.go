package tree

import (
	"bytes"
	"iter"

	"github.com/paddock/paddock/wire"
)

// Children yields, in byte order, the children of parent whose names follow
// after. The tree must not change meanwhile.
func (t *Tree) Children(parent Ref, after []byte) iter.Seq2[[]byte, Ref] {
	return func(yield func([]byte, Ref) bool) {
		for run := t.runAfter(parent, after); len(run) > 0; run = t.runAfter(parent, t.Name(run[len(run)-1])) {
			for _, r := range run {
				if !yield(t.Name(r), r) {
					return
				}
			}
		}
	}
}

// walkLevel is a walk's place among the children of one node.
type walkLevel struct {
	parent    Ref
	prefixLen int    // of the children's paths, before the last slash
	after     []byte // the name last visited
	run       []Ref
}

// Walk yields the subtree at root with full paths: depth first, parents first,
// children in name order. It starts with root itself if afterPath is empty, and
// otherwise where afterPath is or would be; an afterPath outside the subtree
// yields nothing. The yielded path is overwritten by the next. The tree must
// not change meanwhile, and neither must afterPath.
func (t *Tree) Walk(root, afterPath []byte) iter.Seq2[[]byte, Ref] {
	return func(yield func([]byte, Ref) bool) {
		top := t.Find(root)
		if top == 0 {
			return
		}
		path := make([]byte, 0, 128+len(afterPath))
		levels := []walkLevel{{parent: top, prefixLen: len(root)}}
		if top == Root {
			levels[0].prefixLen = 0
		}
		if len(afterPath) == 0 {
			path = append(path, root...)
			if !yield(path, top) {
				return
			}
		} else if wire.IsWithin(afterPath, root) {
			path = append(path, afterPath...)
			levels = t.descend(levels, afterPath)
		} else {
			return
		}
		for len(levels) > 0 {
			level := &levels[len(levels)-1]
			if len(level.run) == 0 {
				level.run = t.runAfter(level.parent, level.after)
				if len(level.run) == 0 {
					levels = levels[:len(levels)-1]
					continue
				}
			}
			r := level.run[0]
			level.run = level.run[1:]
			level.after = t.Name(r)
			path = append(path[:level.prefixLen], '/')
			path = append(path, level.after...)
			if !yield(path, r) {
				return
			}
			if t.node(r).link&hasBranch != 0 {
				levels = append(levels, walkLevel{parent: r, prefixLen: len(path)})
			}
		}
	}
}

// descend adds a level for each node on path that still exists.
func (t *Tree) descend(levels []walkLevel, path []byte) []walkLevel {
	for {
		level := &levels[len(levels)-1]
		if level.prefixLen >= len(path) {
			return levels
		}
		level.after, _, _ = bytes.Cut(path[level.prefixLen+1:], []byte("/"))
		child := t.Child(level.parent, level.after)
		if child == 0 {
			return levels
		}
		levels = append(levels, walkLevel{parent: child, prefixLen: level.prefixLen + 1 + len(level.after)})
	}
}
