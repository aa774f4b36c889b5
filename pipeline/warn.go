package pipeline

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/paddock/paddock/wire"
)

// warnings keeps a client or a lasting condition from flooding the log.
type warnings struct {
	mu   sync.Mutex
	seen map[string]*warning
}

type warning struct {
	since      time.Time
	count      int
	suppressed int
}

// Each message is logged at most warningBurst times in a warningPeriod.
const (
	warningPeriod = time.Minute
	warningBurst  = 5
)

func (r *Replica) warn(message string, attrs ...any) { r.logRarely(slog.LevelWarn, message, attrs) }

// pastLimit names the limit behind a refusal, which an error code cannot.
func (r *Replica) pastLimit(err wire.Code, name string, value int) wire.Code {
	r.warn("refusing a request", "limit", name, "value", value)
	return err
}

func (r *Replica) alarm(message string, attrs ...any) { r.logRarely(slog.LevelError, message, attrs) }

func (r *Replica) logRarely(level slog.Level, message string, attrs []any) {
	now := r.opts.Clock()
	r.warnings.mu.Lock()
	if r.warnings.seen == nil {
		r.warnings.seen = map[string]*warning{}
	}
	w := r.warnings.seen[message]
	if w == nil || now.Sub(w.since) > warningPeriod {
		if w != nil && w.suppressed > 0 {
			attrs = append(attrs, "suppressed", w.suppressed)
		}
		w = &warning{since: now}
		r.warnings.seen[message] = w
	}
	w.count++
	w.suppressed = max(0, w.count-warningBurst)
	quiet := w.suppressed > 0
	r.warnings.mu.Unlock()
	if !quiet {
		r.opts.Logger.Log(context.Background(), level, message, attrs...)
	}
}
