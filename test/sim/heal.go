package sim

import "slices"

// progressWrites is how many writes each client must get through after the healing.
const progressWrites = 3

// heal ends the faults of one quorum, and makes all others permanent.
func (w *world) heal() {
	w.chooseWhomToHeal()
	for _, s := range w.servers {
		s.slowed = 0 // a leader behind slow links is not replaced, and sets the pace for all
		if !s.isHealed && s.process != nil && w.oneIn(2) {
			w.inflict(pick(w.rng, crashNow, stallDisk, pause, cutOneWay, cutLink, isolate), s, pick(w.rng, w.servers...))
		}
	}
	w.healed = true
	w.healChosen()
	w.healIfInDoubt()
}

// healIfInDoubt heals every server if a healed one has cut a write that may have
// been acknowledged. A bare quorum must then wait for the other voters.
func (w *world) healIfInDoubt() {
	inDoubt := func(s *server) bool { return s.inDoubt }
	if w.healed && slices.ContainsFunc(w.healedServers, inDoubt) && !w.allHealed() {
		w.chooseAllToHeal()
		w.healChosen()
	}
}

func (w *world) allHealed() bool {
	return !slices.ContainsFunc(w.servers, func(s *server) bool { return s.isSetUp() && !s.isHealed })
}

func (w *world) chooseAllToHeal() {
	w.healedServers = slices.DeleteFunc(slices.Clone(w.servers), func(s *server) bool { return !s.isSetUp() })
	for _, s := range w.healedServers {
		s.isHealed = true
	}
}

func (w *world) healChosen() {
	for _, s := range w.healedServers {
		w.tracef("%v is healed", s)
		s.paused, s.stalled = 0, 0
		for _, other := range w.healedServers {
			s.cutTo[other.id] = 0
		}
		if s.diskGone() {
			s.crash()
		}
		s.lastDiskOp = 0
		s.fs.FailAfter(0, nil)
		w.after(w.upTo(w.netLag), s.boot)
	}
	w.resume()
	for _, c := range w.clients {
		c.hurry()
	}
}

// chooseWhomToHeal picks a bare quorum of voters that have their data.
// If it cannot be known which they are, it picks everyone.
func (w *world) chooseWhomToHeal() {
	everyone := !w.membersSettled() || w.oneIn(4) || w.gentle
	members := w.model.members
	isHealed := func(id uint64) bool { return w.servers[id-1].isHealed }
	for _, i := range w.rng.Perm(len(w.servers)) {
		s := w.servers[i]
		needed := s.trusted && members.IsVoter(s.id) && !members.HasQuorum(isHealed)
		if s.isSetUp() && (everyone || needed) {
			s.isHealed = true
			w.healedServers = append(w.healedServers, s)
		}
	}
	// A server that crashed as it gained trust may have it without the simulator's knowing.
	if !everyone && !members.HasQuorum(isHealed) {
		w.chooseAllToHeal()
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
	if !w.allHealed() {
		return true
	}
	for _, m := range w.model.members.Members {
		if s := w.servers[m.ID-1]; s.isHealed && (!s.trusted || s.applied < told) {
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
