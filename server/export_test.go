package server

import "github.com/paddock/paddock/internal/vfs"

// StartOn is Start on a disk that a test can make fail.
func StartOn(disk vfs.FS, cfg Config) (*Server, error) {
	s, err := newServer(cfg, inheritance{})
	if err != nil {
		return nil, err
	}
	s.disk = disk
	return s.launch()
}

// HandOver asks a leader to make way for another voter.
func (s *Server) HandOver(to uint64) error { return <-s.replica.TransferLeadership(to, true) }

// TakeSnapshot returns once one is taken.
func (s *Server) TakeSnapshot() error { return (<-s.replica.Snapshot()).Err }
