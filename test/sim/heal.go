package sim

import "slices"

// progressWrites is how many writes each client must get through after the healing.
const progressWrites = 3

// heal ends the faults of one quorum, and makes all others permanent.
func (w *world) heal() {
	w.chooseCore()
	for _, s := range w.servers {
		s.slowed = 0 // a leader behind slow links is not replaced, and sets the pace for all
		if !s.inCore && s.process != nil && w.oneIn(2) {
			w.inflict(pick(w.rng, crashNow, stallDisk, pause, cutOneWay, cutLink, isolate), s, pick(w.rng, w.servers...))
		}
	}
	w.healed = true
	w.healCore()
	w.healIfInDoubt()
}

// healIfInDoubt heals every server if one of the core has cut a write that may have
// been acknowledged. A bare quorum must then wait for the other voters.
func (w *world) healIfInDoubt() {
	left := func(s *server) bool { return !s.inCore && len(s.listed.Members) > 0 }
	inDoubt := func(s *server) bool { return s.inDoubt }
	if w.healed && slices.ContainsFunc(w.core, inDoubt) && slices.ContainsFunc(w.servers, left) {
		w.takeAllIntoCore()
		w.healCore()
	}
}

func (w *world) takeAllIntoCore() {
	w.core = slices.DeleteFunc(slices.Clone(w.servers), func(s *server) bool { return len(s.listed.Members) == 0 })
	for _, s := range w.core {
		s.inCore = true
	}
}

func (w *world) healCore() {
	for _, s := range w.core {
		w.tracef("%v is healed", s)
		s.paused, s.stalled = 0, 0
		for _, other := range w.core {
			s.cutTo[other.id] = 0
		}
		if s.diskGone() {
			s.crash()
		}
		s.doomedAt = 0
		s.fs.FailAfter(0, nil)
		w.after(w.upTo(w.netLag), s.boot)
	}
	w.resume()
	for _, c := range w.clients {
		c.hurry()
	}
}

// chooseCore picks a bare quorum of voters that have their data or, if it cannot be known which they are, everyone.
func (w *world) chooseCore() {
	everyone := !w.membersSettled() || w.oneIn(4) || w.gentle
	members := w.model.members
	inCore := func(id uint64) bool { return w.servers[id-1].inCore }
	for _, i := range w.rng.Perm(len(w.servers)) {
		s := w.servers[i]
		needed := s.trusted && members.IsVoter(s.id) && !members.HasQuorum(inCore)
		if len(s.listed.Members) > 0 && (everyone || needed) {
			s.inCore = true
			w.core = append(w.core, s)
		}
	}
	// A server that crashed as it gained trust may have it without the simulator's knowing.
	if !everyone && !members.HasQuorum(inCore) {
		w.takeAllIntoCore()
	}
}

// recovered is the liveness rule: every client is served, and if no fault is
// left, every member is trusted and has what the clients were told.
func (w *world) recovered() bool {
	var told int64
	for _, c := range w.clients {
		if c.healedWrites < progressWrites {
			return false
		}
		told = max(told, c.healedZxid)
	}
	if slices.ContainsFunc(w.servers, func(s *server) bool { return !s.inCore && len(s.listed.Members) > 0 }) {
		return true
	}
	for _, m := range w.model.members.Members {
		if s := w.servers[m.ID-1]; s.inCore && (!s.trusted || s.applied < told) {
			return false
		}
	}
	return !w.resizeIsDue()
}

// checkCalm requires that the faults which remain cause no run of elections.
func (w *world) checkCalm() {
	// A leader may yet go for a stalled disk, a drain or a full counter.
	const excused = 3
	before := w.counts[leaders]
	w.runUntil(w.now+3*diskDeadline, func() bool { return false })
	if elected := w.counts[leaders] - before; elected > excused {
		w.failf("%d leaders follow each other in a healed quorum\n%s", elected, w.describe())
	}
}
