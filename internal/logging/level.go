package logging

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"time"
)

// ParseLevel reads a level's name, in any case.
func ParseLevel(name string) (level slog.Level, err error) {
	if level.UnmarshalText([]byte(name)) != nil {
		return 0, fmt.Errorf("%.40q is not debug, info, warn or error", name)
	}
	return level, nil
}

// LevelName is what ParseLevel reads.
func LevelName(level slog.Level) string { return strings.ToLower(level.String()) }

// Level returns the lowest level that is logged.
func (q *Queue) Level() slog.Level {
	if set := q.level.Load(); set != nil {
		return *set
	}
	level := slog.LevelDebug
	for level < slog.LevelError && !q.target.Enabled(context.Background(), level) {
		level++
	}
	return level
}

// SetLevel overrides the level of the queue's target.
func (q *Queue) SetLevel(level slog.Level) { q.level.Store(&level) }

// ChangeLevel is SetLevel with a line that says so, whatever the level: a log that goes quiet must say why.
func (q *Queue) ChangeLevel(level slog.Level, attrs ...slog.Attr) {
	record := slog.NewRecord(time.Now(), slog.LevelInfo, "setting the log level", 0)
	record.AddAttrs(slog.String("from", LevelName(q.Level())), slog.String("to", LevelName(level)))
	record.AddAttrs(attrs...)
	q.SetLevel(level)
	q.put(q.target, record)
}

func (h queueHandler) Enabled(ctx context.Context, level slog.Level) bool {
	if set := h.queue.level.Load(); set != nil {
		return level >= *set
	}
	return h.Handler.Enabled(ctx, level)
}
