package session

import (
	"github.com/paddock/paddock/internal/fifo"
	"github.com/paddock/paddock/internal/session/watch"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

// feed passes transactions to a set of streams, at a cost that grows only with the streams that each concerns.
type feed struct {
	table watch.Table[*stream]
	// For the current transaction: the changes looked at, and the streams that they concern.
	looked  int
	reached fifo.Queue[*stream]
}

func (f *feed) add(s *stream) {
	kinds := watch.Persistent
	if s.recursive {
		kinds = watch.Recursive
	}
	f.table.Add(&s.watcher, s.path, kinds)
}

func (f *feed) remove(s *stream) { f.table.RemoveSome(&s.watcher, 1) }

func (f *feed) reach(s *stream) {
	s.conn.lane.work -= itemCost / 4
	if !s.reached {
		s.reached = true
		f.reached.Push(s)
	}
}

// pass goes on with t while the lane's step lasts, and reports whether it is done. previous is the zxid before t.
func (f *feed) pass(l *Lane, t *txn.Txn, previous int64) (done bool) {
	for ; f.looked < len(t.Changes) && f.table.Len() > 0; f.looked++ {
		if l.work <= 0 {
			return false
		}
		if change := &t.Changes[f.looked]; isStreamed(change) {
			l.work -= itemCost + len(change.Path)
			f.table.Fire(change.Path, wire.NodeDataChanged, f.reach) // a stream takes every kind alike
		}
	}
	for f.reached.Len() > 0 {
		if l.work <= 0 {
			return false
		}
		s := f.reached.Pop()
		s.reached = false
		if s.state != ended && t.Zxid > s.cursor {
			s.sendChanges(t, previous)
		}
	}
	f.looked = 0
	return true
}
