package state

import "sync"

// Shared is a State with its lock. One goroutine writes it, and so may read it
// without the lock. Whoever holds the lock does a bounded piece of work, and
// does not log, touch a socket or wait.
type Shared struct {
	sync.RWMutex
	*State
	// Installs counts the times that a snapshot has replaced State, and with it the meaning of every tree.Ref.
	Installs int
}

// Lend runs use under the read lock.
func (s *Shared) Lend(use func(*State)) {
	s.RLock()
	defer s.RUnlock()
	use(s.State)
}
