package transport

import "sync"

// slots is a semaphore with two queues. Handshakes that the server has already answered are
// urgent, so that a burst of new ones cannot starve them.
//
// A wait cannot be cancelled, and need not be: holders never wait for the network,
// and a cancelled handshake passes its slot straight on.
type slots struct {
	mu     sync.Mutex
	free   int
	urgent []chan struct{}
	normal []chan struct{}
}

func (s *slots) acquire(urgent bool) {
	s.mu.Lock()
	if s.free > 0 {
		s.free--
		s.mu.Unlock()
		return
	}
	granted := make(chan struct{})
	if urgent {
		s.urgent = append(s.urgent, granted)
	} else {
		s.normal = append(s.normal, granted)
	}
	s.mu.Unlock()
	<-granted
}

func (s *slots) release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case len(s.urgent) > 0:
		close(s.urgent[0])
		s.urgent = s.urgent[1:]
	case len(s.normal) > 0:
		close(s.normal[0])
		s.normal = s.normal[1:]
	default:
		s.free++
	}
}
