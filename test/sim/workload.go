package sim

import (
	"slices"

	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/wire"
)

// work pipelines a few requests.
func (c *client) work() {
	w := c.w
	// A deposed leader is found out by its first write, so only a reader can be misled.
	if c.reader && !w.healed {
		c.send(c.number(syncRequest()), c.number(c.read(c.path())))
		return
	}
	if !w.healed && len(w.clients) > 1 && w.oneIn(3) {
		c.contend()
		return
	}
	var ops []*op
	if c.native && !c.watchless && !c.stream.wanted && w.oneIn(2) {
		c.stream = w.newStream()
		ops = append(ops, c.stream.opener())
	}
	for range 1 + w.rng.IntN(pick(w.rng, 2, 8)) {
		if !w.skipACL && w.oneIn(30) {
			ops = append(ops, authRequest(w.anyUser()))
		}
		ops = append(ops, c.number(c.request()))
	}
	switch {
	case w.healed:
		ops = append(ops, c.number(c.write()))
	case w.oneIn(30):
		ops = append(ops, c.emptyContainer()...)
	case w.oneIn(10):
		ops = append(ops, c.lockDown()...)
	case w.oneIn(25):
		ops = append(ops, c.closeSession()...)
	case !w.busy && w.oneIn(40):
		c.quietUntil = w.now + w.upTo(2*w.sessionTimeout)
	}
	c.send(ops...)
}

// contend reads a node between two writes, and has another client change it meanwhile.
// The second write is sent later, since writes that travel together are rarely parted.
func (c *client) contend() {
	w := c.w
	path := c.path()
	c.send(c.number(c.write()), c.number(c.read(path)), c.number(c.read(path)))
	rival := w.clients[(c.id+1+w.rng.IntN(len(w.clients)-1))%len(w.clients)]
	w.after(w.upTo(w.netLag), func() {
		if rival.mayWork() && !rival.reader {
			rival.send(rival.number(rival.disturb(string(path))), rival.number(rival.disturb(string(path))))
		}
	})
	w.after(w.upTo(2*w.netLag+w.diskLag), func() {
		if c.mayWork() {
			c.send(c.number(c.write()))
		}
	})
}

// disturb returns a write that is likely to change what a read of path shows.
func (c *client) disturb(path string) wire.Request {
	kind := pick(c.w.rng, wire.OpCreate, wire.OpSetData, wire.OpSetACL, wire.OpSetACL, wire.OpDelete)
	if c.w.model.node(path) == nil {
		kind = wire.OpCreate
	} else if kind == wire.OpCreate {
		path = childPath(path, "x")
	}
	req := c.change(kind)
	req.Path = []byte(path)
	req.Version = wire.AnyVersion
	return req
}

// emptyContainer leaves a container for the leader to sweep.
func (c *client) emptyContainer() []*op {
	fill := wire.Request{Op: wire.OpMulti, Ops: []wire.Request{
		{Op: wire.OpCreate, Path: []byte("/c"), Mode: wire.Container, Flags: wire.FlagStat},
		{Op: wire.OpCreate, Path: []byte("/c/x"), Flags: wire.FlagStat},
	}}
	empty := wire.Request{Op: wire.OpDelete, Path: []byte("/c/x"), Version: wire.AnyVersion}
	return []*op{c.number(fill), c.number(empty)}
}

// lockDown writes an open node and then restricts it. A stream from the past must not reveal what it held.
func (c *client) lockDown() []*op {
	path := []byte("/l")
	remove := wire.Request{Op: wire.OpDelete, Path: path, Version: wire.AnyVersion}
	create := wire.Request{Op: wire.OpCreate, Path: path, Data: []byte("secret"), Flags: wire.FlagStat}
	lock := wire.Request{Op: wire.OpSetACL, Path: path, ACL: c.w.restrictedACL(), Flags: wire.FlagStat}
	ops := []*op{c.number(create), c.number(lock)}
	if c.w.oneIn(2) {
		ops = append(ops, c.number(remove))
	}
	return ops
}

// closeSession pipelines ephemerals, a listing of them, and the close that deletes them.
func (c *client) closeSession() (ops []*op) {
	c.askedToClose[c.session] = true
	create := wire.Request{Op: wire.OpCreate, Path: []byte("/e"), Mode: wire.EphemeralSequential, Flags: wire.FlagStat}
	for range c.w.rng.IntN(3) {
		ops = append(ops, c.number(create))
	}
	list := c.number(listEphemerals([]byte("/")))
	return append(ops, list, c.number(wire.Request{Op: wire.OpCloseSession}))
}

// reconfigure asks for a membership in which up to three servers have another part.
func (c *client) reconfigure() {
	w := c.w
	if !w.reconfig || !c.mayWork() || w.lossUnnoticed() {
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
	change := &wire.MembershipChange{Members: target.Text(), FromVersion: -1}
	o := c.number(wire.Request{Op: wire.OpReconfig, Flags: wire.FlagStat, Members: change})
	o.target = target
	o.severalVoters = changedVoters(w.model.members, target) > 1
	w.reconfigs = append(w.reconfigs, o)
	if !c.conn.sentAs.has(superUser) && !w.oneIn(10) {
		c.send(authRequest(superUser))
	}
	c.send(o)
}
