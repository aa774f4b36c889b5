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

// metrics are updated per batch, never per request.
type metrics struct {
	stages    [stageCount]timer
	snapshots timer
	recovery  time.Duration

	expired, digestMismatches, snapshotFailures atomic.Int64
	lastSnapshot                                atomic.Pointer[SnapshotMark]

	mu        sync.Mutex
	proposals ProposalSizes
}

// Timing is the total of a repeated job, such as a stage's batches.
type Timing struct {
	Count, Items    int64
	Total, Min, Max time.Duration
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
	all.Min = min(all.Min, took)
	all.Max = max(all.Max, took)
	t.mu.Unlock()
}

func (t *timer) read() Timing {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.total
}

// RecentStageTimes returns the times of each stage's latest batches, unsorted, indexed like Status.Stages.
func (r *Replica) RecentStageTimes() (times [stageCount][]time.Duration) {
	for i := range times {
		t := &r.metrics.stages[i]
		t.mu.Lock()
		times[i] = slices.Clone(t.recent[:min(t.total.Count, recentTimes)])
		t.mu.Unlock()
	}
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
