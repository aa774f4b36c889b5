package pipeline

import (
	"github.com/paddock/paddock/internal/ensemble/zab"
	"github.com/paddock/paddock/internal/znode/txn"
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

// zabHost is the replica as Zab sees it.
type zabHost Replica

func (h *zabHost) Send(to uint64, m *zab.Message) {
	h.head = m.AppendHead(h.head[:0])
	h.opts.Network.Send(to, h.head, m.Body)
}

func (h *zabHost) Append(b txn.Batch) {
	h.disk.add(diskJob{kind: appendJob, batch: b})
	h.inFlight = append(h.inFlight, logged{b.Last(), h.now})
}

func (h *zabHost) Truncate(zxid int64) { h.disk.add(diskJob{kind: truncateJob, at: zxid}) }

func (h *zabHost) SavePromise(p zab.Promise) { h.disk.add(diskJob{kind: promiseJob, promise: p}) }

func (h *zabHost) StoreSnapshot(offset int64, piece []byte, last bool) {
	h.disk.add(diskJob{kind: pieceJob, at: offset, piece: piece, last: last})
}

func (h *zabHost) Fetch(f zab.Fetch) { (*Replica)(h).fetch(fetchJob{Fetch: f}) }

func (h *zabHost) Forwarded(from uint64, body []byte) { (*Replica)(h).takeForwarded(from, body) }

func (h *zabHost) FollowerLost(id uint64) { delete(h.remote, id) }

func (h *zabHost) Synced(ticket uint64, zxid int64) {
	h.answered = append(h.answered, answeredSync{ticket, zxid})
}
