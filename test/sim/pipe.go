package sim

import "time"

// pipe is one direction of a TCP connection: it delays, but never reorders or skips.
type pipe struct {
	w         *world
	packets   []packet
	scheduled bool
	ended     bool // a close has arrived, so no more data does
	lastAt    time.Duration
	// held reports that nothing can arrive now. Whoever ends that calls nudge.
	held    func() bool
	receive func(packet)
	arrive  func()
}

type packetKind uint8

const (
	dataPacket packetKind = iota
	openPacket
	closePacket
)

type packet struct {
	kind packetKind
	data []byte
	at   time.Duration
}

func (w *world) newPipe(held func() bool, receive func(packet)) *pipe {
	p := &pipe{w: w, held: held, receive: receive}
	p.arrive = p.deliver
	return p
}

func (p *pipe) send(kind packetKind, data []byte) {
	// What is sent in one instant mostly travels together.
	if len(p.packets) == 0 || p.w.oneIn(3) {
		p.lastAt = max(p.lastAt, p.w.now+p.w.lag(p.w.netLag))
	}
	p.packets = append(p.packets, packet{kind, data, p.lastAt})
	p.nudge()
}

// reset loses some of what is on its way, and ends the connection.
func (p *pipe) reset() {
	p.packets = p.packets[:p.w.rng.IntN(len(p.packets)+1)]
	p.send(closePacket, nil)
}

func (p *pipe) nudge() {
	if !p.scheduled && len(p.packets) > 0 && !p.held() {
		p.scheduled = true
		p.w.after(p.packets[0].at-p.w.now, p.arrive)
	}
}

func (p *pipe) deliver() {
	for len(p.packets) > 0 && p.packets[0].at <= p.w.now && !p.held() {
		next := p.packets[0]
		if len(p.packets) == 1 {
			p.packets = p.packets[:0]
		} else {
			p.packets = p.packets[1:]
		}
		if p.ended && next.kind == dataPacket {
			continue
		}
		p.ended = p.ended || next.kind == closePacket
		p.receive(next)
	}
	p.scheduled = false
	p.nudge()
}
