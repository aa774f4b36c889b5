package zab

import "github.com/paddock/paddock/internal/znode/txn"

// discover makes this node a candidate, in an epoch above every one that it knows was promised.
func (n *Node) discover() {
	epoch := max(n.promise.AcceptedEpoch, txn.Epoch(n.log.last))
	for _, p := range n.peers {
		if n.reachable(p) {
			epoch = max(epoch, p.status.AcceptedEpoch)
		}
	}
	n.role = Discovering
	n.attempt++
	n.promiseEpoch(epoch+1, n.log.last)
}

// promiseEpoch stores a promise to a candidate whose log ends at last.
func (n *Node) promiseEpoch(epoch uint32, last int64) {
	p := n.promise
	p.AcceptedEpoch = epoch
	p.Level = n.Level()
	p.Folder.Joined = max(p.Folder.Joined, last)
	n.savePromise(p)
}

// flushDiscovery leads once a quorum has promised, and gives up when none can.
func (n *Node) flushDiscovery() {
	if n.leading.promised && n.elected() {
		n.lead()
		return
	}
	mayPromise := func(p *peer) bool {
		if f := p.follower; f != nil {
			return f.vote || f.phase == invited
		}
		return n.mayVote(p) && n.joining(p)
	}
	if !n.elects(mayPromise) {
		n.look("a quorum would not promise the new epoch", n.now)
		n.backOff()
	}
}

// onAckEpoch counts a promise only if it is fresh, since an earlier one may have
// gone to a rival, and only from a server that does not outrank this one.
func (n *Node) onAckEpoch(p *peer, m *Message) {
	f := p.follower
	if f.phase != invited {
		return
	}
	f.phase = promised
	f.position = *m
	seededLate := m.Provisional && lateSeed(m.Commit, m.Zxid, n.log.Ensemble())
	credited := n.trusts(p) && !seededLate
	f.vote = m.Fresh && credited && m.Zxid <= n.log.last
}

// lead makes the whole log the epoch's initial history, and logs the batch that opens the epoch.
func (n *Node) lead() {
	n.role = Leading
	n.leading.quorumAt = n.now
	next := n.openingMembers()
	for next.Ensemble == 0 {
		next.Ensemble = n.cfg.Rand.Uint64()
	}
	next, _ = n.updatedMembers(next)
	n.ledEpoch = n.promise.AcceptedEpoch
	t := n.membersTxn(next, n.epochStart())
	n.propose(txn.Header{First: n.epochStart(), Count: 1, Members: true}, t.Append(nil))
	n.cfg.Logger.Info("leading", "epoch", n.promise.AcceptedEpoch)
}
