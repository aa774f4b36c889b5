package sim

import (
	"fmt"
	"strings"
)

type counter int

const (
	diffs counter = iota
	truncs
	snaps
	wipes
	flips
	setAsides
	memberChanges
	multiVoterChanges
	syncCrashes
	recoveryCrashes
	powerCuts
	kills
	diskErrors
	drains
	transfers
	rollovers
	imports
	leaders
	writes
	reads
	syncs
	resends
	repeatedResults
	notifications
	streamChanges
	expiries
	steppedCloses
	sweeps
	counterCount
)

// Counts says how often each notable thing happened.
type Counts [counterCount]int

func (c counter) String() string {
	return [counterCount]string{
		"DIFF", "TRUNC", "SNAP", "wipes", "flipped bytes", "folders set aside", "membership changes", "changes of several voters",
		"crashes in synchronisation", "crashes in recovery", "power cuts", "kills", "disk errors", "drains", "transfers",
		"epoch rollovers", "imports", "leaders", "writes", "reads", "syncs", "resends", "repeated results", "notifications",
		"stream changes", "expiries", "closes in steps", "containers swept",
	}[c]
}

// Add adds other to c.
func (c *Counts) Add(other Counts) {
	for i, n := range other {
		c[i] += n
	}
}

// Missing names what never happened.
func (c *Counts) Missing() (names []string) {
	for i, n := range c {
		if n == 0 {
			names = append(names, counter(i).String())
		}
	}
	return names
}

func (c *Counts) String() string {
	parts := make([]string, len(c))
	for i, n := range c {
		parts[i] = fmt.Sprintf("%v %d", counter(i), n)
	}
	return strings.Join(parts, ", ")
}
