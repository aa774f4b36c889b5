package server

// Abort stops the server at once, as a crash would look to clients and peers: it
// answers no more requests, and a leader does not hand over. Otherwise it is Close.
func (s *Server) Abort() error {
	s.stop(nil)
	return s.Err()
}
