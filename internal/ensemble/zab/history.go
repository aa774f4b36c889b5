package zab

import (
	"fmt"
	"slices"
	"sort"

	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/znode/txn"
)

// History is the protocol's view of the log: its newest batches, where each
// epoch ends, and the memberships in it.
//
//	applied ≤ commit ≤ last, and applied ≤ durable ≤ last
type History struct {
	applied, commit, durable, last int64

	// recent ends at last, and holds every batch that is not yet applied.
	recent         []txn.Batch
	unapplied      int // index of the first of those
	appliedBytes   int
	unappliedBytes int
	// These count the first unapplied batches, as far as backlog has found them committed and durable.
	backlogCount, backlogBytes int

	// ends holds the last zxid of each epoch since the snapshot that the history began from.
	ends []int64
	// sets[0] is the applied membership, and the rest wait in the log.
	sets []loggedSet
}

type loggedSet struct {
	zxid int64
	set  member.Set
}

// NewHistory starts a history from a snapshot's zxid and membership.
func NewHistory(zxid int64, members member.Set) *History {
	return &History{
		applied: zxid,
		commit:  zxid,
		durable: zxid,
		last:    zxid,
		ends:    []int64{zxid},
		sets:    []loggedSet{{zxid, members}},
	}
}

// Recover adds a batch that was read from the log, and applies the batches that
// it proves committed. A leader later commits or truncates the rest.
func (h *History) Recover(b txn.Batch, apply func(txn.Batch) error) error {
	if err := h.append(b); err != nil {
		return err
	}
	h.durable = h.last
	h.commit = max(h.commit, b.Commit())
	for next := h.next(0); next != nil; next = h.next(0) {
		if err := apply(next); err != nil {
			return err
		}
	}
	return nil
}

// Last returns the zxid of the newest batch, durable or not.
func (h *History) Last() int64 { return h.last }

// Commit returns the highest zxid known to be committed.
func (h *History) Commit() int64 { return h.commit }

// Durable returns the highest zxid on this server's disk.
func (h *History) Durable() int64 { return h.durable }

// UnappliedBytes returns the size of the batches that are logged and not yet applied.
func (h *History) UnappliedBytes() int { return h.unappliedBytes }

// Ensemble returns the ensemble's id, or 0 until one is known to be committed.
func (h *History) Ensemble() uint64 { return h.sets[0].set.Ensemble }

// MembersSettled reports whether the newest membership is applied.
func (h *History) MembersSettled() bool { return len(h.sets) == 1 }

// ChangingMembers reports whether a change of the members themselves, not just of
// the level or the records, is yet to be applied.
func (h *History) ChangingMembers() bool {
	newest, applied := h.Members(), h.sets[0].set
	return newest.Version != applied.Version || !newest.SameRoles(applied)
}

// Members returns the newest membership in the log, which is empty before the first.
func (h *History) Members() member.Set { return h.sets[len(h.sets)-1].set }

// provisional reports whether the state came from an import that no leader has adopted yet.
// Adoption counts from its commit: a snapshot sent after that could take the log backwards.
func (h *History) provisional() bool {
	return h.Ensemble() == 0 && h.applied > 0 && h.commit == h.applied
}

func (h *History) append(b txn.Batch) error {
	if b.Prev() != h.last {
		return fmt.Errorf("batch %#x follows %#x, but the log ends at %#x", b.First(), b.Prev(), h.last)
	}
	if b.SetsMembers() {
		set, err := MembersIn(b)
		if err != nil {
			return err
		}
		h.sets = append(h.sets, loggedSet{b.Last(), set})
	}
	if txn.Epoch(b.Last()) != txn.Epoch(h.last) {
		h.ends = append(h.ends, 0)
	}
	h.last = b.Last()
	h.ends[len(h.ends)-1] = h.last
	h.recent = append(h.recent, b)
	h.unappliedBytes += len(b)
	return nil
}

// truncate drops the batches after zxid.
func (h *History) truncate(zxid int64) {
	for h.last > zxid {
		if h.last <= h.commit {
			panic(fmt.Sprintf("zab: asked to cut the log at %#x, below the commit point %#x", zxid, h.commit))
		}
		b := h.recent[len(h.recent)-1]
		h.recent = h.recent[:len(h.recent)-1]
		h.unappliedBytes -= len(b)
		if b.SetsMembers() {
			h.sets = h.sets[:len(h.sets)-1]
		}
		h.last = b.Prev()
		if txn.Epoch(h.last) != txn.Epoch(b.Last()) {
			h.ends = h.ends[:len(h.ends)-1]
		}
		h.ends[len(h.ends)-1] = h.last
	}
	h.durable = min(h.durable, h.last)
}

// applicable returns the highest zxid that is both committed and durable.
func (h *History) applicable() int64 { return min(h.commit, h.durable) }

// backlog returns the bytes that only wait to be applied. It counts each batch once.
func (h *History) backlog() int {
	for _, b := range h.recent[h.unapplied+h.backlogCount:] {
		if b.Last() > h.applicable() {
			break
		}
		h.backlogCount++
		h.backlogBytes += len(b)
	}
	return h.backlogBytes
}

// next releases a batch for applying, and forgets applied ones beyond keepBytes.
func (h *History) next(keepBytes int) txn.Batch {
	if h.unapplied == len(h.recent) || h.recent[h.unapplied].Last() > h.applicable() {
		return nil
	}
	b := h.recent[h.unapplied]
	h.applied = b.Last()
	h.unapplied++
	h.unappliedBytes -= len(b)
	h.appliedBytes += len(b)
	if h.backlogCount > 0 {
		h.backlogCount--
		h.backlogBytes -= len(b)
	}
	if b.SetsMembers() {
		h.sets = h.sets[1:]
	}
	for h.appliedBytes > keepBytes {
		h.appliedBytes -= len(h.recent[0])
		h.recent[0] = nil
		h.recent = h.recent[1:]
		h.unapplied--
	}
	return b
}

// After returns the batches that hold all that follows zxid, if they are still in memory.
func (h *History) After(zxid int64) ([]txn.Batch, bool) {
	if zxid == h.last {
		return nil, true
	}
	i := sort.Search(len(h.recent), func(i int) bool { return h.recent[i].Last() > zxid })
	if i == len(h.recent) || h.recent[i].Prev() > zxid {
		return nil, false
	}
	return h.recent[i:], true
}

// uncommittedEnds returns the last zxid of each epoch that reaches past the commit point.
func (h *History) uncommittedEnds() []int64 {
	i, _ := slices.BinarySearch(h.ends, h.commit+1)
	return slices.Clone(h.ends[i:])
}

// skips reports whether the history is known to lack a zxid. It cannot tell for one before its first epoch.
func (h *History) skips(zxid int64) bool {
	if txn.Epoch(zxid) < txn.Epoch(h.ends[0]) {
		return false
	}
	i, _ := slices.BinarySearch(h.ends, zxid)
	return i == len(h.ends) || txn.Epoch(h.ends[i]) != txn.Epoch(zxid)
}

// shared returns the last zxid that this log has in common with a follower's.
// One leader wrote each epoch, so two logs that both have an epoch agree up to
// its earlier end. It returns false where only a snapshot is safe.
func (h *History) shared(commit int64, ends []int64, provisional bool) (int64, bool) {
	for _, theirs := range slices.Backward(ends) {
		if txn.Epoch(theirs) < txn.Epoch(h.ends[0]) {
			return 0, false // this log does not reach back far enough to tell which of them were committed
		}
		i, _ := slices.BinarySearch(h.ends, txn.FirstZxid(txn.Epoch(theirs)))
		if i < len(h.ends) && txn.Epoch(h.ends[i]) == txn.Epoch(theirs) {
			return max(commit, min(theirs, h.ends[i])), true
		}
	}
	return commit, !provisional
}
