package sim

import (
	"slices"

	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/ensemble/zab"
	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/internal/znode/txn"
)

// ledger is the record of every proposal and of the one committed history. It checks Zab's invariants.
type ledger struct {
	w         *world
	proposed  map[int64]txn.Batch // by last zxid
	committed map[int64]bool      // likewise
	leaders   map[uint32]uint64   // by epoch
	digests   map[int64]uint64

	commit, applied int64        // the highest on any server
	membersProposed int64        // the last opening of an epoch, or change of the members themselves
	level           member.Level // the highest proposed
	// foundedBy is the first batch that shows, even after a restart, that an epoch has committed.
	foundedBy int64
	// grewToThreeAt is the last change that gave two voters a third.
	grewToThreeAt int64
	// importFloor is the newest imported zxid that every quorum holds.
	importFloor int64
}

// witness is what a server has told others, and so must not forget.
type witness struct {
	promised       uint32
	acked, applied int64
	trusted        bool
	inDoubt        bool
	spoiled        bool // wiped or damaged, and not yet trusted again
	flipped        bool
}

func newLedger(w *world) ledger {
	return ledger{
		w:         w,
		proposed:  map[int64]txn.Batch{},
		committed: map[int64]bool{},
		leaders:   map[uint32]uint64{},
		digests:   map[int64]uint64{},
	}
}

// origin reports whether a history may begin at zxid.
func (l *ledger) origin(zxid int64) bool {
	return zxid == 0 || l.w.imported && txn.Epoch(zxid) == importEpoch
}

// observe checks a server after a step of its Core.
func (l *ledger) observe(p *process) {
	node, st := p.replica.Inspect()
	log := node.Log()
	// A leader may step down in the very step in which it proposes, and even stand again.
	last := log.Last()
	mayHaveLed := node.Role() == zab.Looking || txn.Epoch(last) == p.ledEpoch
	steppedDown := mayHaveLed && !l.origin(last) && l.proposed[last] == nil
	if last != p.lastSeen && (node.Role() == zab.Leading || steppedDown) {
		l.takeProposals(p, log)
	}
	if log.Commit() != p.lastCommit {
		p.lastCommit = log.Commit()
		l.takeCommit(p, log.Commit())
	}
	if st.Zxid != p.lastChecked {
		l.checkState(p, st)
	}
	if node.Level() > p.known {
		l.w.failf("%v has logged level %d, which it does not know", p, node.Level())
	}
	p.inDoubt = node.Promise().Doubt != 0
	p.trusted = node.Trusted() && !l.outdated(p, node)
	if p.trusted {
		p.spoiled = false
	}
}

// outdated reports that a server may trust itself, but that the others will not.
func (l *ledger) outdated(p *process, node *zab.Node) bool {
	recorded, found := l.w.model.members.FolderOf(p.id)
	displaced := found && !node.Promise().Folder.Continues(recorded)
	onlySeeded := l.w.imported && p.applied == 0
	return displaced || onlySeeded || p.spoiled && p.inDoubt
}

func (l *ledger) takeProposals(p *process, log *zab.History) {
	w := l.w
	epoch := txn.Epoch(log.Last())
	_, st := p.replica.Inspect()
	batches, _ := log.After(st.Zxid)
	for _, b := range batches {
		if txn.Epoch(b.Last()) != epoch || b.Last() <= p.lastSeen {
			continue
		}
		if b.First() == txn.FirstZxid(epoch) {
			l.takeLeader(p, b)
		} else if st.Zxid < txn.FirstZxid(epoch) || p.ledEpoch != epoch {
			w.failf("%v proposes %#x before it has applied its epoch's initial history", p, b.First())
		}
		l.proposed[b.Last()] = b
		if b.SetsMembers() {
			l.takeMembers(b)
		}
		w.ambushLeader(p, b)
		if w.trace != nil {
			w.tracef("%v proposes %#x to %#x after %#x", p, b.First(), b.Last(), b.Prev())
		}
	}
	p.lastSeen = log.Last()
}

func (l *ledger) takeMembers(b txn.Batch) {
	members, err := zab.MembersIn(b)
	must(err)
	if members.Version == b.Last() || members.Growing() || uint32(b.Last()) == 0 {
		l.membersProposed = max(l.membersProposed, b.Last())
	}
	l.takeLevel(members)
}

// takeLeader checks the batch that opens an epoch.
func (l *ledger) takeLeader(p *process, b txn.Batch) {
	w := l.w
	epoch := txn.Epoch(b.First())
	if rival, taken := l.leaders[epoch]; taken {
		w.failf("%v leads epoch %d, as server %d did", p, epoch, rival)
	}
	l.leaders[epoch] = p.id
	p.ledEpoch = epoch
	w.counts[leaders]++
	if uint32(b.Prev()) >= w.counterLimit {
		w.counts[rollovers]++
	}
	if _, extends := l.pathTo(b.Prev()); !extends && epoch > txn.Epoch(l.commit) {
		w.failf("%v leads epoch %d from %#x, without the committed %#x", p, epoch, b.Prev(), l.commit)
	}
}

// pathTo returns the batches that lead from the committed history to zxid, if any do.
func (l *ledger) pathTo(zxid int64) (batches []txn.Batch, ok bool) {
	for zxid > l.commit && !l.origin(zxid) {
		b := l.proposed[zxid]
		if b == nil {
			l.w.failf("no leader proposed %#x", zxid)
		}
		batches = append(batches, b)
		zxid = b.Prev()
	}
	slices.Reverse(batches)
	return batches, zxid == l.commit || l.commit == 0
}

func (l *ledger) takeCommit(p *process, zxid int64) {
	if l.committed[zxid] || l.origin(zxid) {
		return
	}
	batches, extends := l.pathTo(zxid)
	if !extends {
		l.w.failf("%v commits %#x, which is not in line with the committed %#x", p, zxid, l.commit)
	}
	if l.commit == 0 {
		start := batches[0].Prev()
		if start < l.importFloor {
			l.w.failf("the ensemble starts from %#x, though a quorum imported %#x", start, l.importFloor)
		}
		l.w.model.adoptImport(start)
	}
	for _, b := range batches {
		if l.foundedBy == 0 && l.committed[b.Commit()] {
			l.foundedBy = b.Last()
		}
		l.committed[b.Last()] = true
		l.commit = b.Last()
		l.w.model.applyBatch(b)
	}
}

func (l *ledger) checkState(p *process, st *state.State) {
	w := l.w
	first := p.lastChecked < 0
	previous := p.lastChecked
	p.lastChecked = st.Zxid
	if l.origin(st.Zxid) {
		return
	}
	if !l.committed[st.Zxid] || st.Zxid < previous {
		w.failf("%v has applied %#x after %#x, but %#x is committed", p, st.Zxid, previous, l.commit)
	}
	l.applied = max(l.applied, st.Zxid)
	p.applied = st.Zxid
	digest, known := l.digests[st.Zxid]
	if known && digest != st.Digest() {
		w.failf("%v has its own digest at %#x", p, st.Zxid)
	}
	if !known || first || w.oneIn(8) {
		l.digests[st.Zxid] = st.Digest()
		if err := w.model.compare(st); err != nil {
			w.failf("%v at %#x: %v", p, st.Zxid, err)
		}
	}
}

// checkRecovery checks that a restarted server still has what it vouched for.
func (l *ledger) checkRecovery(p *process) {
	node, _ := p.replica.Inspect()
	last := node.Log().Last()
	if l.committed[p.acked] && last < p.acked || last < p.applied {
		l.w.failf("%v acknowledged %#x and applied %#x, but recovers only %#x", p, p.acked, p.applied, last)
	}
	if p.trusted && !node.Trusted() {
		l.w.failf("%v is no longer trusted", p)
	}
	l.observe(p)
	l.w.countIf(p.inDoubt, doubts)
}

// overhear notes what a message vouches for.
func (l *ledger) overhear(p *process, head []byte) {
	var m zab.Message
	switch kind := zab.Kind(head[0]); {
	case kind != zab.KindAck && kind != zab.KindAckEpoch && kind != zab.KindNewEpoch:
		return
	case m.Decode(head) != nil || m.Epoch < p.promised:
		l.w.failf("%v sends %v in epoch %d, after promising %d", p, kind, m.Epoch, p.promised)
	case kind == zab.KindAck:
		p.acked = m.Zxid
	}
	p.promised = m.Epoch
}

// countCatchUps adds up how a process brought its followers up to date.
func (l *ledger) countCatchUps(p *process) {
	node, _ := p.replica.Inspect()
	l.w.counts[diffs] += int(node.Counters.Diffs)
	l.w.counts[truncs] += int(node.Counters.Truncs)
	l.w.counts[snaps] += int(node.Counters.Snaps)
}
