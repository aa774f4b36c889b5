package sim

import "github.com/paddock/paddock/internal/ensemble/member"

// builds says which feature levels the servers know at first.
type builds int

const (
	allNew builds = iota
	allOld
	mixed // and the operator upgrades servers, and takes them back
)

func (w *world) firstLevel() member.Level {
	if w.builds == allOld || w.builds == mixed && w.oneIn(2) {
		return member.LevelBase
	}
	return member.NewestLevel
}

// changeBuild upgrades a server, or takes it back if its own folder allows that.
func (s *server) changeBuild() {
	if s.w.builds != mixed {
		return
	}
	if s.known < member.NewestLevel {
		s.upgrade()
		return
	}
	s.halt(true)
	if promise, _, err := s.folders().Promise(); err == nil && promise.Level == member.LevelBase {
		s.w.counts[downgrades]++
		s.known = member.LevelBase
		s.upgradeIfTooOld()
	}
}

func (s *server) upgrade() {
	if s.known == member.NewestLevel {
		return
	}
	s.w.counts[upgrades]++
	s.known = member.NewestLevel
	s.newestKnown = s.known
	if s.process != nil {
		s.halt(false)
	}
}

// upgradeIfTooOld is the operator's answer, after a while, to a server that cannot join.
func (s *server) upgradeIfTooOld() {
	if s.known < s.w.ledger.level {
		s.w.counts[tooOld]++
		s.w.after(s.w.upTo(s.w.faultSpan), s.upgrade)
	}
}

// takeLevel notes the level of a proposed membership.
func (l *ledger) takeLevel(members member.Set) {
	level := members.Level
	if level <= l.level {
		return
	}
	l.level = level
	for _, s := range l.w.servers {
		if _, isMember := members.Find(s.id); isMember && s.newestKnown < level {
			l.w.failf("the level rises to %d, which %v has never known", level, s)
		}
		s.upgradeIfTooOld()
	}
}
