package zab

import "github.com/paddock/paddock/internal/ensemble/member"

// Delivery says how a link must carry a message. Bulk messages keep their order
// among themselves, and so do the others. The others may overtake Bulk, but not the reverse.
//
// All that a leader sends a follower is Bulk, since it must stay in order with the
// batches. So are forwarded writes, which would wait at the leader anyway. A status
// that overtakes them can only end an attempt sooner, as a lost link would.
type Delivery uint8

const (
	// Prompt is sent at once.
	Prompt Delivery = iota
	// Heartbeat is Prompt, and the link may repeat it until the next.
	Heartbeat
	// Bulk is sent as fast as the peer reads. It needs a peer that knows member.LevelFolders.
	Bulk
)

// sendBulk sends a message that others may overtake, if the peer's build allows that.
func (n *Node) sendBulk(p *peer, m *Message) {
	delivery := Prompt
	if n.bothKnow(p, member.LevelFolders) {
		delivery = Bulk
	}
	n.work.send(p.id, delivery, m)
}
