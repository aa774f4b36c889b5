package pipeline

import (
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Indexes of the stages in Status.Stages.
const (
	prepStage = iota
	proposeStage
	commitStage
	finalStage
	stageCount
)

// metrics are updated per batch, or for a sample of the requests.
type metrics struct {
	stages [stageCount]timer
	// The two parts of commit's time: until this server's disk has a batch, and from then on.
	untilDurable, untilCommitted timer

	snapshots, elections, reads timer
	recovery                    time.Duration

	expired, digestMismatches, snapshotFailures atomic.Int64
	revalidations                               atomic.Int64
	lastSnapshot                                atomic.Pointer[SnapshotMark]
	lastSnapshotFailed                          atomic.Bool
	disk                                        atomic.Pointer[DiskFigures]
	quotaRefusals                               quotaRefusals

	mu        sync.Mutex
	proposals ProposalSizes
}

// Timing is the total of a repeated job, such as a stage's batches.
type Timing struct {
	Count, Items    int64
	Total, Min, Max time.Duration
	// ItemSeconds counts each time once for every item. As a Duration it would overflow within days.
	ItemSeconds float64
}

// recentTimes is the number of a timer's latest times that are kept for quantiles.
const recentTimes = 1024

type timer struct {
	mu     sync.Mutex
	total  Timing
	recent [recentTimes]time.Duration
}

func (t *timer) record(items int, took time.Duration) {
	t.mu.Lock()
	all := &t.total
	if all.Count == 0 {
		all.Min = took
	}
	t.recent[all.Count%recentTimes] = took
	all.Count++
	all.Items += int64(items)
	all.Total += took
	all.ItemSeconds += float64(items) * took.Seconds()
	all.Min = min(all.Min, took)
	all.Max = max(all.Max, took)
	t.mu.Unlock()
}

func (t *timer) read() Timing {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.total
}

func (t *timer) readRecent() []time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.recent[:min(t.total.Count, recentTimes)])
}

// ownTimers do not overlap, so they add up to a transaction's time in the four stages.
func (m *metrics) ownTimers() [stageCount]*timer {
	return [...]*timer{&m.stages[prepStage], &m.untilDurable, &m.untilCommitted, &m.stages[finalStage]}
}

// RecentTimes are the latest times, unsorted. The arrays are indexed like Status.Stages.
type RecentTimes struct {
	Stages, Own [stageCount][]time.Duration
	Reads       []time.Duration
}

// RecentTimes returns what quantiles are made of.
func (r *Replica) RecentTimes() (times RecentTimes) {
	m := &r.metrics
	for i, own := range m.ownTimers() {
		times.Stages[i] = m.stages[i].readRecent()
		times.Own[i] = own.readRecent()
	}
	times.Reads = m.reads.readRecent()
	return times
}

// ProposalSizes are in bytes per transaction, averaged within each batch, or all -1 before the first.
type ProposalSizes struct{ Last, Min, Max int }

func (m *metrics) recordProposal(count, bytes int) {
	size := bytes / count
	m.mu.Lock()
	p := &m.proposals
	if p.Max == 0 {
		p.Min = math.MaxInt
	}
	*p = ProposalSizes{size, min(p.Min, size), max(p.Max, size)}
	m.mu.Unlock()
}

func (m *metrics) readProposals() ProposalSizes {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.proposals.Max == 0 {
		return ProposalSizes{-1, -1, -1}
	}
	return m.proposals
}

func (m *metrics) resetProposals() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.proposals = ProposalSizes{}
}
