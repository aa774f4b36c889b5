package server

import (
	"cmp"
	"time"
)

// drainTimeout bounds the wait for requests in flight and for a leader's handover.
const drainTimeout = 5 * time.Second

// Done is closed once the server has stopped, by Close or by a failure.
func (s *Server) Done() <-chan struct{} { return s.done }

// Err waits for the server to stop, and returns the failure that stopped it, if any.
func (s *Server) Err() error {
	<-s.done
	return s.err
}

// Close stops the server gracefully: it answers the requests that it has
// admitted, hands over if it leads, and releases its ports and folders.
// Sessions outlive it.
func (s *Server) Close() error {
	s.stopOnce.Do(func() {
		s.closeListeners()
		select {
		case <-s.replica.Drain(drainTimeout):
		case <-s.workers.failed:
		}
		s.shutDown()
	})
	return s.Err()
}

// Abort stops the server at once, as a crash would look to clients and peers: it
// answers no more requests, and a leader does not hand over. Otherwise it is Close.
func (s *Server) Abort() error {
	s.stop()
	return s.Err()
}

func (s *Server) stop() { s.stopOnce.Do(s.shutDown) }

func (s *Server) shutDown() {
	s.closeListeners()
	s.end()
	s.admin.close()
	s.network.close()
	s.err = s.workers.wait()
	s.background.Wait() // a four-letter word may be waiting for a lane
	s.lanes.close()
	if s.replica != nil {
		s.err = cmp.Or(s.err, s.replica.Close())
	}
	s.inherited.close()
	s.logs.Close()
	close(s.done)
}
