package member

import "slices"

// StepToward returns the next set on the way to target. Its voters differ from
// those of s by at most one, so that any two quorums of the two overlap. Changes
// to observers and addresses come with the last step. The result differs from s
// only in its Members.
//
// The changes that make a quorum easier to find come first. So if the voters for
// which running is true are a quorum of s and of target, they are one of every step.
func (s Set) StepToward(target Set, leader uint64, running func(id uint64) bool) (next Set, last bool) {
	var addRunning, removeStopped, addStopped, removeRunning, removeLeader []uint64
	for _, id := range target.Voters() {
		switch {
		case s.IsVoter(id):
		case running(id):
			addRunning = append(addRunning, id)
		default:
			addStopped = append(addStopped, id)
		}
	}
	for _, id := range s.Voters() {
		switch {
		case target.IsVoter(id):
		case id == leader:
			removeLeader = append(removeLeader, id)
		case running(id):
			removeRunning = append(removeRunning, id)
		default:
			removeStopped = append(removeStopped, id)
		}
	}
	changes := slices.Concat(addRunning, removeStopped, addStopped, removeRunning, removeLeader)

	next = s
	next.Members = target.Members
	if len(changes) <= 1 {
		return next, true
	}
	id := changes[0]
	next.Members = slices.DeleteFunc(slices.Clone(s.Members), func(m Member) bool { return m.ID == id })
	if m, stays := target.Find(id); stays {
		next.Members = append(next.Members, m)
		slices.SortFunc(next.Members, byID)
	}
	return next, false
}
