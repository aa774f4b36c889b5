package sim

import (
	"slices"
	"time"

	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/ensemble/zab"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/pipeline"
)

// linkEnd is one process's end of a link between peers.
type linkEnd struct {
	owner, peer *process
	in, out     *pipe
	dialledAt   time.Duration

	waiting      []outgoing
	transmitting bool
	heartbeat    []byte // the last that was sent
}

// dial links to the servers that the configuration or the log names, as the peer transport does.
func (p *process) dial() {
	for _, s := range p.w.servers {
		peer := s.process
		if end := p.links[s.id]; end != nil && peer != nil && end.peer != peer && len(end.in.packets) == 0 {
			end.in.reset() // a machine that is back refuses its old connections
		}
		pending := p.dialling[s.id]
		justDialled := pending != nil && p.w.now-pending.dialledAt < peerTimeout/2
		if peer == nil || peer == p || p.links[s.id] != nil || justDialled {
			continue
		}
		_, listed := p.listed.Find(s.id)
		_, logged := member.Set{Members: p.members}.Find(s.id)
		hasPort := !peer.file.Standalone()
		blocked := p.paused+peer.paused+p.cutTo[s.id]+peer.cutTo[p.id] > 0
		if (listed || logged) && hasPort && !blocked {
			near, far := p.newLinkEnd(peer), peer.newLinkEnd(p)
			near.out, far.out = far.in, near.in
		}
	}
}

func (p *process) newLinkEnd(peer *process) *linkEnd {
	end := &linkEnd{owner: p, peer: peer, dialledAt: p.w.now}
	end.in = p.w.newPipe(func() bool { return p.busy || p.paused+peer.cutTo[p.id] > 0 }, end.receive)
	end.in.send(openPacket, nil)
	p.dialling[peer.id] = end
	return end
}

func (end *linkEnd) receive(got packet) {
	p, from := end.owner, end.peer.id
	switch {
	case !p.alive():
		return
	case p.dialling[from] == end && got.kind == openPacket:
		if p.links[from] != nil {
			p.replica.LinkDown(from)
		}
		p.w.tracef("%v links to %d", p, from)
		p.links[from] = end
		p.dialling[from] = nil
		p.replica.LinkUp(from)
	case p.links[from] != end:
		return
	case got.kind == closePacket:
		p.w.tracef("%v loses its link to %d", p, from)
		p.links[from] = nil
		p.replica.LinkDown(from)
	case got.data == nil:
		p.replica.Deliver(from, nil)
	default:
		p.traceMessage(from, got.data)
		p.replica.Deliver(from, [][]byte{got.data})
		p.ambush(end, zab.Kind(got.data[0]))
	}
	p.wake(pipeline.Core)
}

func (p *process) traceMessage(from uint64, data []byte) {
	var m zab.Message
	if p.w.trace != nil && m.Decode(data) == nil {
		p.w.tracef("%d → %d %s", from, p.id, m.Describe(txn.Hex))
	}
}

// ambush aims faults at discovery and catch-up, which are too short for chance to hit.
func (p *process) ambush(end *linkEnd, kind zab.Kind) {
	w := p.w
	if w.healed || kind == zab.KindStatus || kind == zab.KindNotice || !p.awaitsTerm() || !w.oneIn(2*w.ambushOdds) {
		return
	}
	switch w.rng.IntN(4) {
	case 0:
		end.reset()
	case 1:
		end.peer.dieAtDiskOp(1 + w.rng.IntN(4))
	default:
		p.dieAtDiskOp(1 + w.rng.IntN(pick(w.rng, 3, 30)))
	}
}

func (end *linkEnd) reset() {
	end.in.reset()
	end.out.reset()
}

// Send implements pipeline.Network.
func (p *process) Send(e zab.Envelope) {
	p.w.ledger.overhear(p, e.Head)
	if end := p.links[e.To]; end != nil {
		end.send(e.Delivery, slices.Concat(e.Head, e.Body))
	}
}

// Flush implements pipeline.Network.
func (p *process) Flush() {}

// Drop implements pipeline.Network.
func (p *process) Drop(id uint64) { p.w.failf("%v finds that server %d misbehaves", p, id) }

// SetMembers implements pipeline.Network.
func (p *process) SetMembers(members []member.Member) { p.members = members }
