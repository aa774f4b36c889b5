package pipeline

import (
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/paddock/paddock/wire"
)

// Indexes of the stages in Status.Stages.
const (
	prepStage = iota
	proposeStage
	commitStage
	finalStage
	stageCount
)

// metrics are updated per batch or per write to a socket, never per request.
type metrics struct {
	stages    [stageCount]timer
	snapshots timer
	recovery  time.Duration

	connections, handshakes, dropped, authFailures atomic.Int64
	bytesReceived, bytesSent, notifications        atomic.Int64
	expired, digestMismatches, snapshotFailures    atomic.Int64
	lastSnapshot                                   atomic.Pointer[SnapshotMark]

	mu        sync.Mutex
	traffic   Traffic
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
	*all = Timing{all.Count + 1, all.Items + int64(items), all.Total + took, min(all.Min, took), max(all.Max, took)}
	t.mu.Unlock()
}

func (t *timer) read() Timing {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.total
}

// RecentStageTimes returns the times of each stage's latest batches, sorted, in the order of Status.Stages.
func (r *Replica) RecentStageTimes() (times [stageCount][]time.Duration) {
	for i := range times {
		t := &r.metrics.stages[i]
		t.mu.Lock()
		times[i] = slices.Clone(t.recent[:min(t.total.Count, recentTimes)])
		t.mu.Unlock()
		slices.Sort(times[i])
	}
	return times
}

// Traffic counts requests and replies. Latency is that of writes, from admission to reply.
type Traffic struct {
	Received, Sent, Reads, Writes        int64
	MinLatency, MaxLatency, TotalLatency time.Duration
}

func (t *Traffic) add(more *Traffic) {
	if more.Writes > 0 && (t.Writes == 0 || more.MinLatency < t.MinLatency) {
		t.MinLatency = more.MinLatency
	}
	t.Received += more.Received
	t.Sent += more.Sent
	t.Reads += more.Reads
	t.Writes += more.Writes
	t.MaxLatency = max(t.MaxLatency, more.MaxLatency)
	t.TotalLatency += more.TotalLatency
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

// connStats is one connection's traffic. What is new moves to the totals when output is taken.
type connStats struct {
	received, sent, reads int64
	writes                Traffic
	total                 Traffic

	lastOp           wire.Op
	lastID, lastZxid int64
	lastLatency      time.Duration
}

func (s *connStats) recordWrite(reply *wire.Reply, latency time.Duration) {
	latency = max(latency, 0)
	s.writes.add(&Traffic{Writes: 1, MinLatency: latency, MaxLatency: latency, TotalLatency: latency})
	s.lastOp, s.lastID, s.lastZxid, s.lastLatency = reply.Op, reply.ID, reply.Zxid, latency
}

func (s *connStats) report(m *metrics) {
	fresh := s.writes
	fresh.Received, fresh.Sent, fresh.Reads = s.received, s.sent, s.reads
	s.received, s.sent, s.reads, s.writes = 0, 0, 0, Traffic{}
	s.total.add(&fresh)
	m.mu.Lock()
	m.traffic.add(&fresh)
	m.mu.Unlock()
}
