package server

import (
	"context"
	"log/slog"

	"github.com/paddock/paddock/internal/logging"
)

// SetLogLevel changes the lowest level that the server logs, whatever the level of its Logger.
func (s *Server) SetLogLevel(level slog.Level) { s.logs.ChangeLevel(level) }

// newLogQueue takes settings that have been checked.
func newLogQueue(cfg Config) *logging.Queue {
	queue := logging.NewQueue(cfg.Logger)
	if level, err := logging.ParseLevel(cfg.LogLevel); err == nil {
		queue.SetLevel(level)
	}
	return queue
}

// everyLevel keeps a quiet log level from turning the audit log off.
type everyLevel struct{ slog.Handler }

func (everyLevel) Enabled(context.Context, slog.Level) bool { return true }

func (h everyLevel) WithAttrs(attrs []slog.Attr) slog.Handler {
	return everyLevel{h.Handler.WithAttrs(attrs)}
}
