package zab

// pendingSync is a client's sync on the leader. It waits for a quorum to confirm
// the leader in a round that began after the request arrived, and for all that
// was proposed by then to commit.
type pendingSync struct {
	from, attempt, ticket uint64
	round                 uint64
	zxid                  int64
}

// RequestSync asks for a Confirmed with the ticket. The request is void if Term changes first.
func (n *Node) RequestSync(ticket uint64) {
	switch n.role {
	case Leading:
		n.queueSync(n.cfg.ID, n.attempt, ticket)
	case Following:
		n.toLeader(Message{Kind: KindSyncRequest, Ticket: ticket})
	}
}

func (n *Node) queueSync(from, attempt, ticket uint64) {
	if l := &n.leading; n.role == Leading {
		s := pendingSync{from: from, attempt: attempt, ticket: ticket, round: l.round + 1, zxid: n.log.last}
		l.syncs = append(l.syncs, s)
	}
}

func (n *Node) beginRound() {
	if l := &n.leading; len(l.syncs) > 0 {
		l.round = l.syncs[len(l.syncs)-1].round
	}
}

func (n *Node) answerSyncs() {
	l := &n.leading
	done := 0
	for _, s := range l.syncs {
		confirmed := func(p *peer) bool {
			return p.follower != nil && n.trusts(p) && p.follower.ackedRound >= s.round
		}
		if s.zxid > n.log.commit || !n.quorum(confirmed) {
			break
		}
		done++
		if s.from == n.cfg.ID {
			n.work.Syncs = append(n.work.Syncs, Confirmed{Ticket: s.ticket, Zxid: s.zxid})
		} else if p := n.peer(s.from); p != nil && p.follower != nil && p.follower.attempt == s.attempt {
			n.toFollower(p, Message{Kind: KindSyncReply, Ticket: s.ticket, Zxid: s.zxid})
		}
	}
	l.syncs = l.syncs[:copy(l.syncs, l.syncs[done:])]
}
