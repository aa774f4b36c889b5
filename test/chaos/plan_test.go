package chaos

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

const (
	serverCount       = 5
	faultsPerRound    = 8
	fewestMixedRounds = 2
	roundLength       = 3500 * time.Millisecond
)

type kind string

const (
	kill          kind = "kill -9"
	pause         kind = "pause"
	split         kind = "partition"
	oneWay        kind = "one-way partition"
	partial       kind = "partial partition"
	cutClients    kind = "clients cut off"
	fullDisk      kind = "full disk"
	flipLog       kind = "flipped byte in a log"
	flipSnapshot  kind = "flipped byte in a snapshot"
	wipe          kind = "wiped folder"
	reconfigure   kind = "membership change"
	slowLink      kind = "slow link"
	pauseMachines kind = "paused machines"
	returnDisk    kind = "returning disk"
	changeBuild   kind = "change of build"
	powerCut      kind = "power cut"
	storm         kind = "storm"
)

func allKinds() []kind {
	return []kind{
		kill, pause, split, oneWay, partial, cutClients, fullDisk, flipLog, flipSnapshot, wipe, reconfigure,
		slowLink, pauseMachines, returnDisk, changeBuild, powerCut, storm,
	}
}

func (k kind) losesData() bool {
	return k == flipLog || k == flipSnapshot || k == wipe || k == returnDisk
}

// suits reports whether a kind is dealt while builds are mixed, or after that. The
// feature level would rise if the first release left the membership, and it cannot
// run once that has happened. Until then, nothing shows that a disk is an old one.
func (k kind) suits(mixedBuilds bool) bool {
	if mixedBuilds {
		return k != reconfigure && k != returnDisk
	}
	return k != changeBuild
}

// fault is one entry of a round's plan.
type fault struct {
	kind       kind
	start, end time.Duration
	// servers is a permutation of the servers' indexes. The first is the victim.
	servers []int
	// atLeader makes whoever leads the victim: at the fault's start or, if it loses data, at the round's.
	atLeader bool
	seed     uint64 // for the fault's details
}

// planner deals kinds from a shuffled deck, so that even a short campaign has them all.
type planner struct {
	rng         *rand.Rand
	deck        []kind
	mixedBuilds bool
}

func (p *planner) endMixedBuilds() {
	p.mixedBuilds = false
	p.deck = nil
}

func (p *planner) deal() kind {
	if len(p.deck) == 0 {
		p.deck = append(allKinds(), kill, kill, pause, oneWay, partial, changeBuild, storm)
		p.deck = slices.DeleteFunc(p.deck, func(k kind) bool { return !k.suits(p.mixedBuilds) })
		p.rng.Shuffle(len(p.deck), func(i, j int) { p.deck[i], p.deck[j] = p.deck[j], p.deck[i] })
	}
	k := p.deck[0]
	p.deck = p.deck[1:]
	return k
}

func (p *planner) between(low, high time.Duration) time.Duration {
	return low + time.Duration(p.rng.Int64N(int64(high-low)))
}

// round plans faults for an ensemble of five healthy voters. Any number may be
// down or cut off at once, but those that keep their data stay a quorum of every
// membership: two may lose it, or one if the voters may be as few as three.
func (p *planner) round() []fault {
	var faults []fault
	changesMembers := false
	for len(faults) < faultsPerRound {
		f := fault{kind: p.deal(), servers: p.rng.Perm(serverCount), atLeader: p.rng.IntN(5) < 2, seed: p.rng.Uint64()}
		if f.kind == reconfigure && changesMembers {
			continue
		}
		changesMembers = changesMembers || f.kind == reconfigure
		f.start = p.between(0, roundLength*3/4)
		f.end = f.start + p.between(20*time.Millisecond, roundLength*2/5)
		oftenLong := f.kind == slowLink || f.kind == pauseMachines
		if f.kind == storm { // it needs time to prepare
			f.end += time.Second
		}
		if p.rng.IntN(30) == 0 || oftenLong && p.rng.IntN(4) == 0 { // outlasts sessions, and the links between peers
			f.end = f.start + p.between(3*time.Second, 6*time.Second)
		}
		faults = append(faults, f)
	}
	var losers []fault
	for i := range faults {
		switch f := &faults[i]; {
		case !f.kind.losesData():
		case len(losers) == 0 || len(losers) == 1 && !changesMembers:
			losers = append(losers, *f)
		default:
			again := losers[p.rng.IntN(len(losers))]
			f.servers, f.atLeader = again.servers, again.atLeader
		}
	}
	return faults
}

// aimedAt returns the fault's servers, with leader first if it is to be the victim.
func (f fault) aimedAt(leader int) []int {
	servers := slices.Clone(f.servers)
	if i := slices.Index(servers, leader); f.atLeader && i >= 0 {
		servers[0], servers[i] = servers[i], servers[0]
	}
	return servers
}

func TestPlansStayWithinTheFaultModel(t *testing.T) {
	p := planner{rng: rand.New(rand.NewPCG(1, 0)), mixedBuilds: true}
	dealt := map[kind]bool{}
	for round := range 2000 {
		if round == fewestMixedRounds {
			p.endMixedBuilds()
		}
		losers := map[int]bool{}
		fewestVoters := serverCount
		for _, f := range p.round() {
			dealt[f.kind] = true
			if f.kind.losesData() {
				losers[f.aimedAt(round % serverCount)[0]] = true
			} else if f.kind == reconfigure {
				fewestVoters -= 2
			}
		}
		if fewestVoters < 3 || 2*len(losers) >= fewestVoters {
			t.Fatalf("round %d: %d servers lose their data, with as few as %d voters", round, len(losers), fewestVoters)
		}
		if round == 4 && len(dealt) != len(allKinds()) {
			t.Fatalf("five rounds have only %v", dealt)
		}
	}
}
