package server

import "github.com/paddock/paddock/internal/monitor"

type admin struct{ monitor *monitor.Monitor }

func startAdmin(s *Server) (*admin, error) {
	return &admin{monitor: monitor.New(s.cfg.monitorSettings(), s.replica, s.started, s.gate.refusals)}, nil
}

func (a *admin) close() {}

func (c Config) monitorSettings() monitor.Settings {
	return monitor.Settings{
		ID: c.ID, ClientAddress: c.ClientAddress, SecureClientAddress: c.SecureClientAddress, DataDir: c.DataDir, DataLogDir: c.DataLogDir,
		TickTime: c.TickTime, MinSessionTimeout: c.MinSessionTimeout, MaxSessionTimeout: c.MaxSessionTimeout,
		InitLimit: c.InitLimit, SyncLimit: c.SyncLimit, MaxClientConnections: c.MaxClientConnections, NoSync: c.NoSync,
		Words: c.FourLetterWords, CommandURL: c.AdminCommandURL, SnapshotDisabled: c.AdminSnapshotDisabled, Pprof: c.Pprof,
		Policy: c.policy(), Logger: c.Logger,
	}
}
