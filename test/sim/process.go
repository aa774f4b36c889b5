package sim

import (
	"context"
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"strings"

	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/ensemble/zab"
	"github.com/paddock/paddock/pipeline"
)

// process is one life of a replica: it runs the workers, in an order that the seed picks.
type process struct {
	*server
	replica *pipeline.Replica
	woken   [pipeline.Workers]bool
	parked  [pipeline.Workers]bool // woken, but held by a pause, a stalled disk or a long step
	steps   [pipeline.Workers]func()
	busy    bool // the Core's last step has not had all its time yet

	laneWoken [maxLanes]bool
	missed    []func() // lanes' steps and sockets' events that a pause has held

	file     member.Set
	members  []member.Member
	links    [maxServers + 1]*linkEnd // by the peer's id
	dialling [maxServers + 1]*linkEnd
	sockets  []*conn
	drained  <-chan struct{}

	ledEpoch    uint32
	lastSeen    int64 // the newest of its proposals that the ledger has
	lastCommit  int64
	lastChecked int64
	lastCharged int64 // the zxid that its Core has had the time to apply
}

func (p *process) alive() bool { return p.process == p }

func (p *process) start(replica *pipeline.Replica) {
	p.replica = replica
	p.lastChecked = -1
	p.noteFile()
	for worker := range pipeline.Workers {
		p.steps[worker] = func() { p.step(worker) }
	}
	p.w.ledger.checkRecovery(p)
	var beat func()
	beat = func() {
		if p.alive() {
			p.dial()
			p.step(pipeline.Core)
			p.w.after(p.clock.trueSpan(replica.Beat()), beat)
		}
	}
	p.w.after(0, beat)
}

func (p *process) wake(worker pipeline.Worker) {
	if p.woken[worker] {
		return
	}
	p.woken[worker] = true
	usual := p.w.diskLag
	if worker == pipeline.Core {
		usual = p.w.netLag / 4
	}
	p.w.after(p.w.lag(usual), p.steps[worker])
}

func (p *process) step(worker pipeline.Worker) {
	if !p.alive() {
		return
	}
	if p.paused > 0 || p.stalled > 0 && worker != pipeline.Core || p.busy && worker == pipeline.Core {
		p.parked[worker] = true
		return
	}
	p.woken[worker] = false
	more, err := p.replica.Step(worker)
	if worker == pipeline.Core {
		p.chargeStep()
		p.w.ledger.observe(p)
		p.hurrySockets()
	}
	switch {
	case err != nil && !p.diskGone():
		p.w.failf("%v stops: %v", p, err)
	case err != nil || p.diskGone() && !p.diskFails:
		p.crash()
	case p.hasDrained():
		p.stop()
	case more:
		p.wake(worker)
	}
}

// hurrySockets gives some connections a turn before their lanes have heard what the Core did.
func (p *process) hurrySockets() {
	for _, c := range slices.Clone(p.sockets) {
		if c.endpoint != nil && !c.closed && p.w.oneIn(4) {
			c.endpoint.Readable()
		}
	}
}

func (p *process) wakeLane(lane int) {
	if p.laneWoken[lane] {
		return
	}
	p.laneWoken[lane] = true
	p.w.after(p.w.lag(p.w.laneLag), func() { p.stepLane(lane) })
}

func (p *process) stepLane(lane int) {
	switch {
	case !p.alive():
	case p.paused > 0:
		p.missed = append(p.missed, func() { p.stepLane(lane) })
	default:
		p.laneWoken[lane] = false
		if p.replica.Lanes()[lane].Step() {
			p.wakeLane(lane)
		}
	}
}

// resume carries on with whatever a fault that has ended held up.
func (p *process) resume() {
	for worker := range pipeline.Workers {
		if p.parked[worker] {
			p.parked[worker], p.woken[worker] = false, false
			p.wake(worker)
		}
	}
	for peer := range p.links {
		for _, end := range [...]*linkEnd{p.links[peer], p.dialling[peer]} {
			if end != nil {
				end.in.nudge()
			}
		}
	}
	for _, c := range p.sockets {
		c.toServer.nudge()
	}
	for _, event := range p.missed {
		p.w.after(0, event)
	}
	p.missed = nil
}

func (p *process) hasDrained() bool {
	if p.drained == nil || p.stalled > 0 {
		return false
	}
	select {
	case <-p.drained:
		return true
	default:
		return false
	}
}

// stop ends a process that has drained, as SIGTERM does.
func (p *process) stop() {
	s := p.server
	p.w.tracef("%v has drained", s)
	p.w.counts[drains]++
	p.closeSockets()
	s.end()
	if s.diskGone() {
		s.crash()
		return
	}
	s.pastOps += s.fs.Ops()
	s.replaceDisk(s.fs.Kill())
	p.w.after(p.w.upTo(p.w.faultSpan), s.boot)
}

// closeSockets tells the other ends that the process is gone.
func (p *process) closeSockets() {
	for _, end := range p.links {
		if end != nil {
			end.out.reset()
		}
	}
	for _, c := range p.sockets {
		c.toClient.reset()
	}
}

// awaitsTerm reports whether the server is in discovery or a catch-up.
func (p *process) awaitsTerm() bool {
	node, _ := p.replica.Inspect()
	return node.Role() != zab.Looking && node.Term() == 0
}

// divergence matches the alarms that no fault excuses.
var divergence = regexp.MustCompile("^(replicas differ|stopping service|a follower has committed|refusing a batch)")

// logHandler traces a server's log, and fails the run on an alarm that no injected fault explains.
type logHandler struct{ s *server }

func (h logHandler) Enabled(_ context.Context, level slog.Level) bool {
	return level >= slog.LevelError || h.s.w.trace != nil
}

func (h logHandler) Handle(_ context.Context, r slog.Record) error {
	s, text := h.s, r.Message
	r.Attrs(func(a slog.Attr) bool {
		text += fmt.Sprint(" ", a)
		return true
	})
	s.w.tracef("%v logs: %s", s, text)
	if strings.HasPrefix(text, "the data is damaged") {
		s.w.counts[setAsides]++
	}
	if r.Level >= slog.LevelError && (!s.flipped && !s.diskGone() || divergence.MatchString(text)) {
		s.w.failf("%v raises an alarm: %s", s, text)
	}
	return nil
}

func (h logHandler) WithAttrs([]slog.Attr) slog.Handler { return h }

func (h logHandler) WithGroup(string) slog.Handler { return h }
