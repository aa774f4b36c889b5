package sim

import "time"

// wholeRate is the rate of a clock that keeps true time. Rates are in thousandths.
const wholeRate = 1000

// machineClock is one server's clock. It is set wrong by offset, and runs at its own rate.
type machineClock struct {
	offset time.Duration
	rate   time.Duration
}

func (w *world) newMachineClock() machineClock {
	if w.drift == 0 {
		return machineClock{rate: wholeRate}
	}
	w.counts[driftingClocks]++
	return machineClock{
		offset: w.upTo(2*time.Hour) - time.Hour,
		rate:   wholeRate + pick(w.rng, -w.drift, w.drift, w.upTo(2*w.drift)-w.drift),
	}
}

func (c machineClock) start() time.Time { return time.Unix(1_800_000_000, 0).Add(c.offset) }

// read returns what the clock shows at a true time.
func (c machineClock) read(now time.Duration) time.Time {
	return c.start().Add(now * c.rate / wholeRate)
}

// trueSpan returns how long the clock takes to count a span.
func (c machineClock) trueSpan(span time.Duration) time.Duration { return span * wholeRate / c.rate }

// trueTime returns when the clock showed a time.
func (c machineClock) trueTime(shown time.Time) time.Duration {
	return c.trueSpan(shown.Sub(c.start()))
}

// leaseLength is a session timeout, as the fastest clock that the run allows would count it.
func (w *world) leaseLength(timeout time.Duration) time.Duration {
	return machineClock{rate: wholeRate + w.drift}.trueSpan(timeout)
}
