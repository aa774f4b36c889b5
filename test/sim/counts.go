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
	lastBatchFlips
	doubts
	returnedDisks
	secondSeeds
	upgrades
	downgrades
	tooOld
	levelRises
	shrunkTimeouts
	setAsides
	memberChanges
	multiVoterChanges
	editedFiles
	resizes
	shrinks
	standaloneGrowths
	catchUpCrashes
	recoveryCrashes
	powerCuts
	kills
	diskErrors
	overtakes
	partialMessages
	discards
	repeatedHeartbeats
	gentleRuns
	driftingClocks
	largeValues
	longHistories
	manyEpochs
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
	deniedWrites
	deniedReads
	aclReads
	pipelinedAuths
	hiddenNotifications
	hiddenChanges
	lockedChanges
	pastChanges
	persistentFirings
	recursiveFirings
	restoredPersistent
	missedNotifications
	checkedWatches
	removedWatches
	watchlessReads
	heldReads
	heldMisses
	heldEphemerals
	contendedReads
	contendedACLs
	contendedMisses
	contendedMultiReads
	contendedCounts
	readsBeforeClose
	racingReads
	lateReads
	counterCount
)

// Counts says how often each notable thing happened.
type Counts [counterCount]int

func (c counter) String() string {
	return [counterCount]string{
		diffs:               "DIFF",
		truncs:              "TRUNC",
		snaps:               "SNAP",
		wipes:               "wipes",
		flips:               "flipped bytes",
		lastBatchFlips:      "flips in the last batch",
		doubts:              "starts in doubt",
		returnedDisks:       "returning disks",
		secondSeeds:         "second imports",
		upgrades:            "upgrades",
		downgrades:          "downgrades",
		tooOld:              "servers too old to join",
		levelRises:          "rises of the level",
		shrunkTimeouts:      "session timeouts that shrink",
		setAsides:           "folders set aside",
		memberChanges:       "membership changes",
		multiVoterChanges:   "changes of several voters",
		editedFiles:         "edited files",
		resizes:             "voters changed by files",
		shrinks:             "voters removed by files",
		standaloneGrowths:   "standalone servers that grow",
		catchUpCrashes:      "crashes in a catch-up",
		recoveryCrashes:     "crashes in recovery",
		powerCuts:           "power cuts",
		kills:               "kills",
		diskErrors:          "disk errors",
		overtakes:           "messages ahead of bulk",
		partialMessages:     "parts of messages",
		discards:            "discards of bulk",
		repeatedHeartbeats:  "repeated heartbeats",
		gentleRuns:          "gentle runs",
		driftingClocks:      "drifting clocks",
		largeValues:         "large values",
		longHistories:       "runs of 500 writes",
		manyEpochs:          "runs of 20 leaders",
		drains:              "drains",
		transfers:           "transfers",
		rollovers:           "epoch rollovers",
		imports:             "imports",
		leaders:             "leaders",
		writes:              "writes",
		reads:               "reads",
		syncs:               "syncs",
		resends:             "resends",
		repeatedResults:     "repeated results",
		notifications:       "notifications",
		streamChanges:       "stream changes",
		expiries:            "expiries",
		steppedCloses:       "closes in steps",
		sweeps:              "containers swept",
		deniedWrites:        "denied writes",
		deniedReads:         "denied reads",
		aclReads:            "reads of restricted ACLs",
		pipelinedAuths:      "auths between writes",
		hiddenNotifications: "hidden notifications",
		hiddenChanges:       "hidden stream changes",
		lockedChanges:       "stream changes hidden by a later ACL",
		pastChanges:         "stream changes from the past",
		persistentFirings:   "firings of persistent watches",
		recursiveFirings:    "firings of recursive watches",
		restoredPersistent:  "persistent watches restored",
		missedNotifications: "notifications on restoring",
		checkedWatches:      "watches checked",
		removedWatches:      "watches removed",
		watchlessReads:      "reads by clients without watches",
		heldReads:           "reads between writes",
		heldMisses:          "missing nodes between writes",
		heldEphemerals:      "getEphemerals between writes",
		contendedReads:      "contended reads",
		contendedACLs:       "reads contended by setACL",
		contendedMisses:     "reads contended by create",
		contendedMultiReads: "contended multiReads",
		contendedCounts:     "contended getAllChildrenNumber",
		readsBeforeClose:    "ephemerals listed ahead of a close",
		racingReads:         "reads sent as a session leaves",
		lateReads:           "reads on abandoned connections",
	}[c]
}

func (w *world) countIf(happened bool, c counter) {
	if happened {
		w.counts[c]++
	}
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
