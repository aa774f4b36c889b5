// Package logging keeps a server's log from slowing the server, and clients from flooding the log.
package logging

import (
	"context"
	"log/slog"
	"sync"
	"time"
)

// A Throttle logs each message at most burst times in a period.
const (
	period = time.Minute
	burst  = 5
)

// Throttle logs what a client or a lasting condition can cause again and again. It is safe for concurrent use.
type Throttle struct {
	logger *slog.Logger
	clock  func() time.Time

	mu   sync.Mutex
	seen map[string]*tally
}

type tally struct {
	since time.Time
	count int
}

// NewThrottle returns a Throttle in front of logger.
func NewThrottle(logger *slog.Logger, clock func() time.Time) *Throttle {
	return &Throttle{logger: logger, clock: clock, seen: map[string]*tally{}}
}

// Warn logs a warning, unless its message has been frequent.
func (t *Throttle) Warn(message string, attrs ...any) { t.log(slog.LevelWarn, message, attrs) }

// Alarm is Warn for what needs an operator.
func (t *Throttle) Alarm(message string, attrs ...any) { t.log(slog.LevelError, message, attrs) }

func (t *Throttle) log(level slog.Level, message string, attrs []any) {
	allowed, suppressed := t.count(message)
	if suppressed > 0 {
		attrs = append(attrs, "suppressed", suppressed)
	}
	if allowed {
		t.logger.Log(context.Background(), level, message, attrs...)
	}
}

// count also returns, at the start of a period, how many lines the last one left out.
func (t *Throttle) count(message string) (allowed bool, suppressed int) {
	now := t.clock()
	t.mu.Lock()
	defer t.mu.Unlock()
	seen := t.seen[message]
	if seen == nil || now.Sub(seen.since) > period {
		if seen != nil {
			suppressed = seen.count - burst
		}
		seen = &tally{since: now}
		t.seen[message] = seen
	}
	seen.count++
	return seen.count <= burst, suppressed
}
