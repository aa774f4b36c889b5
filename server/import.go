package server

import "github.com/paddock/paddock/internal/offline"

// importZooKeeper takes over the data that Apache ZooKeeper left in the folders, on the first start.
func (s *Server) importZooKeeper() error {
	return offline.Import(s.cfg.folders(), len(s.cfg.Members) > 1, s.cfg.Logger)
}
