// Package watch records who watches which path, and finds them when it changes.
//
// A Table does no locking. Firing costs time in proportion to the watchers it
// reaches, plus the path's depth while any recursive watch exists.
package watch

import (
	"iter"

	"github.com/paddock/paddock/wire"
)

// Kinds is a set of watch kinds. All of them can coexist on one path.
type Kinds uint8

// The kinds of watch.
const (
	Data Kinds = 1 << iota
	Children
	Persistent
	Recursive

	oneShot = Data | Children
)

// KindsOf returns the kinds that a request's kind stands for.
func KindsOf(kind wire.WatchKind) Kinds {
	switch kind {
	case wire.WatchChildren:
		return Children
	case wire.WatchData, wire.WatchExists:
		return Data
	case wire.WatchPersistent:
		return Persistent
	case wire.WatchRecursive:
		return Recursive
	}
	return Data | Children | Persistent | Recursive
}

// Watcher holds one owner's watches. The zero value with Owner set is ready for use.
type Watcher[T comparable] struct {
	Owner     T
	paths     map[*watchedPath[T]]int // its index in each path's list
	order     []*watchedPath[T]       // the same paths, since a map's order differs from run to run
	pathBytes int
	firedIn   uint64 // the last of Table.firings that reached it, so that one event notifies it once
}

// Paths returns the number of paths watched and their total length.
func (w *Watcher[T]) Paths() (count, bytes int) { return len(w.paths), w.pathBytes }

// All yields each watched path with its kinds, in no order.
func (w *Watcher[T]) All() iter.Seq2[string, Kinds] {
	return func(yield func(string, Kinds) bool) {
		for p, i := range w.paths {
			if !yield(p.path, p.list[i].kinds) {
				return
			}
		}
	}
}

// forget takes p out of the watcher's records, and moves its last path into the gap.
func (w *Watcher[T]) forget(p *watchedPath[T], inOrder int32) {
	last := len(w.order) - 1
	if moved := w.order[last]; moved != p {
		w.order[inOrder] = moved
		moved.list[w.paths[moved]].inOrder = inOrder
	}
	w.order[last] = nil
	w.order = w.order[:last]
	delete(w.paths, p)
	w.pathBytes -= len(p.path)
}

// watchedPath lists the watchers of one path.
type watchedPath[T comparable] struct {
	path string
	list []entry[T]
}

// entry is one watcher's watches on a path.
type entry[T comparable] struct {
	watcher *Watcher[T]
	inOrder int32 // the path's index in watcher.order
	kinds   Kinds
}

// Table holds every watch. The zero value is empty.
type Table[T comparable] struct {
	paths         map[string]*watchedPath[T]
	count         int
	bytes         int
	distinctBytes int // the length of the distinct paths
	firings       uint64
	// recursiveLengths counts recursive watches by the length of their path, so
	// that only ancestors which might be watched are hashed.
	recursiveLengths map[int]int
}

// Len returns the number of pairs of a watcher and a path.
func (t *Table[T]) Len() int { return t.count }

// PathBytes returns the total length of those paths.
func (t *Table[T]) PathBytes() int { return t.bytes }

// ResidentBytes estimates the table's memory, with the collector's slack.
func (t *Table[T]) ResidentBytes() int {
	const perPath, perEntry = 160, 90
	return len(t.paths)*perPath + t.count*perEntry + t.distinctBytes*3/2
}

// Add gives w the kinds of watch on path.
func (t *Table[T]) Add(w *Watcher[T], path []byte, kinds Kinds) {
	if t.paths == nil {
		t.paths = map[string]*watchedPath[T]{}
		t.recursiveLengths = map[int]int{}
	}
	p := t.paths[string(path)]
	if p == nil {
		p = &watchedPath[T]{path: string(path)}
		t.paths[p.path] = p
		t.distinctBytes += len(path)
	}
	i, ok := w.paths[p]
	if !ok {
		if w.paths == nil {
			w.paths = map[*watchedPath[T]]int{}
		}
		i = len(p.list)
		w.paths[p] = i
		p.list = append(p.list, entry[T]{watcher: w, inOrder: int32(len(w.order))})
		w.order = append(w.order, p)
		w.pathBytes += len(path)
		t.count++
		t.bytes += len(path)
	}
	if kinds&^p.list[i].kinds&Recursive != 0 {
		t.recursiveLengths[len(path)]++
	}
	p.list[i].kinds |= kinds
}

// Has reports whether w has any of the kinds on exactly path.
func (t *Table[T]) Has(w *Watcher[T], path []byte, kinds Kinds) bool {
	p := t.paths[string(path)]
	i, ok := w.paths[p]
	return ok && p.list[i].kinds&kinds != 0
}

// Remove takes the kinds of watch on path from w.
func (t *Table[T]) Remove(w *Watcher[T], path []byte, kinds Kinds) {
	p := t.paths[string(path)]
	if i, ok := w.paths[p]; ok {
		t.clear(p, i, kinds)
	}
}

// RemoveSome takes from w its watches on up to limit paths, and returns on how many.
func (t *Table[T]) RemoveSome(w *Watcher[T], limit int) (removed int) {
	for len(w.order) > 0 {
		if removed == limit {
			return removed
		}
		p := w.order[len(w.order)-1]
		t.clear(p, w.paths[p], ^Kinds(0))
		removed++
	}
	*w = Watcher[T]{Owner: w.Owner} // it may now join another table
	return removed
}

func (t *Table[T]) clear(p *watchedPath[T], i int, kinds Kinds) {
	e := &p.list[i]
	if e.kinds&kinds&Recursive != 0 {
		t.recursiveLengths[len(p.path)]--
		if t.recursiveLengths[len(p.path)] == 0 {
			delete(t.recursiveLengths, len(p.path))
		}
	}
	e.kinds &^= kinds
	if e.kinds != 0 {
		return
	}
	e.watcher.forget(p, e.inOrder)
	t.count--
	t.bytes -= len(p.path)
	last := len(p.list) - 1
	if i != last {
		*e = p.list[last]
		e.watcher.paths[p] = i
	}
	p.list[last] = entry[T]{}
	p.list = p.list[:last]
	if last == 0 {
		delete(t.paths, p.path)
		t.distinctBytes -= len(p.path)
	}
}

// Fire calls notify once for each owner that has a watch for the event on path,
// and uses up the one-shot watches among them. notify must not change the table.
func (t *Table[T]) Fire(path []byte, event wire.EventType, notify func(T)) {
	if t.count == 0 {
		return
	}
	t.firings++
	kinds := Data | Persistent | Recursive
	switch event {
	case wire.NodeDeleted:
		kinds |= Children
	case wire.NodeChildrenChanged:
		kinds = Children | Persistent
	}
	t.fireAt(path, kinds, notify)
	if kinds&Recursive == 0 || len(t.recursiveLengths) == 0 {
		return
	}
	for len(path) > 1 {
		path, _ = wire.SplitPath(path)
		if t.recursiveLengths[len(path)] > 0 {
			t.fireAt(path, Recursive, notify)
		}
	}
}

func (t *Table[T]) fireAt(path []byte, kinds Kinds, notify func(T)) {
	p := t.paths[string(path)]
	if p == nil {
		return
	}
	// Backwards, since clearing moves the last watcher into the gap.
	for i := len(p.list) - 1; i >= 0; i-- {
		e := p.list[i]
		if e.kinds&kinds == 0 {
			continue
		}
		if e.watcher.firedIn != t.firings {
			e.watcher.firedIn = t.firings
			notify(e.watcher.Owner)
		}
		t.clear(p, i, kinds&oneShot)
	}
}
