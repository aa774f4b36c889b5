package zab

import (
	"bytes"

	"github.com/paddock/paddock/internal/ensemble/member"
)

// A notice is what the caller tells every peer about its server, whoever leads.
// The protocol only carries it, and no decision of a node depends on one.

// notice is the caller's latest. Its number rises with each change.
type notice struct {
	body   []byte
	number uint64
}

// SetNotice replaces the notice. Each peer that can read it gets it at the next Flush, or when its link comes up.
func (n *Node) SetNotice(body []byte) {
	if !bytes.Equal(body, n.notice.body) {
		n.notice = notice{body, n.notice.number + 1}
	}
}

func (n *Node) sendNotices() {
	for _, p := range n.peers {
		if p.toldNotice != n.notice.number && n.bothKnow(p, member.LevelFolders) {
			p.toldNotice = n.notice.number
			n.work.send(p.id, Prompt, &Message{Kind: KindNotice, Body: n.notice.body})
		}
	}
}
