package server_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/paddock/paddock/internal/testkit/servertest"
	"github.com/paddock/paddock/server"
)

// The lists here are the names of the first release. Nothing may be taken out of them.
// TestWordShapes holds its four-letter words.

const releasedRoutes = `
	/ /status.json /status.css /status.js /chart.js /icon.svg /livez /readyz /metrics /commands /commands/
	/debug/pprof/ /debug/pprof/goroutine`

// releasedCommands gives each command's name, and then its aliases.
const releasedCommands = `
	configuration,conf,config connection_stat_reset,crst connections,cons dirs dump environment,env,envi
	get_trace_mask,gtmk hash initial_configuration,icfg is_read_only,isro last_snapshot,lsnp leader,lead monitor,mntr
	observer_connection_stat_reset,orst observers,obsr restore,rest ruok server_stats,srvr set_trace_mask,stmk
	snapshot,snap stat_reset,srst stats,stat system_properties,sysp transfer_leader voting_view watch_summary,wchs
	watches,wchc watches_by_path,wchp zabstate`

const (
	releasedGauges = `
		server_info avg_latency min_latency max_latency packets_received packets_sent num_alive_connections
		outstanding_requests client_buffer_bytes auth_failed_count serving short_of_space znode_count ephemerals_count
		watch_count watch_stream_count approximate_data_size tree_resident_bytes global_sessions stage_queue_depth uptime
		open_file_descriptor_count max_file_descriptor_count quorum_size follower_lag learners synced_followers
		synced_non_voting_followers synced_observers pending_syncs leader_uptime last_proposal_size min_proposal_size
		max_proposal_size`
	releasedCounters = `
		read_count write_count notification_count bytes_received_count response_bytes connection_request_count
		connection_drop_count connection_rejected stale_sessions_expired digest_mismatches_count snapshot_error_count
		proposal_count commit_count looking_count diff_count trunc_count snap_count`
	releasedSummaries = `updatelatency snapshottime dbinittime stage_batch_size stage_time fsynctime`
)

func TestReleasedRoutesAndMetricsStillWork(t *testing.T) {
	t.Parallel()
	s := servertest.StartEnsemble(t, 3, server.Config{AdminAddress: anyLoopbackPort, AdminPprof: true}).Leader()
	for route := range strings.FieldsSeq(releasedRoutes) {
		if status := getAdmin(t, s, route).status; status != http.StatusOK {
			t.Errorf("%s has the status %d", route, status)
		}
	}
	for command := range strings.FieldsSeq(releasedCommands) {
		names := strings.Split(command, ",")
		for _, name := range names {
			answer := getAdmin(t, s, "/commands/"+name)
			if string(answer.fields(t)["command"]) != `"`+names[0]+`"` || strings.Contains(answer.body, "Unknown command") {
				t.Errorf("%s: %.200s", name, answer.body)
			}
		}
	}
	metrics := getAdmin(t, s, "/metrics").body
	for kind, names := range map[string]string{"gauge": releasedGauges, "counter": releasedCounters, "summary": releasedSummaries} {
		for name := range strings.FieldsSeq(names) {
			if !strings.Contains(metrics, "# TYPE "+name+" "+kind+"\n") {
				t.Errorf("there is no %s %s", kind, name)
			}
		}
	}
}
