package server

import (
	"log/slog"

	"github.com/paddock/paddock/internal/logging"
)

// SetLogLevel changes the lowest level that the server logs, whatever the level of its Logger.
func (s *Server) SetLogLevel(level slog.Level) { s.logs.ChangeLevel(level) }

// ReloadCertificates reads the key stores and trust stores now, and logs the outcome
// for each port. Where the files cannot be used, the earlier ones stay in use.
func (s *Server) ReloadCertificates() {
	for _, c := range s.certificates.monitored() {
		if c.Source != nil {
			c.Source.Reload()
		}
	}
}

// newLogQueue takes settings that have been checked.
func newLogQueue(cfg Config) *logging.Queue {
	queue := logging.NewQueue(cfg.Logger)
	if level, err := logging.ParseLevel(cfg.LogLevel); err == nil {
		queue.SetLevel(level)
	}
	return queue
}
