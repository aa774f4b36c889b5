package sim

import (
	"slices"
	"strconv"
	"strings"

	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/wire"
)

// work pipelines a few requests.
func (c *client) work() {
	w := c.w
	// A deposed leader is found out by its first write, so only a reader can be misled.
	if c.reader && !w.healed {
		c.send(c.number(wire.Request{Op: wire.OpSync, Path: []byte("/")}), c.number(c.read()))
		return
	}
	var ops []*op
	if c.native && !c.stream.wanted && w.oneIn(4) {
		c.stream = stream{wanted: true, path: pick(w.rng, "/", "/a", "/b"), recursive: !w.oneIn(4), cursor: -1}
		ops = append(ops, c.stream.opener())
	}
	for range 1 + w.rng.IntN(pick(w.rng, 2, 8)) {
		ops = append(ops, c.number(c.request()))
	}
	switch {
	case w.healed:
		ops = append(ops, c.number(c.write()))
	case w.oneIn(30):
		ops = append(ops, c.number(wire.Request{Op: wire.OpMulti, Ops: []wire.Request{
			{Op: wire.OpCreate, Path: []byte("/c"), Mode: wire.Container, Flags: wire.FlagStat},
			{Op: wire.OpCreate, Path: []byte("/c/x"), Flags: wire.FlagStat},
		}}), c.number(wire.Request{Op: wire.OpDelete, Path: []byte("/c/x"), Version: wire.AnyVersion}))
	case w.oneIn(30):
		c.askedToClose[c.session] = true
		ops = append(ops, c.number(wire.Request{Op: wire.OpCloseSession}))
	case w.oneIn(40):
		c.quietUntil = w.now + w.upTo(2*w.sessionTimeout)
	}
	c.send(ops...)
}

func (c *client) request() wire.Request {
	w := c.w
	switch n := w.rng.IntN(20); {
	case n < 8:
		return c.write()
	case n < 10:
		req := wire.Request{Op: wire.OpMulti}
		for range 1 + w.rng.IntN(3) {
			req.Ops = append(req.Ops, c.change(pick(w.rng, wire.OpCreate, wire.OpCreate, wire.OpSetData, wire.OpDelete, wire.OpCheck)))
		}
		return req
	case n < 13:
		return wire.Request{Op: wire.OpSync, Path: []byte("/")}
	}
	return c.read()
}

func (c *client) read() wire.Request {
	w := c.w
	req := wire.Request{Op: pick(w.rng, wire.OpExists, wire.OpGetData, wire.OpGetChildren), Path: c.path(), Flags: wire.FlagStat}
	if w.oneIn(8) {
		req.Path = []byte("/")
	}
	if w.oneIn(2) {
		req.Flags |= wire.FlagWatch
	}
	if c.native && w.oneIn(4) {
		req.Flags |= wire.FlagLinearizable
	}
	return req
}

func (c *client) write() wire.Request {
	if c.native && c.w.oneIn(20) {
		return c.change(wire.OpDeleteTree)
	}
	return c.change(pick(c.w.rng, wire.OpCreate, wire.OpCreate, wire.OpCreate, wire.OpCreate,
		wire.OpSetData, wire.OpSetData, wire.OpDelete, wire.OpDelete, wire.OpSetACL))
}

func (c *client) change(kind wire.Op) wire.Request {
	rng := c.w.rng
	req := wire.Request{Op: kind, Path: c.path(), Version: pick[int32](rng, wire.AnyVersion, wire.AnyVersion, wire.AnyVersion, 0, 1)}
	switch kind {
	case wire.OpCreate:
		req.Mode = pick(rng, wire.Persistent, wire.Persistent, wire.Persistent, wire.Container, wire.Ephemeral, wire.PersistentSequential, wire.EphemeralSequential)
		fallthrough
	case wire.OpSetData:
		req.Data = strconv.AppendUint(nil, rng.Uint64()>>rng.IntN(64), 36)
		fallthrough
	case wire.OpSetACL:
		req.Flags = wire.FlagStat
	}
	return req
}

// path picks from few names, so that requests collide, or a node that was lately changed.
func (c *client) path() []byte {
	if journal := c.w.model.journal; c.w.oneIn(3) {
		if p := journal[len(journal)-1-c.w.rng.IntN(min(len(journal), 8))].path; p != "/" && !strings.HasPrefix(p, "/zookeeper") {
			return []byte(p)
		}
	}
	return []byte(pick(c.w.rng, "/a", "/a", "/b", "/b", "/a/x", "/a/y", "/b/x", "/a/x/z"))
}

// reconfigure asks for a membership in which up to three servers have another part.
func (c *client) reconfigure() {
	w := c.w
	if !w.reconfig || c.conn == nil || !c.conn.welcomed || c.askedToClose[c.session] || w.lossUnnoticed() {
		return
	}
	members := slices.Clone(w.model.members.Members)
	for range 1 + w.rng.IntN(3) {
		id := pick(w.rng, w.servers...).id
		members = slices.DeleteFunc(members, func(m member.Member) bool { return m.ID == id })
		if !w.model.members.IsVoter(id) || w.oneIn(3) {
			members = append(members, memberOf(id, w.model.members.IsVoter(id)))
		}
	}
	target, err := member.NewSet(members)
	if err != nil || len(target.Voters()) == 0 {
		return
	}
	w.tracef("%v asks for the voters %v", c, target.Voters())
	o := c.number(wire.Request{Op: wire.OpReconfig, Flags: wire.FlagStat, Members: &wire.MembershipChange{Members: target.Text(), FromVersion: -1}})
	o.target, o.severalVoters = target, changedVoters(w.model.members, target) > 1
	w.reconfigs = append(w.reconfigs, o)
	c.send(o)
}
