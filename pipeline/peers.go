package pipeline

import (
	"github.com/paddock/paddock/internal/ensemble/zab"
)

// LinkUp reports a new link to a peer.
func (r *Replica) LinkUp(id uint64) {
	r.tick()
	r.node.LinkUp(id)
}

// LinkDown reports that the link to a peer has ended.
func (r *Replica) LinkDown(id uint64) {
	r.tick()
	r.node.LinkDown(id)
}

// Deliver takes messages from a peer, and keeps their bytes.
func (r *Replica) Deliver(from uint64, messages [][]byte) {
	r.tick()
	var m zab.Message
	for _, raw := range messages {
		if err := m.Decode(raw); err != nil {
			r.dropPeer(from, err.Error())
			return
		}
		r.node.Step(from, &m)
	}
}

func (r *Replica) dropPeer(id uint64, reason string) {
	r.warn("closing the link to a peer", "peer", id, "reason", reason)
	r.opts.Network.Drop(id)
}

// dispatch hands out the work that Zab has gathered.
func (r *Replica) dispatch() {
	work := r.node.TakeWork()
	for _, f := range work.Forwards {
		if f.Lost {
			delete(r.remote, f.From)
		} else {
			r.takeForwarded(f.From, f.Body)
		}
	}
	for _, e := range work.Sends {
		r.opts.Network.Send(e.To, e.Head, e.Body)
	}
	r.opts.Network.Flush()
	for _, op := range work.Disk {
		if op.Kind == zab.OpAppend {
			r.inFlight = append(r.inFlight, logged{op.Batch.Last(), r.now})
		}
	}
	r.disk.submit(r, work.Disk)
	for _, f := range work.Fetches {
		r.fetch(fetchJob{Fetch: f})
	}
	r.answered = append(r.answered, work.Syncs...)
}
