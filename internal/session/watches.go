package session

import (
	"github.com/paddock/paddock/internal/fifo"
	"github.com/paddock/paddock/internal/session/watch"
	"github.com/paddock/paddock/internal/znode/read"
	"github.com/paddock/paddock/wire"
)

// watches holds the watches of a lane's connections.
type watches struct {
	lane  *Lane
	table watch.Table[*Conn]
	// abandoned are the connections that have ended, and whose watches are still in the table.
	abandoned fifo.Queue[*Conn]

	streams, streamPathBytes int
	others                   WatchUse // the other lanes', as of the last beat
}

// addFor sets the watch that a read or an addWatch asks for. result is the read's own.
func (w *watches) addFor(c *Conn, req *wire.Request, result wire.Code) wire.Code {
	switch {
	case req.Op == wire.OpAddWatch:
		return w.add(c, req.Path, watch.KindsOf(req.WatchKind))
	case req.Op == wire.OpExists && result == wire.ErrNoNode:
		return w.add(c, req.Path, watch.Data)
	case result != wire.OK:
		return wire.OK
	case req.Op == wire.OpExists || req.Op == wire.OpGetData:
		return w.add(c, read.Path(req), watch.Data)
	}
	return w.add(c, read.Path(req), watch.Children)
}

func (w *watches) add(c *Conn, path []byte, kinds watch.Kinds) wire.Code {
	w.lane.work -= turnCost / 4
	full := w.watchLimit(c, path)
	if full.err != wire.OK && !w.table.Has(&c.watcher, path, watch.KindsOf(wire.WatchAny)) {
		return w.refuse(c, full)
	}
	w.table.Add(&c.watcher, path, kinds)
	return wire.OK
}

// checkOrRemove serves checkWatches and removeWatches.
func (w *watches) checkOrRemove(c *Conn, req *wire.Request) wire.Code {
	kinds := watch.KindsOf(req.WatchKind)
	if !w.table.Has(&c.watcher, req.Path, kinds) {
		return wire.ErrNoWatcher
	}
	if req.Op == wire.OpRemoveWatches {
		w.table.Remove(&c.watcher, req.Path, kinds)
	}
	return wire.OK
}

// restore sets a reconnected client's watches again, and fires those that it missed.
func (w *watches) restore(c *Conn, req *wire.Request, missed []byte) wire.Code {
	for i, old := range req.Watches {
		switch missed[i] {
		case 0:
			if err := w.add(c, old.Path, watch.KindsOf(old.Kind)); err != wire.OK {
				return err
			}
		case read.Hidden:
		default:
			c.send(&wire.Reply{Op: wire.OpNotification, Zxid: -1, Event: wire.EventType(missed[i]), Path: old.Path})
		}
	}
	return wire.OK
}

// abandon leaves the watches and streams of a connection that has ended to later steps.
func (w *watches) abandon(c *Conn) {
	if c.isWatching() {
		w.abandoned.Push(c)
	}
}

func (w *watches) dropAbandoned() {
	l := w.lane
	for w.abandoned.Len() > 0 && l.work > 0 {
		c := *w.abandoned.First()
		l.work -= turnCost * len(c.streams.all)
		c.closeStreams()
		removed := w.table.RemoveSome(&c.watcher, max(0, l.work)/turnCost+1)
		l.work -= turnCost * removed
		if !c.isWatching() {
			w.abandoned.Pop()
		}
	}
}
