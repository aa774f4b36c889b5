package zab

import (
	"testing"
	"time"

	"github.com/paddock/paddock/internal/ensemble/member"
)

func TestUnfitSupporterMakesNoCandidate(t *testing.T) {
	for name, change := range map[string]func(*Status){
		"untrusted":           func(s *Status) { s.Trusted = false },
		"displaced":           func(s *Status) { s.Folder.ID++ },
		"seeded again":        func(s *Status) { s.Seeded, s.Ensemble = s.Last, 0 },
		"too old":             func(s *Status) { s.Known = member.LevelBase },
		"of a higher rank":    func(s *Status) { s.Last++ },
		"deaf":                func(s *Status) { s.HearsYou = false },
		"of another ensemble": func(s *Status) { s.Ensemble++ },
	} {
		s := newSolo(t, withFolders)
		status := s.supporter(2)
		change(&status)
		s.hear(2, status)
		s.require(s.promise.AcceptedEpoch == 1, "it stands with a supporter that is %s", name)
		s.hear(2, s.supporter(2))
		s.require(s.role == Discovering, "it does not stand once the supporter is no longer %s", name)
	}
}

func TestSeedThatHasLoggedSinceMayVote(t *testing.T) {
	s := newSolo(t)
	status := s.supporter(2)
	status.Seeded = 5
	status.Ensemble = 0
	s.hear(2, status)
	s.require(s.role == Discovering, "it does not stand")
}

func TestUnfitServerDoesNotStandEvenAsTheSuccessor(t *testing.T) {
	for name, spoil := range map[string]func(solo){
		"retired":   func(s solo) { s.Retire() },
		"untrusted": func(s solo) { s.distrust("a test") },
		"halted":    func(s solo) { s.haltContradicted() },
		"no voter":  func(s solo) { s.log.sets[0].set.Members = s.c.members.Members[1:2] },
	} {
		s := newSolo(t)
		spoil(s)
		status := s.supporter(2)
		status.HasSuccessor, status.Successor = true, 1
		s.hear(2, status)
		s.require(s.role == Looking && !s.told().Electable, "a server that is %s offers to lead", name)
	}
}

func TestUnfitRivalIsNotPicked(t *testing.T) {
	for name, rival := range map[string]struct {
		role   Role
		change func(*Status)
	}{
		"a server of a lower rank":      {Looking, func(s *Status) { s.Last = 0 }},
		"a server that is too new":      {Looking, func(s *Status) { s.Level = member.LevelFolders }},
		"a restore that is ahead":       {Looking, func(s *Status) { s.Ensemble, s.Seeded, s.Last = 0, zxid(9, 0), zxid(9, 0) }},
		"a candidate of a lower rank":   {Discovering, func(s *Status) { s.Last = 0 }},
		"a leader that is too new":      {Leading, func(s *Status) { s.Level = member.LevelFolders }},
		"a leader that is deaf":         {Leading, func(s *Status) { s.HearsYou = false }},
		"the leader of another history": {Leading, func(s *Status) { s.Ensemble++ }},
	} {
		s := newSolo(t)
		status := s.rival(rival.role)
		status.Willing = false // which keeps node 1 from picking itself
		rival.change(&status)
		s.hear(2, status)
		s.require(!s.hasTarget, "it picks %s", name)
		s.hear(2, s.rival(rival.role))
		s.require(s.hasTarget && s.target == 2, "it does not pick a sound one in place of %s", name)
	}
}

func TestRestoredServerIgnoresAnEnsembleThatIsBehindIt(t *testing.T) {
	s := newSolo(t)
	s.log = NewHistory(zxid(9, 0), member.Set{})
	s.hear(2, s.rival(Leading))
	s.require(!s.hasTarget, "it would give up the restored data")
}

func TestEmptyServerPicksNeitherARivalNorAFounder(t *testing.T) {
	s := newEmptySolo(t)
	s.hear(2, s.rival(Looking))
	s.require(!s.hasTarget, "it supports a rival")
	founder := s.rival(Discovering)
	founder.Last = 0
	s.hear(2, founder)
	s.require(!s.hasTarget, "it would promise a founder, and then be blank no more")
}

func TestNewEpochIsAboveThePromiseAndTheLog(t *testing.T) {
	for _, own := range []struct {
		promised uint32
		last     int64
	}{{5, zxid(1, 0)}, {1, zxid(5, 0)}} {
		s := solo{newCluster(t, 3).start(1, own.promised, 0, own.last)}
		s.hear(2, s.supporter(2))
		s.require(s.promise.AcceptedEpoch == 6, "with %+v it stands for epoch %d", own, s.promise.AcceptedEpoch)
	}
}

func TestCandidateWaitsForItsOwnPromise(t *testing.T) {
	s := newSolo(t, withVoters(1))
	s.slow = true
	s.rest()
	s.require(s.role == Discovering, "a lone voter has the role %d", s.role)

	s = newSolo(t).leading()
	s.slow = true
	s.look("a test", s.now)
	s.forgetSent()
	s.rest()
	s.require(s.role == Discovering && len(s.sent(KindNewEpoch)) == 0, "it asks for an epoch that it has not stored")
}

func TestUnfitPromiseIsNoVote(t *testing.T) {
	for name, change := range map[string]func(solo, *Message){
		"of a higher rank": func(_ solo, m *Message) { m.Zxid++ },
		"of a late seed":   func(_ solo, m *Message) { m.Provisional, m.Commit = true, m.Zxid },
		"untrusted":        func(s solo, _ *Message) { s.peer(2).status.Trusted = false },
	} {
		s := newSolo(t)
		s.hear(2, s.supporter(2))
		promise := freshPromise()
		change(s, &promise)
		s.fromFollower(2, promise)
		s.require(s.log.last == zxid(1, 0), "it leads by a promise that is %s", name)
	}
}

func TestHearingEveryVoterDoesNotReplaceAQuorumOrATrustedVote(t *testing.T) {
	s := newSolo(t)
	for id := uint64(2); id <= 3; id++ {
		empty := s.supporter(id)
		empty.Trusted = false
		s.hear(id, empty)
	}
	s.require(s.promise.AcceptedEpoch == 1, "it stands with two untrusted voters")

	s = newSolo(t)
	s.promise.Doubt = 1
	ahead := s.supporter(3)
	ahead.Last++
	s.hear(3, ahead)
	s.hear(2, s.supporter(2))
	s.require(s.promise.AcceptedEpoch == 1, "it stands in doubt, though a voter outranks it")
}

func TestListedAddressesApplyOnlyToTheSameStaticVoters(t *testing.T) {
	for _, config := range []struct {
		static bool
		voters int
		want   string
	}{{true, 3, "moved"}, {false, 3, "h"}, {true, 2, "h"}} {
		s := newSolo(t)
		s.cfg.Static = config.static
		s.cfg.Listed = newCluster(t, uint64(config.voters)).members
		s.cfg.Listed.Members[0].Host = "moved"
		got := s.leading().Members().Members
		s.require(len(got) == 3 && got[0].Host == config.want, "%+v gives %+v", config, got)
	}
}

func blankPeer() Status { return Status{Willing: true, HearsYou: true, HasTarget: true, Target: 1} }

func TestEmptyServerTrustsItselfOnlyIfNoHistoryCanExist(t *testing.T) {
	for name, change := range map[string]func(solo, *Status){
		"":                     func(solo, *Status) {},
		"it has promised":      func(s solo, _ *Status) { s.promise.AcceptedEpoch = 1 },
		"it is not listed":     func(s solo, _ *Status) { s.cfg.Listed.Members = s.c.members.Members[1:] },
		"it still listens":     func(s solo, _ *Status) { s.cfg.FoundingDelay = time.Second },
		"an ensemble calls":    func(s solo, _ *Status) { s.Claim(4, 7) },
		"a voter has promised": func(_ solo, third *Status) { third.AcceptedEpoch = 1 },
		"a voter has a log":    func(_ solo, third *Status) { third.Last = 1 },
		"a voter is deaf":      func(_ solo, third *Status) { third.HearsYou = false },
	} {
		s, third := newEmptySolo(t), blankPeer()
		change(s, &third)
		s.hear(2, blankPeer())
		s.hear(3, third)
		s.require(s.Trusted() == (name == ""), "trusted is %v where %q", s.Trusted(), name)
	}
}

func TestFoundingWaitsUntilAllAreTrusted(t *testing.T) {
	s := newEmptySolo(t)
	s.hear(2, blankPeer())
	s.hear(3, blankPeer())
	s.hearChanged(2, func(s *Status) { s.Trusted = true })
	s.require(s.role == Looking, "it stands while the third is untrusted")
	s.hearChanged(3, func(s *Status) { s.Trusted = true })
	s.require(s.role == Discovering, "it does not stand")
}

func TestLoneVoterListensForItsWholeDelay(t *testing.T) {
	s := newEmptySolo(t, withVoters(1))
	s.cfg.Static = true
	s.cfg.FoundingDelay = 2 * time.Second
	s.promise.Trusted, s.trusted = true, true // as after an import
	s.Tick(s.now.Add(time.Minute))
	s.wait(time.Second)
	s.require(s.role == Looking, "it founds an ensemble after a pause, in which it heard nothing")
	s.wait(time.Second)
	s.require(s.role == Leading, "it founds none")
}

func TestOnlyAnotherEnsemblesCallsAreClaims(t *testing.T) {
	s := newSolo(t, withVoters(1))
	s.Claim(2, 0)
	s.Claim(3, 7)
	s.require(!s.Claimed(), "an empty server or a member claims it")
	other := s.supporter(2)
	other.Ensemble = 8
	s.hear(2, other)
	s.require(s.Claimed(), "another ensemble's status is no claim")
	for id := range uint64(2 * maxClaims) {
		s.Claim(id, 8)
	}
	s.require(len(s.claims) == maxClaims, "it keeps %d claims", len(s.claims))
	s.Installed(zxid(2, 0), member.Set{Ensemble: 8, Members: s.c.members.Members})
	s.Flush()
	s.require(!s.Claimed(), "the ensemble that it has joined still claims it")
}

func TestServerWithALogAndNoPromiseIsNoFounder(t *testing.T) {
	s := newEmptySolo(t)
	s.log = NewHistory(5, member.Set{})
	for id := uint64(2); id <= 3; id++ {
		s.hear(id, Status{HearsYou: true})
	}
	s.require(!s.promise.Trusted, "it trusts itself, though it has had a history")
}

func TestOnlyAFollowerAnswersOrForwards(t *testing.T) {
	s := newSolo(t)
	s.hear(2, s.rival(Leading))
	s.distrust("a test")
	s.Forward([]byte{1})
	s.ForwardPromptly([]byte{1})
	s.rest()
	s.require(len(s.sent(KindAckEpoch))+len(s.sent(KindForward)) == 0, "with no invitation it sends %+v", s.c.queue)
}
