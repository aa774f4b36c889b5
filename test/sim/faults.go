package sim

import (
	"slices"
	"time"

	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/ensemble/zab"
	"github.com/paddock/paddock/internal/znode/txn"
)

type fault int

const (
	crashNow fault = iota
	crashAtDiskOp
	blackout
	failDisk
	stallDisk
	pause
	pauseAll
	longStep
	slowLinks
	cutOneWay
	cutLink
	isolate
	strand
	partition
	resetLink
	resetClient
	wipe
	flipByte
	flipLastBatch
	copyDisk
	returnDisk
	seedAgain
	forgetWrite
	changeBuild
	drain
	transfer
	reconfigure
	faultCount
)

func (f fault) String() string {
	return [faultCount]string{
		crashNow:      "crash",
		crashAtDiskOp: "crash at a disk operation",
		blackout:      "blackout",
		failDisk:      "disk error",
		stallDisk:     "stall",
		pause:         "pause",
		pauseAll:      "pause of all",
		longStep:      "long step",
		slowLinks:     "slow links",
		cutOneWay:     "one-way cut",
		cutLink:       "cut",
		isolate:       "isolation",
		strand:        "stranding",
		partition:     "partition",
		resetLink:     "link reset",
		resetClient:   "client reset",
		wipe:          "wipe",
		flipByte:      "flipped byte",
		flipLastBatch: "flipped byte in the last batch",
		copyDisk:      "copy of the disk",
		returnDisk:    "returning disk",
		seedAgain:     "second import",
		forgetWrite:   "forgotten write",
		changeBuild:   "change of build",
		drain:         "drain",
		transfer:      "transfer",
		reconfigure:   "reconfig",
	}[f]
}

func (w *world) strike() {
	if w.healed {
		return
	}
	w.after(w.upTo(w.faultGap), w.strike)
	if w.gentle && !w.mayStrikeGently() {
		return
	}
	w.startJoiners()
	s, other := pick(w.rng, w.servers...), pick(w.rng, w.servers...)
	if leader := w.leader(); leader != nil && w.oneIn(2) {
		s = leader
	}
	if s.process != nil {
		w.inflict(pick(w.rng, w.faults...), s, other)
	}
}

// ambushLeader strikes while a batch is on its way, above all one that changes the membership.
func (w *world) ambushLeader(p *process, b txn.Batch) {
	if uint32(b.First()) == 0 && !w.healed && w.oneIn(w.ambushOdds) {
		w.inflict(stallDisk, p.server, p.server) // its followers then serve before it does
	}
	w.ambushPrep(p, b)
	odds := 8 * w.ambushOdds
	if b.Last() == w.ledger.membersProposed && uint32(b.First()) > 0 {
		odds = min(w.ambushOdds, 3)
	}
	if w.oneIn(odds) {
		w.after(w.upTo(w.netLag), func() {
			if p.alive() && !w.healed {
				w.inflict(pick(w.rng, strand, strand, crashAtDiskOp, partition, resetLink), p.server, pick(w.rng, w.servers...))
			}
		})
	}
}

// ambushPrep strikes when a full window may have stopped prep inside a follower's
// message. The follower comes back and sends again what prep still holds.
func (w *world) ambushPrep(p *process, b txn.Batch) {
	if node, _ := p.replica.Inspect(); w.healed || node.Log().UnappliedBytes() < w.uncommittedBytes {
		return
	}
	var t txn.Txn
	for txns := b.Txns(); txns.Next(&t); {
		s := w.model.sessions[t.Session]
		moreForwarded := s != nil && s.conn.process != p && int(t.Seq) < len(s.conn.writes)
		if t.Zxid == b.Last() && moreForwarded && w.oneIn(w.ambushOdds/4) {
			w.inflict(stallDisk, p.server, p.server)
			w.inflict(resetLink, p.server, s.conn.process.server)
		}
	}
}

func (w *world) leader() *server {
	for _, s := range w.servers {
		if s.process != nil {
			if node, _ := s.process.replica.Inspect(); node.Role() == zab.Leading {
				return s
			}
		}
	}
	return nil
}

// inflict strikes s, which is running. Faults of a link also concern other.
func (w *world) inflict(f fault, s, other *server) {
	w.tracef("fault: %v at %v (and %v)", f, s, other)
	p := s.process
	switch f {
	case crashNow:
		s.crash()
	case crashAtDiskOp:
		s.dieAtDiskOp(1 + w.rng.IntN(12))
	case blackout:
		for _, s := range w.servers {
			if s.process != nil {
				s.halt(true)
			}
		}
	case failDisk:
		w.counts[diskErrors]++
		s.diskFails = true
		s.dieAtDiskOp(1 + w.rng.IntN(12))
	case stallDisk:
		w.impose(&s.stalled)
	case pause:
		w.impose(&s.paused)
	case pauseAll:
		w.pauseAll()
	case longStep:
		p.occupy(w.longStepSpan())
	case slowLinks:
		w.impose(&s.slowed)
	case cutOneWay:
		w.impose(pick(w.rng, &s.cutTo[other.id], &other.cutTo[s.id]))
	case cutLink:
		w.impose(&s.cutTo[other.id], &other.cutTo[s.id])
	case isolate:
		w.separate([]*server{s})
	case strand:
		w.strand(s)
	case partition:
		w.separate([]*server{s, other})
	case resetLink:
		if end := p.links[other.id]; end != nil {
			end.reset()
		}
	case resetClient:
		for _, c := range p.sockets {
			c.toClient.reset()
			c.toServer.reset()
		}
	case wipe, flipByte, flipLastBatch, returnDisk, seedAgain:
		w.spoil(s, f)
	case copyDisk:
		s.halt(true)
		s.keepOldDisk()
	case forgetWrite:
		w.forgetWrite(s, other, pick(w.rng, flipLastBatch, flipLastBatch, returnDisk, seedAgain))
	case changeBuild:
		s.changeBuild()
	case drain:
		if p.drained == nil {
			p.drained = p.replica.Drain(2 * peerTimeout)
		}
	case transfer:
		w.counts[transfers]++
		p.replica.TransferLeadership(other.id, w.oneIn(2))
	case reconfigure:
		pick(w.rng, w.clients...).reconfigure()
	}
}

// impose raises the counts of a fault for a while, or for good if the healing comes first.
func (w *world) impose(counts ...*int) {
	w.imposeFor(w.upTo(w.faultSpan)+pick(w.rng, 0, 0, peerTimeout), counts...)
}

func (w *world) imposeFor(span time.Duration, counts ...*int) {
	for _, count := range counts {
		*count++
	}
	w.after(span, func() {
		if !w.healed {
			w.tracef("a fault ends")
			for _, count := range counts {
				*count--
			}
			w.resume()
		}
	})
}

func (w *world) resume() {
	for _, s := range w.servers {
		if s.process != nil {
			s.process.resume()
		}
	}
}

// separate cuts a group off from the rest: its sending, its receiving or both.
func (w *world) separate(group []*server) {
	var cuts []*int
	sending, receiving := !w.oneIn(4), !w.oneIn(4)
	for _, inside := range group {
		for _, outside := range w.servers {
			if sending && !slices.Contains(group, outside) {
				cuts = append(cuts, &inside.cutTo[outside.id])
			}
			if receiving && !slices.Contains(group, outside) {
				cuts = append(cuts, &outside.cutTo[inside.id])
			}
		}
	}
	w.impose(cuts...)
}

// strand closes the links to s at the other ends only, so that it goes on believing in them.
func (w *world) strand(s *server) {
	var cuts []*int
	for _, other := range w.servers {
		cuts = append(cuts, &s.cutTo[other.id], &other.cutTo[s.id])
		if p := other.process; p != nil && p.paused == 0 && p.links[s.id] != nil {
			p.links[s.id].out.reset() // which s hears when the cut ends
			p.links[s.id].receive(packet{kind: closePacket})
		}
	}
	w.impose(cuts...)
}

// lossUnnoticed reports that a leader may still count on a server that has lost
// its data. A reconfig could then leave too few voters that have theirs.
func (w *world) lossUnnoticed() bool {
	for _, s := range w.servers {
		if s.process == nil {
			continue
		}
		for _, end := range slices.Concat(s.process.links[:], s.process.dialling[:]) {
			if end != nil && end.peer.spoiled && !end.peer.alive() {
				return true
			}
		}
	}
	return false
}

// listing is the configuration that an operator would give s today.
func (w *world) listing(s *server) member.Set {
	members := slices.Clone(w.model.members.Members)
	if w.model.members.Standalone() {
		members[0] = memberOf(1, false)
	}
	if _, found := w.model.members.Find(s.id); !found {
		members = append(members, memberOf(s.id, s.id%2 == 0))
	}
	set, err := member.NewSet(members)
	must(err)
	return set
}

func (w *world) startJoiners() {
	for _, s := range w.servers {
		if !s.isSetUp() && w.model.begun() && !w.edits {
			s.listed = w.listing(s)
			s.boot()
		}
	}
}

// membersSettled reports that the committed membership is the only one that can come to govern.
func (w *world) membersSettled() bool {
	allCommitted := w.ledger.membersProposed <= w.model.zxid
	_, asked := w.askedFor()
	return w.model.begun() && allCommitted && !asked && !slices.ContainsFunc(w.reconfigs, w.model.mayYetApply)
}

func (w *world) restartInTurn() {
	if w.healed {
		return
	}
	w.after(w.restartEvery, w.restartInTurn)
	s := pick(w.rng, w.servers...)
	switch {
	case s.process == nil:
	case w.counts[drains] <= w.counts[kills]:
		w.inflict(drain, s, s)
	default:
		s.halt(false)
	}
}
