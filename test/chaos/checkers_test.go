package chaos

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"
)

// outcome is what a client learnt of a write.
type outcome string

const (
	acknowledged outcome = "acknowledged"
	refused      outcome = "refused"
	unknown      outcome = "unknown"
)

// request is a write of value to a node that only its session writes, or a read that found value.
// The node starts at value 0 and version 0, and the values written rise.
type request struct {
	write   bool
	outcome outcome
	value   int
	version int32
	zxid    int64
}

// checkOrder takes one session's requests in the order sent.
func checkOrder(requests []request) error {
	var last request // the latest that was answered
	var uncertain []int
	for i, r := range requests {
		if r.outcome != acknowledged {
			if r.write && r.outcome == unknown {
				uncertain = append(uncertain, r.value)
			}
			continue
		}
		// Of the uncertain writes, between fewest and most have applied.
		applied := int(r.version - last.version)
		fewest, most := 0, len(uncertain)
		var problem string
		switch at := slices.Index(uncertain, r.value); {
		case r.zxid < last.zxid || r.write && r.zxid == last.zxid:
			problem = "took effect before an earlier one"
		case r.write:
			applied--
		case r.value == last.value:
			most = 0
		case at >= 0:
			fewest, most = 1, at+1
		default:
			problem = "does not show the session's latest write"
		}
		if problem == "" && (applied < fewest || applied > most) {
			problem = "shows a write lost or repeated"
		}
		if problem != "" {
			return fmt.Errorf("request %d %s; it is the last of %+v", i, problem, requests[max(0, i-12):i+1])
		}
		last = r
		uncertain = nil
	}
	return nil
}

// entry is the creation of a node that nobody deletes.
type entry struct {
	name    string
	outcome outcome
}

func checkLedger(entries []entry, found []string) error {
	present := map[string]bool{}
	for _, name := range found {
		present[name] = true
	}
	for _, e := range entries {
		if e.outcome != unknown && present[e.name] != (e.outcome == acknowledged) {
			return fmt.Errorf("the create of %s was %s, but present is %v", e.name, e.outcome, present[e.name])
		}
		delete(present, e.name)
	}
	if len(present) > 0 {
		return fmt.Errorf("nobody created %v", slices.Sorted(maps.Keys(present)))
	}
	return nil
}

// watchedRead is a read of a watched node's version, with the number of events
// that the watch had delivered before the read was sent and after it was answered.
type watchedRead struct{ before, version, after int }

// oneShot is a watch that a read of the version armed has set.
type oneShot struct {
	armed int
	reads []watchedRead
}

func checkOneShot(w oneShot) error {
	for _, read := range w.reads {
		switch {
		case read.version < w.armed:
			return fmt.Errorf("time went backwards: %+v", w)
		case read.version > w.armed && read.after == 0:
			return fmt.Errorf("a reply showed a change before its event: %+v", w)
		case read.version == w.armed && read.before > 0:
			return fmt.Errorf("an event came before its change: %+v", w)
		}
	}
	return nil
}

// checkPersistent takes the reads of one connection. With one event for each
// change, some one version at which the watch began must explain them all.
func checkPersistent(reads []watchedRead) error {
	earliest, latest := math.MinInt, math.MaxInt
	for i, read := range reads {
		earliest = max(earliest, read.version-read.after)
		latest = min(latest, read.version-read.before)
		if earliest > latest {
			return fmt.Errorf("an event was lost, late, early or repeated by the last of %+v", reads[max(0, i-8):i+1])
		}
	}
	return nil
}

// checkStream takes the versions that one stream delivered.
func checkStream(versions []int32) error {
	for i := 1; i < len(versions); i++ {
		if versions[i] != versions[i-1]+1 {
			return fmt.Errorf("version %d follows %d", versions[i], versions[i-1])
		}
	}
	return nil
}

// lockHold is a time throughout which a client was told that it held the lock.
type lockHold struct {
	from, to time.Duration
	token    int64
	wrote    int64 // the zxid of its fenced write, or 0
}

func checkLock(holds []lockHold) error {
	holds = slices.SortedFunc(slices.Values(holds), func(a, b lockHold) int { return cmp.Compare(a.token, b.token) })
	var holder, writer lockHold
	for _, t := range holds {
		if t.token == holder.token {
			return fmt.Errorf("%+v has the token of %+v", t, holder)
		}
		if t.to > t.from { // else the lease had ended before its holder could look
			if t.from < holder.to {
				return fmt.Errorf("%+v began before %+v ended", t, holder)
			}
			holder = t
		}
		if t.wrote != 0 {
			if t.wrote < writer.wrote {
				return fmt.Errorf("%+v wrote after its successor %+v", writer, t)
			}
			writer = t
		}
	}
	return nil
}

// ephemeralLookup is a linearizable read of a session's ephemeral node. Either the
// session had ended before the read, or it was confirmed alive afterwards.
type ephemeralLookup struct {
	session int64
	ended   string // how, or "" if it lived
	present bool
}

func checkEphemeral(s ephemeralLookup) error {
	switch {
	case s.present && s.ended != "":
		return fmt.Errorf("the node of session %#x exists after it %s", s.session, s.ended)
	case !s.present && s.ended == "":
		return fmt.Errorf("the node of the live session %#x is gone", s.session)
	}
	return nil
}

// replica is a server's final state. A server updates its digest incrementally, so damage
// in its memory shows only in contents, a hash of every node as a client reads it.
type replica struct {
	digest   string // with its zxid
	contents uint64
}

func checkReplicas(replicas []replica) error {
	for _, r := range replicas {
		if r.digest == "" || r != replicas[0] {
			return fmt.Errorf("the replicas are not all alike: %+v", replicas)
		}
	}
	return nil
}
