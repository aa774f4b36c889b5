package peer

import (
	"errors"
	"slices"
	"time"

	"github.com/paddock/paddock/internal/fifo"
)

var errStrayReceipt = errors.New("a receipt answers no mark")

// pacer holds messages back until the window has room for them.
type pacer struct {
	window window
	held   fifo.Queue[heldMessage]
	bytes  int // of those
}

// heldMessage is what remains to be sent of a message.
type heldMessage struct {
	head, body []byte
	begun      bool
}

func (m *heldMessage) size() int { return len(m.head) + len(m.body) }

// add sends what fits of a message, behind those that are held.
func (p *pacer) add(now time.Time, out *outbox, head, body []byte) {
	p.window.refresh(now)
	m := heldMessage{head: head, body: body}
	if p.held.Len() == 0 && m.size() <= p.window.room() {
		p.sendPart(now, out, &m, m.size())
		return
	}
	m.head = slices.Clone(head)
	p.held.Push(m)
	p.bytes += m.size()
	p.release(now, out)
}

// release sends what the window has room for.
func (p *pacer) release(now time.Time, out *outbox) {
	p.window.refresh(now)
	p.markIfDue(now, out) // the window may have shrunk
	for p.held.Len() > 0 && p.window.room() > 0 {
		m := p.held.First()
		size := min(m.size(), p.window.room())
		p.bytes -= size
		p.sendPart(now, out, m, size)
		if m.size() == 0 {
			p.held.Pop()
		}
	}
}

// sendPart sends the first size bytes of m.
func (p *pacer) sendPart(now time.Time, out *outbox, m *heldMessage, size int) {
	kind := wholeFrame
	if size < m.size() {
		kind = partFrame
	} else if m.begun {
		kind = lastPartFrame
	}
	ofHead := min(size, len(m.head))
	out.add(kind, m.head[:ofHead], m.body[:size-ofHead])
	*m = heldMessage{head: m.head[ofHead:], body: m.body[size-ofHead:], begun: true}
	p.window.sent += int64(size)
	p.markIfDue(now, out)
}

func (p *pacer) markIfDue(now time.Time, out *outbox) {
	isDue := p.window.markIfDue(now)
	if isDue {
		out.add(markFrame, nil, nil)
	}
}

// discard drops the messages of which nothing has been sent.
func (p *pacer) discard() {
	held := p.held.Items()
	p.held = fifo.Queue[heldMessage]{}
	p.bytes = 0
	if len(held) > 0 && held[0].begun {
		p.held.Push(held[0])
		p.bytes = held[0].size()
	}
}

// SendPaced is Send for bulk. Paced messages keep their order, and go out no
// faster than the peer reads them, so that what Send takes later may overtake
// them. The first release does not understand them.
func (l *Link) SendPaced(head, body []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.admitLocked(len(head) + len(body)) {
		l.pacer.add(time.Now(), &l.queue, head, body)
	}
}

// DiscardPaced drops the paced messages that have not begun to go out.
func (l *Link) DiscardPaced() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.pacer.discard()
}

// takeFlowControl answers marks, and sends what receipts make room for.
func (l *Link) takeFlowControl(marks, receipts int) {
	if marks+receipts == 0 {
		return
	}
	defer l.Flush()
	l.mu.Lock()
	defer l.mu.Unlock()
	if receipts > l.pacer.window.marks.Len() {
		l.cancel(errStrayReceipt)
		return
	}
	if !l.admitLocked(marks * frameHeaderBytes) {
		return
	}
	for range marks {
		l.queue.add(receiptFrame, nil, nil)
	}
	now := time.Now()
	for range receipts {
		l.pacer.window.takeReceipt(now)
	}
	l.pacer.release(now, &l.queue)
}
