package client

import (
	"context"
	"math/rand/v2"
	"time"
)

const (
	minBackoff = 10 * time.Millisecond
	maxBackoff = time.Second
)

// backoff spaces attempts ever wider, with jitter.
type backoff struct{ limit time.Duration }

func (b *backoff) wait(ctx context.Context, sessionTimeout time.Duration) {
	b.limit = max(min(2*b.limit, maxBackoff, sessionTimeout/8), minBackoff)
	select {
	case <-time.After(b.limit/2 + rand.N(b.limit/2)):
	case <-ctx.Done():
	}
}
