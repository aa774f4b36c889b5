package pipeline

import "github.com/paddock/paddock/internal/ensemble/zab"

// LinkUp reports a new link to a peer.
func (r *Replica) LinkUp(id uint64) {
	r.core.tick()
	r.core.node.LinkUp(id)
}

// LinkDown reports that the link to a peer has ended.
func (r *Replica) LinkDown(id uint64) {
	r.core.tick()
	r.core.node.LinkDown(id)
}

// Claim reports that a server of an ensemble called this one as its peer, and was refused.
func (r *Replica) Claim(from, ensemble uint64) {
	r.core.tick()
	r.core.node.Claim(from, ensemble)
}

// Deliver takes messages from a peer, and keeps their bytes. With none, it reports that part of one has come.
func (r *Replica) Deliver(from uint64, messages [][]byte) {
	r.core.tick()
	r.core.node.Heard(from)
	var m zab.Message
	for _, raw := range messages {
		if err := m.Decode(raw); err != nil {
			r.core.dropPeer(from, err.Error())
			return
		}
		r.core.node.Step(from, &m)
	}
}

func (env environment) dropPeer(id uint64, reason string) {
	env.warnings.Warn("closing the link to a peer", "peer", id, "reason", reason)
	env.opts.Network.Drop(id)
}

// flush has Zab act on all its inputs so far.
func (c *core) flush() {
	c.node.Flush()
	c.dispatch()
}

// dispatch hands out the work that Zab has gathered.
func (c *core) dispatch() {
	work := c.node.TakeWork()
	c.releaseStateFor(work.Disk)
	c.disk.writer.ops.Put(work.Disk...)
	for _, f := range work.Forwards {
		if f.Lost {
			c.opts.Network.DiscardBulk(f.From) // it would only delay the follower's next catch-up
		}
	}
	for _, e := range work.Sends {
		c.opts.Network.Send(e)
	}
	c.opts.Network.Flush()
	for _, f := range work.Forwards {
		c.takeForward(f)
	}
	if len(work.Fetches) > 0 {
		c.pinHistory()
	}
	for _, f := range work.Fetches {
		c.disk.reader.fetch(f, func(got *zab.Fetched) {
			c.calls.Put(func() { c.node.Fetched(got) })
		})
	}
	c.commit.takeWork(c.now, work)
}

// pinHistory keeps the files that followers are catching up from.
func (c *core) pinHistory() { c.disk.reader.store.Pin(c.node.Pins()) }
