package zab

import "testing"

// Two candidates that cannot hear each other can otherwise take the voters from each other in turn, for ever.
func TestCandidateThatKeepsFailingWaitsBeforeItStandsAgain(t *testing.T) {
	s := newSolo(t)
	standAndFail := func() (stood bool) {
		s.hear(2, s.supporter(2))
		stood = s.role == Discovering
		s.hearChanged(2, func(p *Status) { p.Target = 3 })
		return stood
	}
	for range 4 {
		s.require(standAndFail(), "a few failures delay it")
	}
	s.require(!standAndFail(), "it stands a fifth time at once")
	for range 20 {
		s.wait(s.cfg.Timeout / 4)
		s.require(standAndFail(), "it waits too long")
		s.require(!standAndFail(), "it no longer waits")
	}
}
