package monitor

import (
	"iter"
	"math"
	"net/url"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/paddock/paddock/internal/health"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/pipeline"
)

type figureKind uint8

const (
	gaugeFigure figureKind = iota
	counterFigure
	summaryFigure
)

// figure is one metric. The same list feeds mntr, the monitor command and Prometheus.
type figure struct {
	kind       figureKind
	name, help string
	label      property // at most one
	value      float64  // a summary's sum

	count     int64
	extremes  *[2]float64 // least and most, if measured
	quantiles map[float64]float64
}

type figureList []figure

func (l *figureList) gauge(name string, value int64, help string) {
	*l = append(*l, figure{kind: gaugeFigure, name: name, help: help, value: float64(value)})
}

func (l *figureList) duration(name string, value time.Duration, help string) {
	*l = append(*l, figure{kind: gaugeFigure, name: name, help: help, value: milliseconds(value)})
}

func (l *figureList) counter(name string, value int64, help string) {
	*l = append(*l, figure{kind: counterFigure, name: name, help: help, value: float64(value)})
}

func (l *figureList) labelled(kind figureKind, name string, label property, value int64, help string) {
	*l = append(*l, figure{kind: kind, name: name, help: help, label: label, value: float64(value)})
}

// timing adds a summary in milliseconds, with the quantiles of recent.
func (l *figureList) timing(name string, label property, t pipeline.Timing, recent []time.Duration, help string) {
	*l = append(*l, figure{
		kind:      summaryFigure,
		name:      name,
		help:      help,
		label:     label,
		value:     milliseconds(t.Total),
		count:     t.Count,
		extremes:  &[2]float64{milliseconds(t.Min), milliseconds(t.Max)},
		quantiles: quantilesOf(recent),
	})
}

// flattened yields the figures under the names that ZooKeeper's mntr gives them.
func (l figureList) flattened(yield func(string, float64) bool) {
	for _, f := range l {
		name := f.name
		if f.label.key != "" {
			name = url.PathEscape(f.label.value) + "_" + name // a namespace may have spaces
		}
		for _, part := range f.parts() {
			if !yield(part.prefix+name, part.value) {
				return
			}
		}
	}
}

type figurePart struct {
	prefix string
	value  float64
}

func (f *figure) parts() []figurePart {
	if f.kind != summaryFigure {
		return []figurePart{{"", f.value}}
	}
	parts := []figurePart{{"avg_", math.Round(f.value/float64(max(f.count, 1))*1e4) / 1e4}}
	if f.extremes != nil {
		parts = append(parts, figurePart{"min_", f.extremes[0]}, figurePart{"max_", f.extremes[1]})
	}
	parts = append(parts, figurePart{"cnt_", float64(f.count)}, figurePart{"sum_", f.value})
	if q := f.quantiles; q != nil {
		parts = append(parts, []figurePart{{"p50_", q[0.5]}, {"p95_", q[0.95]}, {"p99_", q[0.99]}, {"p999_", q[0.999]}}...)
	}
	return parts
}

// flatFigures are those of mntr, whose traffic counts from the last srst.
func (m *Monitor) flatFigures(s *pipeline.Status) iter.Seq2[string, float64] {
	verdicts := m.verdicts()
	return m.figures(s, s.Traffic, &verdicts).flattened
}

func (m *Monitor) figures(s *pipeline.Status, totals pipeline.Traffic, verdicts *health.Report) (l figureList) {
	recent := m.replica.RecentTimes()
	addVerdicts(&l, verdicts)
	m.addClients(&l, s, totals)
	l.timing("readlatency", property{}, s.SampledReads, recent.Reads,
		"Time from a read's admission to its reply, in ms, for a sample of the reads.")
	addState(&l, s)
	m.addQuotas(&l)
	m.addCapacity(&l, s)
	m.addStages(&l, s, &recent)
	m.addProcess(&l)
	m.addCertificates(&l)
	addEnsemble(&l, s)
	if s.Mode == "leader" {
		addLeader(&l, s)
	}
	return l
}

func (m *Monitor) addClients(l *figureList, s *pipeline.Status, t pipeline.Traffic) {
	l.duration("avg_latency", averageLatency(s.Traffic), "Mean time from a write's admission to its reply, in ms.")
	// Monitoring tools parse these two as integers. The summary below has their fractions.
	l.gauge("min_latency", s.MinLatency.Milliseconds(), "Least latency of a write, in whole ms.")
	l.gauge("max_latency", s.MaxLatency.Milliseconds(), "Greatest latency of a write, in whole ms.")
	writes := pipeline.Timing{Count: t.Writes, Total: t.TotalLatency, Min: t.MinLatency, Max: t.MaxLatency}
	l.timing("updatelatency", property{}, writes, nil, "Time from a write's admission to its reply, in ms.")
	l.gauge("packets_received", t.Received, "Requests received.")
	l.gauge("packets_sent", t.Sent, "Replies and notifications sent.")
	l.counter("read_count", t.Reads, "Reads answered.")
	l.counter("write_count", t.Writes, "Writes answered.")
	l.counter("notification_count", s.Notifications, "Watch notifications sent.")
	l.counter("bytes_received_count", s.BytesReceived, "Bytes received from clients.")
	l.counter("response_bytes", s.BytesSent, "Bytes sent to clients.")
	l.gauge("num_alive_connections", s.Connections, "Open client connections.")
	l.gauge("outstanding_requests", s.Outstanding, "Requests admitted and not yet answered.")
	l.gauge("client_buffer_bytes", s.BufferedBytes, "Bytes of clients' buffers that count towards clientBufferLimit.")
	l.gauge("auth_failed_count", s.AuthFailures, "Failed attempts of clients to authenticate.")
	l.counter("connection_request_count", s.Handshakes, "Session handshakes.")
	l.counter("connection_revalidate_count", s.Resumptions, "Handshakes that asked to resume a session.")
	l.counter("revalidate_count", s.Revalidations, "Such handshakes of other members that this server checked as leader.")
	l.counter("connection_drop_count", s.Dropped, "Connections that the server dropped.")
	l.counter("connection_pause_count", s.Pauses,
		"Times that a client was left unread for want of room, or read too slowly.")
	l.counter("connection_rejected", m.refused(), "Connections refused by a limit or a failed TLS handshake.")
}

func addState(l *figureList, s *pipeline.Status) {
	l.gauge("znode_count", int64(nodeCount(s)), "Znodes, with the root counted twice as in ZooKeeper.")
	l.gauge("ephemerals_count", int64(s.Ephemerals), "Ephemeral znodes.")
	l.gauge("watch_count", int64(s.Watches), "Watches on this server.")
	l.gauge("watch_stream_count", int64(s.Streams), "Watch streams on this server.")
	l.gauge("approximate_data_size", s.DataBytes, "Total length of all paths and data.")
	l.gauge("tree_resident_bytes", s.TreeBytes, "Memory that the tree holds.")
	l.gauge("global_sessions", int64(s.Sessions), "Sessions in the ensemble.")
	l.gauge("local_sessions", s.LocalSessions, "Sessions that only this server knows, which read-only mode opens.")
	l.counter("stale_sessions_expired", s.ExpiredSessions, "Sessions that expired.")
	l.counter("digest_mismatches_count", s.DigestMismatches, "Times that a follower's state differed from this leader's.")
	l.counter("snapshot_error_count", s.SnapshotFailures, "Snapshots that failed.")
	l.timing("snapshottime", property{}, s.Snapshots, nil, "Time to take a snapshot, in ms.")
	recovery := pipeline.Timing{Count: 1, Total: s.Recovery, Min: s.Recovery, Max: s.Recovery}
	l.timing("dbinittime", property{}, recovery, nil, "Time to recover at start-up, in ms.")
}

func (m *Monitor) addStages(l *figureList, s *pipeline.Status, recent *pipeline.RecentTimes) {
	for i, stage := range s.Stages {
		label := property{"stage", stage.Name}
		l.labelled(gaugeFigure, "stage_queue_depth", label, stage.Depth,
			"Requests or transactions waiting for a stage.")
		*l = append(*l, figure{
			kind:  summaryFigure,
			name:  "stage_batch_size",
			help:  "Transactions in a stage's batch.",
			label: label,
			value: float64(stage.Items),
			count: stage.Count,
		})
		l.timing("stage_time", label, stage.Timing, recent.Stages[i], "Time that a batch spends in a stage, in ms.")
		*l = append(*l, figure{
			kind:  summaryFigure,
			name:  "stage_own_time",
			help:  "Time that a transaction spends in a stage and in no other, in ms.",
			label: label,
			value: 1000 * stage.Own.ItemSeconds,
			count: stage.Own.Items,
		})
		switch {
		case stage.Name == "prep":
			l.counter("proposal_count", stage.Items, "Transactions that this server proposed.")
		case stage.Name == "propose" && !m.cfg.NoSync:
			l.timing("fsynctime", property{}, stage.Timing, recent.Stages[i],
				"Time to write and fsync one group of log records, in ms.")
		case stage.Name == "commit":
			l.counter("commit_count", stage.Items, "Transactions committed.")
		}
	}
}

func (m *Monitor) addProcess(l *figureList) {
	l.gauge("uptime", time.Since(m.started).Milliseconds(), "Time since the server started, in ms.")
	if dir, err := os.Open("/dev/fd"); err == nil {
		if names, err := dir.Readdirnames(0); err == nil {
			l.gauge("open_file_descriptor_count", int64(len(names)-1), "Open file descriptors.")
		}
		dir.Close()
	}
	var files unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &files) == nil {
		l.gauge("max_file_descriptor_count", int64(min(files.Cur, math.MaxInt64)), "Limit on open file descriptors.")
	}
}

func addEnsemble(l *figureList, s *pipeline.Status) {
	l.gauge("feature_level", int64(s.Members.Level), "The ensemble's feature level.")
	l.counter("contradiction_count", int64(s.Counters.Contradictions),
		"Times that a leader's history and a follower's committed one were found to conflict.")
	l.timing("election_time", property{}, s.Elections, nil,
		"Time from losing a leader, or starting, to having one, in ms.")
	l.counter("looking_count", int64(s.Counters.Elections), "Elections that this server entered.")
	l.counter("diff_count", int64(s.Counters.Diffs), "Followers caught up from the log.")
	l.counter("trunc_count", int64(s.Counters.Truncs), "Followers whose log had to be cut back.")
	l.counter("snap_count", int64(s.Counters.Snaps), "Followers caught up from a snapshot.")
}

func addLeader(l *figureList, s *pipeline.Status) {
	var voters, observers, unlisted int64
	for _, f := range s.Followers {
		switch who, listed := s.Members.Find(f.ID); {
		case !f.Synced:
		case !listed:
			unlisted++
		case who.Observer:
			observers++
		default:
			voters++
		}
		follower := property{"follower", strconv.FormatUint(f.ID, 10)}
		l.labelled(gaugeFigure, "follower_lag", follower, txn.Distance(f.Acked, s.Last),
			"Transactions in the leader's log that a follower has not acknowledged.")
	}
	l.gauge("learners", int64(len(s.Followers)), "Followers and observers that are connected.")
	l.gauge("synced_followers", voters, "Voting followers that are synchronised.")
	l.gauge("synced_non_voting_followers", unlisted, "Synchronised servers that are not yet members.")
	l.gauge("synced_observers", observers, "Observers that are synchronised.")
	l.gauge("pending_syncs", s.PendingSyncs, "Connections of this server that wait for a sync.")
	l.gauge("leader_uptime", time.Since(s.Since).Milliseconds(), "Time since this server began to lead, in ms.")
	l.gauge("last_proposal_size", int64(s.Proposals.Last), "Mean bytes of a transaction in the last batch.")
	l.gauge("min_proposal_size", int64(s.Proposals.Min), "Least mean bytes of a transaction in a batch.")
	l.gauge("max_proposal_size", int64(s.Proposals.Max), "Greatest mean bytes of a transaction in a batch.")
}

func oneIf(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}
