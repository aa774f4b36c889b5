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
	spots     map[*spot[T]]int // index in the spot's list
	pathBytes int
	firedIn   uint64
}

// Paths returns the number of paths watched and their total length.
func (w *Watcher[T]) Paths() (count, bytes int) { return len(w.spots), w.pathBytes }

// All yields each watched path with its kinds, in no order.
func (w *Watcher[T]) All() iter.Seq2[string, Kinds] {
	return func(yield func(string, Kinds) bool) {
		for s, i := range w.spots {
			if !yield(s.path, s.list[i].kinds) {
				return
			}
		}
	}
}

// spot is a watched path.
type spot[T comparable] struct {
	path string
	list []interest[T]
}

type interest[T comparable] struct {
	watcher *Watcher[T]
	kinds   Kinds
}

// Table holds every watch. The zero value is empty.
type Table[T comparable] struct {
	spots     map[string]*spot[T]
	count     int
	bytes     int
	spotBytes int // the length of the distinct paths
	firings   uint64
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
	const perSpot, perInterest = 160, 80
	return len(t.spots)*perSpot + t.count*perInterest + t.spotBytes*3/2
}

// Add gives w the kinds of watch on path.
func (t *Table[T]) Add(w *Watcher[T], path []byte, kinds Kinds) {
	if t.spots == nil {
		t.spots = map[string]*spot[T]{}
		t.recursiveLengths = map[int]int{}
	}
	s := t.spots[string(path)]
	if s == nil {
		s = &spot[T]{path: string(path)}
		t.spots[s.path] = s
		t.spotBytes += len(path)
	}
	i, ok := w.spots[s]
	if !ok {
		if w.spots == nil {
			w.spots = map[*spot[T]]int{}
		}
		i = len(s.list)
		w.spots[s] = i
		s.list = append(s.list, interest[T]{watcher: w})
		w.pathBytes += len(path)
		t.count++
		t.bytes += len(path)
	}
	if kinds&^s.list[i].kinds&Recursive != 0 {
		t.recursiveLengths[len(path)]++
	}
	s.list[i].kinds |= kinds
}

// Has reports whether w has any of the kinds on exactly path.
func (t *Table[T]) Has(w *Watcher[T], path []byte, kinds Kinds) bool {
	s := t.spots[string(path)]
	i, ok := w.spots[s]
	return ok && s.list[i].kinds&kinds != 0
}

// Remove takes the kinds of watch on path from w.
func (t *Table[T]) Remove(w *Watcher[T], path []byte, kinds Kinds) {
	s := t.spots[string(path)]
	if i, ok := w.spots[s]; ok {
		t.clear(s, i, kinds)
	}
}

// RemoveSome takes from w its watches on up to limit paths, and returns on how many.
func (t *Table[T]) RemoveSome(w *Watcher[T], limit int) (removed int) {
	for s, i := range w.spots {
		if removed == limit {
			return removed
		}
		t.clear(s, i, ^Kinds(0))
		removed++
	}
	*w = Watcher[T]{Owner: w.Owner} // it may now join another table
	return removed
}

func (t *Table[T]) clear(s *spot[T], i int, kinds Kinds) {
	in := &s.list[i]
	if in.kinds&kinds&Recursive != 0 {
		t.recursiveLengths[len(s.path)]--
		if t.recursiveLengths[len(s.path)] == 0 {
			delete(t.recursiveLengths, len(s.path))
		}
	}
	in.kinds &^= kinds
	if in.kinds != 0 {
		return
	}
	delete(in.watcher.spots, s)
	in.watcher.pathBytes -= len(s.path)
	t.count--
	t.bytes -= len(s.path)
	last := len(s.list) - 1
	if i != last {
		*in = s.list[last]
		in.watcher.spots[s] = i
	}
	s.list[last] = interest[T]{}
	s.list = s.list[:last]
	if last == 0 {
		delete(t.spots, s.path)
		t.spotBytes -= len(s.path)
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
	s := t.spots[string(path)]
	if s == nil {
		return
	}
	// Backwards, since clearing moves the last watcher into the gap.
	for i := len(s.list) - 1; i >= 0; i-- {
		in := s.list[i]
		if in.kinds&kinds == 0 {
			continue
		}
		if in.watcher.firedIn != t.firings {
			in.watcher.firedIn = t.firings
			notify(in.watcher.Owner)
		}
		t.clear(s, i, kinds&oneShot)
	}
}
