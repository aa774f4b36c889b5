package kerberos

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"sync"
	"time"
)

const (
	// Once maxRemembered authenticators are held, a principal may add only
	// fairShare in a minute. So one that logs in without pause locks out only itself.
	maxRemembered = 1 << 20
	fairShare     = 1000
)

var errReplayed = errors.New("the Kerberos authenticator was used before: a replay")

// replays remembers each authenticator for as long as its time would be accepted.
type replays struct {
	skew  time.Duration
	limit int

	mu sync.Mutex
	// minutes is keyed by the time in the authenticator, which a replay cannot change.
	minutes map[int64]*minute
	total   int
}

type minute struct {
	seen   map[[16]byte]struct{}
	counts map[Principal]int
}

func minuteOf(t time.Time) int64 { return t.Unix() / 60 }

// admit records an encrypted authenticator that client made at a time, unless it has been seen.
func (r *replays) admit(authenticator []byte, client Principal, made, now time.Time) error {
	sum := sha256.Sum256(authenticator)
	digest := [16]byte(sum[:])
	r.mu.Lock()
	defer r.mu.Unlock()
	// A minute is to spare, since another caller may have read the clock before this one.
	r.forgetBefore(minuteOf(now.Add(-r.skew)) - 1)
	m := r.minutes[minuteOf(made)]
	if m == nil {
		m = &minute{seen: map[[16]byte]struct{}{}, counts: map[Principal]int{}}
		r.minutes[minuteOf(made)] = m
	}
	if _, isSeen := m.seen[digest]; isSeen {
		return errReplayed
	}
	if r.total >= r.limit && m.counts[client] >= fairShare {
		return fmt.Errorf("%.200q logs in too often for its replays to be detected", client)
	}
	m.seen[digest] = struct{}{}
	m.counts[client]++
	r.total++
	return nil
}

func (r *replays) forgetBefore(first int64) {
	for at, m := range r.minutes {
		if at < first {
			r.total -= len(m.seen)
			delete(r.minutes, at)
		}
	}
}
