package sim

import (
	"math/rand/v2"
	"slices"

	"github.com/paddock/paddock/internal/ensemble/member"
)

// In some runs an operator edits the server.N lines and restarts the servers, in
// any order and among all the other faults. The operator may have a new plan
// before the last is in every file, so the files disagree in many ways.

// editor is the state of that operator.
type editor struct {
	plan member.Set
	// everListed holds each server's files so far, by id.
	everListed [maxServers + 1][]member.Set
}

func (s *scenario) editFiles(rng *rand.Rand) {
	s.edits = true
	s.faults = slices.DeleteFunc(s.faults, func(f fault) bool { return f == reconfigure })
	s.length = max(s.length, 4*peerTimeout)
	s.faultGap = max(s.faultGap, peerTimeout/3)
	if rng.IntN(4) == 0 {
		s.voters, s.observers = 1, 0
	}
	s.standalone = s.voters == 1 && s.observers == 0
	s.reconfig = s.reconfig && s.standalone
	s.joiners = min(2, maxServers-s.voters-s.observers)
}

// edit gives one server the planned lines, and restarts it.
func (w *world) edit() {
	if w.healed {
		return
	}
	w.after(w.upTo(peerTimeout/3), w.edit)
	if !w.model.begun() || w.lossUnnoticed() {
		return
	}
	if len(w.editor.plan.Members) == 0 || w.oneIn(12) || w.editor.plan.SameRoles(w.model.members) {
		w.makePlan()
	}
	for _, i := range w.rng.Perm(len(w.servers)) {
		if s := w.servers[i]; s.mayTake(w.editor.plan) {
			s.take(w.editor.plan)
			return
		}
	}
}

// makePlan gives up to three servers another part. A voter that has the data stays,
// since a file that lists only empty servers asks for a new ensemble.
func (w *world) makePlan() {
	current := w.listing(w.servers[w.model.members.Members[0].ID-1])
	members := current.Members
	for range 1 + w.rng.IntN(3) {
		id := pick(w.rng, w.servers...).id
		members = slices.DeleteFunc(slices.Clone(members), func(m member.Member) bool { return m.ID == id })
		if !current.IsVoter(id) || w.oneIn(2) {
			members = append(members, memberOf(id, current.IsVoter(id)))
		}
	}
	plan, err := member.NewSet(members)
	must(err)
	hasData := func(id uint64) bool { return current.IsVoter(id) && w.servers[id-1].applied > 0 }
	if slices.ContainsFunc(plan.Voters(), hasData) {
		w.editor.plan = plan
	}
}

// mayTake leaves out the servers that would found an ensemble by their files, or could not heal by them.
func (s *server) mayTake(plan member.Set) bool {
	_, isPlanned := plan.Find(s.id)
	isJoiner := int(s.id) > s.w.voters+s.w.observers
	hasOwnOrigin := s.spoiled || s.applied == 0 && (!isJoiner || len(plan.Voters()) == 1)
	cannotHeal := s.flipped && len(plan.Voters()) == 1
	return isPlanned && !hasOwnOrigin && !cannotHeal && (!s.listed.SameRoles(plan) || s.listed.Standalone())
}

func (s *server) take(file member.Set) {
	w := s.w
	w.tracef("%v now lists %s", s, file.Roles())
	w.counts[editedFiles]++
	if s.process != nil {
		s.halt(w.oneIn(4))
	}
	s.listed = file
	w.after(w.upTo(peerTimeout/5), s.boot)
}

// noteFile remembers the file that a process starts with.
func (p *process) noteFile() {
	p.file = p.listed
	files := &p.w.editor.everListed[p.id]
	if !slices.ContainsFunc(*files, p.file.SameRoles) {
		*files = append(*files, p.file)
	}
}

// asksFor reports whether a server's file lists set, or a leader may still think so.
func (w *world) asksFor(id uint64, set member.Set) bool {
	for _, s := range w.servers {
		if p := s.process; p != nil {
			for _, end := range [...]*linkEnd{p.links[id], p.dialling[id]} {
				if end != nil && end.peer.file.SameRoles(set) {
					return true
				}
			}
		}
	}
	return w.servers[id-1].listed.SameRoles(set)
}

// askedFor returns another membership than the committed one, if a quorum's files list it.
func (w *world) askedFor() (member.Set, bool) {
	current := w.model.members
	if !w.edits || w.reconfig && !current.Growing() {
		return member.Set{}, false
	}
	for _, s := range w.servers {
		for _, set := range append(slices.Clip(w.editor.everListed[s.id]), s.listed) {
			asks := func(id uint64) bool { return w.asksFor(id, set) }
			if !set.SameRoles(current) && current.HasQuorum(asks) {
				return set, true
			}
		}
	}
	return member.Set{}, false
}

// resizeIsDue reports that healed servers have yet to do what their files agree on.
func (w *world) resizeIsDue() bool {
	set, asked := w.askedFor()
	disagrees := func(id uint64) bool { return !w.asksFor(id, set) && !w.model.members.IsVoter(id) }
	return asked && w.model.members.Level >= member.LevelFolders && !slices.ContainsFunc(set.Voters(), disagrees)
}

// checkResize requires that a quorum has listed a membership to which a change of the voters leads.
func (w *world) checkResize(old, next member.Set) {
	if !w.edits || len(old.Members) == 0 || old.SameVoters(next) {
		return
	}
	w.counts[resizes]++
	w.countIf(len(old.Voters()) > len(next.Voters()), shrinks)
	w.countIf(w.standalone && len(old.Voters()) == 1, standaloneGrowths)
	for _, set := range slices.Concat(w.editor.everListed[:]...) {
		hasListed := func(id uint64) bool { return slices.ContainsFunc(w.editor.everListed[id], set.SameRoles) }
		if old.HasQuorum(hasListed) && changedVoters(next, set) < changedVoters(old, set) {
			return
		}
	}
	w.failf("the voters go from %v to %v, which no quorum has asked for", old.Voters(), next.Voters())
}
