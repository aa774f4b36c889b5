package sim

import (
	"slices"
	"time"

	"github.com/paddock/paddock/internal/ensemble/zab"
)

// sliceTime is how long a link carries one message before another may overtake it.
const sliceTime = 50 * time.Millisecond

// outgoing is a message that waits for its link's bandwidth.
type outgoing struct {
	data []byte
	sent int
	bulk bool
}

// rate returns the link's bytes per second, or 0 if there is no limit.
func (end *linkEnd) rate() int {
	if end.owner.slowed+end.peer.slowed > 0 {
		return end.owner.w.slowRate
	}
	return end.owner.w.linkRate
}

func (end *linkEnd) send(delivery zab.Delivery, data []byte) {
	if delivery == zab.Heartbeat {
		end.heartbeat = data
	}
	if end.rate() == 0 && !end.transmitting {
		end.out.send(dataPacket, data)
		return
	}
	end.waiting = append(end.waiting, outgoing{data: data, bulk: delivery == zab.Bulk})
	if !end.transmitting {
		end.transmit()
	}
}

// transmit sends a slice of the most urgent message. A slice that does not complete it arrives as an empty packet.
func (end *linkEnd) transmit() {
	p, w := end.owner, end.owner.w
	end.transmitting = len(end.waiting) > 0 && p.alive() && p.links[end.peer.id] == end
	if !end.transmitting {
		return
	}
	i := max(0, slices.IndexFunc(end.waiting, func(m outgoing) bool { return !m.bulk }))
	w.countIf(i > 0, overtakes)
	m := &end.waiting[i]
	size := len(m.data) - m.sent
	var took time.Duration
	if rate := time.Duration(end.rate()); rate > 0 {
		size = min(size, int(rate*sliceTime/time.Second))
		took = time.Duration(size) * time.Second / rate
	}
	m.sent += size
	var whole []byte
	if m.sent == len(m.data) {
		whole = m.data
		end.waiting = slices.Delete(end.waiting, i, i+1)
	}
	w.countIf(whole == nil, partialMessages)
	w.after(took, func() {
		end.out.send(dataPacket, whole)
		end.transmit()
	})
}

// DiscardBulk implements pipeline.Network.
func (p *process) DiscardBulk(id uint64) {
	if end := p.links[id]; end != nil {
		before := len(end.waiting)
		end.waiting = slices.DeleteFunc(end.waiting, func(m outgoing) bool { return m.bulk && m.sent == 0 })
		p.w.countIf(len(end.waiting) < before, discards)
	}
}
