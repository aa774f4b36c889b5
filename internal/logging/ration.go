package logging

import (
	"context"
	"log/slog"
	"sync"
	"time"
)

// Ration logs one message at INFO, so many times a minute. Unlike a Throttle, it
// says how many lines it left out even if no more follow. It is safe for concurrent use.
type Ration struct {
	logger    *slog.Logger
	message   string
	perMinute int

	mu   sync.Mutex
	used tally
}

// NewRation returns a Ration in front of logger. Its owner calls Tick now and then.
func NewRation(logger *slog.Logger, message string, perMinute int) *Ration {
	return &Ration{logger: logger, message: message, perMinute: perMinute}
}

// Log calls describe only if the line is within the ration.
func (r *Ration) Log(now time.Time, describe func() []slog.Attr) {
	r.Tick(now)
	r.mu.Lock()
	if r.used.count == 0 {
		r.used.since = now
	}
	r.used.count++
	allowed := r.used.count <= r.perMinute
	r.mu.Unlock()
	if allowed {
		r.logger.LogAttrs(context.Background(), slog.LevelInfo, r.message, describe()...)
	}
}

// Tick ends a minute that is over.
func (r *Ration) Tick(now time.Time) {
	r.mu.Lock()
	leftOut := 0
	if r.used.count > 0 && now.Sub(r.used.since) > period {
		leftOut = r.used.count - r.perMinute
		r.used.count = 0
	}
	r.mu.Unlock()
	if leftOut > 0 {
		r.logger.Info("frequent lines were left out in the last minute", "line", r.message, "count", leftOut)
	}
}
