package sim

import (
	"math/rand/v2"
	"strconv"

	"github.com/paddock/paddock/wire"
)

func syncRequest() wire.Request { return wire.Request{Op: wire.OpSync, Path: []byte("/")} }

func (c *client) request() wire.Request {
	switch n := c.w.rng.IntN(22); {
	case n < 8:
		return c.write()
	case n < 10:
		return c.multi()
	case n < 13:
		return syncRequest()
	case n < 15 && !c.watchless:
		return c.watchRequest()
	case c.w.oneIn(8):
		return c.read([]byte("/"))
	}
	return c.read(c.path())
}

func (c *client) multi() wire.Request {
	rng := c.w.rng
	req := wire.Request{Op: wire.OpMulti}
	for range 1 + rng.IntN(3) {
		kind := pick(rng, wire.OpCreate, wire.OpCreate, wire.OpSetData, wire.OpDelete, wire.OpCheck)
		req.Ops = append(req.Ops, c.change(kind))
	}
	return req
}

func (c *client) read(path []byte) wire.Request {
	w := c.w
	req := wire.Request{Path: path}
	switch w.rng.IntN(12) {
	case 0:
		req.Op = wire.OpGetACL
		req.Flags = wire.FlagStat
	case 1:
		req.Op = wire.OpCountDescendants
	case 2:
		req = listEphemerals(path)
	case 3:
		req = wire.Request{Op: wire.OpMultiRead, Ops: []wire.Request{
			{Op: wire.OpGetData, Path: path, Flags: wire.FlagStat},
			{Op: wire.OpGetChildren, Path: c.path()},
		}}
	default:
		req.Op = pick(w.rng, wire.OpExists, wire.OpGetData, wire.OpGetChildren)
		req.Flags = wire.FlagStat
		if !c.watchless && w.oneIn(2) {
			req.Flags |= wire.FlagWatch
		}
	}
	if c.native && w.oneIn(4) {
		req.Flags |= wire.FlagLinearizable
	}
	return req
}

func listEphemerals(prefix []byte) wire.Request {
	return wire.Request{Op: wire.OpGetEphemerals, Path: prefix}
}

// watchRequest adds a persistent watch, or checks or removes a watch that was held not long ago.
func (c *client) watchRequest() wire.Request {
	w := c.w
	if len(c.watches) == 0 || w.oneIn(2) {
		kind := pick(w.rng, wire.WatchPersistent, wire.WatchRecursive)
		return wire.Request{Op: wire.OpAddWatch, Path: pick(w.rng, []byte("/"), c.path(), c.path()), WatchKind: kind}
	}
	wt := pick(w.rng, c.watches...)
	if wt.kind == wire.WatchExists {
		wt.kind = wire.WatchData
	}
	return wire.Request{
		Op:        pick(w.rng, wire.OpCheckWatches, wire.OpRemoveWatches),
		Path:      []byte(wt.path),
		WatchKind: pick(w.rng, wt.kind, wt.kind, wire.WatchAny, wire.WatchChildren),
	}
}

func (c *client) write() wire.Request {
	if c.native && c.w.oneIn(20) {
		return c.change(wire.OpDeleteTree)
	}
	return c.change(pick(c.w.rng, wire.OpCreate, wire.OpCreate, wire.OpCreate, wire.OpCreate,
		wire.OpSetData, wire.OpSetData, wire.OpDelete, wire.OpDelete, wire.OpSetACL))
}

func (c *client) change(kind wire.Op) wire.Request {
	w, rng := c.w, c.w.rng
	req := wire.Request{Op: kind, Path: c.path()}
	req.Version = pick[int32](rng, wire.AnyVersion, wire.AnyVersion, wire.AnyVersion, 0, 1)
	if kind == wire.OpCreate && w.oneIn(5) || kind == wire.OpSetACL && !w.oneIn(3) {
		req.ACL = w.restrictedACL()
	}
	switch kind {
	case wire.OpCreate:
		req.Mode = pick(rng, wire.Persistent, wire.Persistent, wire.Persistent, wire.Container,
			wire.Ephemeral, wire.PersistentSequential, wire.EphemeralSequential)
		fallthrough
	case wire.OpSetData:
		req.Data = w.value()
		fallthrough
	case wire.OpSetACL:
		req.Flags = wire.FlagStat
	}
	return req
}

func (w *world) value() []byte {
	word := strconv.AppendUint(nil, w.rng.Uint64()>>w.rng.IntN(64), 36)
	if w.largeValueBytes == 0 || w.oneIn(2) {
		return word
	}
	// Random bytes stay large in a snapshot.
	large := make([]byte, w.largeValueBytes-w.rng.IntN(w.largeValueBytes/2))
	var seed [32]byte
	copy(seed[:], word)
	_, _ = rand.NewChaCha8(seed).Read(large) // it never fails
	w.counts[largeValues]++
	return large
}

// path picks from few names, so that requests collide, or a node that was lately changed.
func (c *client) path() []byte {
	if c.w.oneIn(3) {
		if p := c.w.recentChange(8).path; p != "/" && !within(p, "/zookeeper") {
			return []byte(p)
		}
	}
	return []byte(pick(c.w.rng, "/a", "/a", "/b", "/b", "/a/x", "/a/y", "/b/x", "/a/x/z"))
}

// recentChange picks one of the model's last n changes.
func (w *world) recentChange(n int) version {
	journal := w.model.journal
	return pick(w.rng, journal[max(0, len(journal)-n):]...)
}
