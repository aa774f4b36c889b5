package sim

import (
	"slices"
	"time"

	"github.com/paddock/paddock/internal/ensemble/zab"
)

// chargeStep gives a step of the Core its time, by the transactions that it applied.
func (p *process) chargeStep() {
	const mostCharged = 50 // a new epoch or a snapshot makes the zxid jump
	_, st := p.replica.Inspect()
	applied := min(max(st.Zxid-p.lastCharged, 0), mostCharged)
	p.lastCharged = st.Zxid
	p.occupy(time.Duration(applied) * p.w.txnTime)
}

// occupy keeps the Core from its next step and from its links' messages for a
// while, as the processor time of a step does. Lanes and disks go on.
func (p *process) occupy(span time.Duration) {
	if span == 0 || p.busy {
		return
	}
	p.busy = true
	p.w.after(span, func() {
		p.busy = false
		if p.alive() {
			p.resume()
		}
	})
	for age := p.replica.Beat(); age < span; age += p.replica.Beat() {
		p.w.after(age, func() { p.pulse(age) })
	}
}

// pulse stands in for a busy Core, as the peer transport does.
func (p *process) pulse(age time.Duration) {
	if !p.alive() || p.paused > 0 {
		return
	}
	for _, end := range p.links {
		switch {
		case end == nil || end.heartbeat == nil:
		case age > diskDeadline:
			end.heartbeat = nil
			end.reset()
		default:
			p.w.counts[repeatedHeartbeats]++
			end.send(zab.Heartbeat, end.heartbeat)
		}
	}
}

// longStepSpan may outlast the transport's patience, except in a gentle run.
func (w *world) longStepSpan() time.Duration {
	if w.gentle {
		return w.upTo(diskDeadline)
	}
	return w.upTo(diskDeadline + peerTimeout)
}

// pauseAll stops every machine at once.
func (w *world) pauseAll() {
	var counts []*int
	for _, s := range w.servers {
		counts = append(counts, &s.paused)
	}
	w.imposeFor(w.upTo(w.faultSpan)+pick(w.rng, 0, w.sessionTimeout), counts...)
}

// mayStrikeGently waits until every server serves. From then on, no other leader may be elected.
func (w *world) mayStrikeGently() bool {
	isOut := func(s *server) bool { return s.process == nil || s.process.replica.View().Mode == "" }
	if w.gentleLeaders == 0 && !slices.ContainsFunc(w.servers, isOut) {
		w.gentleLeaders = w.counts[leaders]
		w.counts[gentleRuns]++
	}
	w.checkGentle()
	return w.gentleLeaders > 0
}

func (w *world) checkGentle() {
	if w.gentleLeaders > 0 && w.counts[leaders] > w.gentleLeaders {
		w.failf("a slow link, a long step or a pause of all has caused an election\n%s", w.describe())
	}
}
