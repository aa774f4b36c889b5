package zab

import (
	"slices"
	"testing"

	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/znode/txn"
)

// readingForThird returns a leader that keeps no batch in memory, and the read
// that it awaits for peer 3, whose log ends at 1.0.
func readingForThird(t *testing.T) (solo, Fetch) {
	s := newSolo(t, func(c *cluster) { c.config.CacheBytes = 0 }).leading()
	s.slowReads = true
	s.admit(3, s.supporter(3))
	s.forgetSent()
	return s, s.lastFetch()
}

func (s solo) lastFetch() Fetch { return s.fetches[len(s.fetches)-1] }

func (s solo) answer(got Fetched) {
	s.Fetched(&got)
	s.rest()
}

func (s solo) hasSentABatch() bool {
	return slices.ContainsFunc(s.sent(KindAppend), func(e envelope) bool { return len(e.Body) > 0 })
}

func TestReadForAnotherPurposeIsNotSent(t *testing.T) {
	for name, change := range map[string]func(*Fetch){
		"attempt": func(f *Fetch) { f.Attempt++ },
		"epoch":   func(f *Fetch) { f.Epoch-- },
		"place":   func(f *Fetch) { f.After = 0 },
	} {
		s, fetch := readingForThird(t)
		change(&fetch)
		s.answer(*s.read(fetch))
		s.require(!s.hasSentABatch() && s.Counters.Snaps+s.Counters.Contradictions == 0, "it uses a read for another %s", name)
	}
	s, fetch := readingForThird(t)
	got := s.read(fetch)
	s.answer(*got)
	s.forgetSent()
	s.answer(Fetched{Fetch: Fetch{Peer: 3, Attempt: 1, Epoch: 2, Snapshot: true}, Piece: []byte{1}})
	s.require(len(s.sent(KindSnapshot)) == 0, "it uses a read that it has not asked for")
}

func TestGapOnDiskNeedsASnapshotPastTheFollowersLog(t *testing.T) {
	s, fetch := readingForThird(t)
	s.answer(Fetched{Fetch: fetch, Batches: []txn.Batch{emptyBatch(zxid(1, 5), zxid(2, 0))}})
	next := s.lastFetch()
	s.require(!s.hasSentABatch() && next.Snapshot && next.After == zxid(1, 1), "it goes on with %+v", next)
}

func TestImportIsReplacedByASnapshotOfTheLeadersHistory(t *testing.T) {
	s := solo{newCluster(t, 3).start(1, 1, zxid(1, 0))}.leading()
	s.slowReads = true
	s.hear(3, s.supporter(3))
	s.fromFollower(3, Message{Kind: KindAckEpoch, Provisional: true, Zxid: zxid(1, 3), Commit: zxid(1, 3)})
	s.require(s.Counters.Snaps == 1 && s.lastFetch().After == zxid(1, 0), "it does %+v, and reads %+v", s.Counters, s.fetches)
}

func TestTransferIgnoresAcksOutOfTurn(t *testing.T) {
	s, fetch := readingForThird(t)
	s.fromFollower(3, Message{Kind: KindAckSnapshot, Installed: true})
	s.require(s.peer(3).follower.sent == zxid(1, 0), "an install that was not asked for moves the cursor")
	s.answer(Fetched{Fetch: fetch})
	s.answer(Fetched{Fetch: s.lastFetch(), Zxid: zxid(2, 0), Piece: []byte{2}})
	s.fromFollower(3, Message{Kind: KindAck, Zxid: zxid(2, 0)})
	s.require(s.durableAt(3) == 0, "an ack of the log that is being replaced counts")
	s.fromFollower(3, Message{Kind: KindAckSnapshot, Offset: 9})
	s.fromFollower(3, Message{Kind: KindAckSnapshot, Installed: true, Zxid: zxid(1, 7)})
	s.require(s.peer(3).follower.phase == snapshotting, "another snapshot's install ends the transfer")
	s.fromFollower(3, Message{Kind: KindAckSnapshot, Offset: 9})
	s.answer(Fetched{Fetch: s.lastFetch(), Zxid: zxid(2, 0), Piece: []byte{0}, Last: true})
	s.require(len(s.sent(KindSnapshot)) == 1, "the last piece goes before the first is stored")
}

func TestPurgedSnapshotStartsTheTransferAgain(t *testing.T) {
	s, fetch := readingForThird(t)
	s.answer(Fetched{Fetch: fetch})
	s.answer(Fetched{Fetch: s.lastFetch(), Zxid: zxid(2, 0), Piece: []byte{2}})
	s.answer(Fetched{Fetch: s.lastFetch()})
	s.wait(s.cfg.Timeout)
	s.require(s.lastFetch().Offset == 0 && s.lastFetch().After == zxid(1, 1), "it reads %+v", s.lastFetch())
}

func TestCutMovesTheEndsOfEpochs(t *testing.T) {
	log := newCluster(t, 3).start(1, 2, 0, zxid(1, 0), zxid(1, 1), zxid(2, 0)).log
	log.truncate(zxid(1, 0))
	if ends := log.uncommittedEnds(); !slices.Equal(ends, []int64{zxid(1, 0)}) {
		t.Errorf("the epochs end at %#x", ends)
	}
}

func TestCutBelowTheCommitPointPanics(t *testing.T) {
	log := newCluster(t, 3).start(1, 1, 0, zxid(1, 0), zxid(1, 1)).log
	log.commit = zxid(1, 1)
	defer func() {
		if recover() == nil {
			t.Error("a committed batch is cut")
		}
	}()
	log.truncate(zxid(1, 0))
}

func TestEmptyLogIsNoImport(t *testing.T) {
	if NewHistory(0, member.Set{}).provisional() {
		t.Error("it would need a snapshot where the leader's log will do")
	}
}

func TestFollowerThatIsFedFromDiskIsNotSynced(t *testing.T) {
	s, fetch := readingForThird(t)
	opening := s.read(fetch)
	s.proposeEmpty()
	s.rest()
	s.ackAll(2)
	s.answer(*opening)
	s.fromFollower(3, Message{Kind: KindAck, Zxid: zxid(2, 0)})
	s.require(s.durableAt(3) == zxid(2, 0) && !s.IsSynced(3), "a new quorum could rest on it, however far behind it is")
}

// Only a batch that spans the follower's commit point shows that the histories differ.
func TestLogOnDiskThatDoesNotFitHaltsNoSoundFollower(t *testing.T) {
	for name, c := range map[string]struct{ commit, prev int64 }{
		"a gap after the commit point":       {zxid(1, 0), zxid(1, 5)},
		"a batch across an uncommitted zxid": {0, 0},
	} {
		s, fetch := readingForThird(t)
		s.peer(3).follower.position.Commit = c.commit
		s.answer(Fetched{Fetch: fetch, Batches: []txn.Batch{emptyBatch(c.prev, zxid(2, 0))}})
		s.require(s.Counters.Contradictions == 0 && s.Counters.Snaps == 1, "%s leads to %+v", name, s.Counters)
	}
}

func TestOneReadAtATimeForAFollower(t *testing.T) {
	s, _ := readingForThird(t)
	s.require(len(s.fetches) == 1, "it asks for %+v", s.fetches)
}

func TestAckOpensTheWindowOnlyByWhatItCovers(t *testing.T) {
	s := newSolo(t).leading()
	s.proposeEmpty()
	s.proposeEmpty()
	s.rest()
	s.fromFollower(2, Message{Kind: KindAck, Zxid: zxid(2, 1)})
	s.require(len(s.peer(2).follower.inFlight) == 1, "in flight are %+v", s.peer(2).follower.inFlight)
}

func TestServerThatHasNotPromisedHasNotJoined(t *testing.T) {
	s := newSolo(t).leading()
	s.LinkUp(3)
	s.require(!s.HasJoined(3) && !s.IsSynced(3), "a link is enough")
	s.hear(3, s.supporter(3))
	s.require(!s.HasJoined(3), "an invitation is enough")
}
