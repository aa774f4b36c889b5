package monitor

import (
	"bytes"
	"net"
	"strconv"
	"time"

	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/pipeline"
)

func (m *Monitor) configuration() document {
	c := &m.cfg
	return document{
		field("client_port", m.clientPort()),
		field("data_dir", c.DataDir),
		field("data_log_dir", c.DataLogDir),
		field("tick_time", c.TickTime.Milliseconds()),
		field("max_client_cnxns", c.MaxConnectionsPerAddress),
		field("min_session_timeout", c.MinSessionTimeout.Milliseconds()),
		field("max_session_timeout", c.MaxSessionTimeout.Milliseconds()),
		field("server_id", c.ID),
		field("client_port_listen_backlog", -1),
	}
}

// initialConfiguration gives the text of conf. ZooKeeper gives its zoo.cfg, but that would reveal passwords.
func (m *Monitor) initialConfiguration() document {
	var text bytes.Buffer
	m.conf(&text)
	return document{field("initial_configuration", text.String())}
}

func (m *Monitor) folderSizes() document {
	return document{field("datadir_size", folderBytes(m.cfg.DataDir)), field("logdir_size", folderBytes(m.cfg.DataLogDir))}
}

func (m *Monitor) monitor() document {
	s := m.replica.Status()
	d := textFields(m.identity(&s))
	for name, value := range m.flatFigures(&s) {
		d = append(d, field(name, value))
	}
	return d
}

func (m *Monitor) serverStats() document {
	s := m.replica.Status()
	t := s.Traffic
	d := document{
		field("version", m.build.ZooKeeper()),
		field("read_only", s.Mode == "read-only"),
		field("server_stats", document{
			field("packets_sent", t.Sent),
			field("packets_received", t.Received),
			field("uptime", time.Since(m.started).Milliseconds()),
			field("data_dir_size", folderBytes(m.cfg.DataDir)),
			field("log_dir_size", folderBytes(m.cfg.DataLogDir)),
			field("last_processed_zxid", s.Zxid),
			field("outstanding_requests", s.Outstanding),
			field("server_state", s.Mode),
			field("min_latency", t.MinLatency.Milliseconds()),
			field("avg_latency", milliseconds(averageLatency(t))),
			field("max_latency", t.MaxLatency.Milliseconds()),
			field("num_alive_client_connections", s.Connections),
			field("auth_failed_count", s.AuthFailures),
		}),
	}
	if s.Mode == "leader" {
		p := s.Proposals
		d = append(d, field("proposal_stats", document{
			field("last_buffer_size", p.Last),
			field("min_buffer_size", p.Min),
			field("max_buffer_size", p.Max),
		}))
	}
	return append(d, field("node_count", nodeCount(&s)))
}

func (m *Monitor) connections(detailed bool) document {
	var plain, secure []document
	for _, c := range m.conns(false) {
		t := c.Traffic
		d := document{
			field("remote_socket_address", c.Address),
			field("interest_ops", 1),
			field("outstanding_requests", c.Queued),
			field("packets_received", t.Received),
			field("packets_sent", t.Sent),
		}
		if detailed {
			d = append(d,
				field("session_id", c.Session),
				field("last_operation", lastOperation(&c)),
				field("established", c.Opened.UnixMilli()),
				field("session_timeout", c.Timeout.Milliseconds()),
				field("last_cxid", c.LastID),
				field("last_zxid", c.LastZxid),
				field("last_response_time", c.ActiveAt.UnixMilli()),
				field("last_latency", c.LastLatency.Milliseconds()),
				field("min_latency", t.MinLatency.Milliseconds()),
				field("avg_latency", averageLatency(t).Milliseconds()),
				field("max_latency", t.MaxLatency.Milliseconds()))
		}
		if c.Secure {
			secure = append(secure, d)
		} else {
			plain = append(plain, d)
		}
	}
	return document{field("connections", list(plain)), field("secure_connections", list(secure))}
}

func (m *Monitor) sessionDump() document {
	ephemerals := map[int64][]string{}
	timeouts := map[int64]int64{}
	for _, s := range m.replica.Sessions() {
		timeouts[s.ID] = s.Timeout.Milliseconds()
		if paths := listedEphemerals(s); len(paths) > 0 {
			ephemerals[s.ID] = paths
		}
	}
	return document{field("session_id_to_timeout", timeouts), field("session_id_to_ephemeral_paths", ephemerals)}
}

func (m *Monitor) watchTotals() document {
	s := m.watches().summary()
	return document{
		field("num_connections", s.connections),
		field("num_paths", s.paths),
		field("num_total_watches", s.watches),
	}
}

func (m *Monitor) digests() document {
	s := m.replica.Status()
	return document{field("digests", []document{{field("zxid", s.Zxid), field("digest", int64(s.Digest))}})}
}

// lastSnapshot gives -1 twice, as ZooKeeper does, until this process has taken one.
func (m *Monitor) lastSnapshot() document {
	zxid, at := int64(-1), int64(-1)
	if mark := m.replica.Status().LastSnapshot; mark != nil {
		zxid, at = mark.Zxid, mark.At.Unix()
	}
	return document{field("zxid", strconv.FormatUint(uint64(zxid), 16)), field("timestamp", at)}
}

func (m *Monitor) leader() document {
	view := m.replica.View()
	id, host := int64(-1), ""
	if view.HasLeader {
		leader, _ := view.Members.Find(view.Leader)
		id, host = int64(view.Leader), leader.Host
	}
	return document{field("is_leader", view.Mode == "leader"), field("leader_id", id), field("leader_ip", host)}
}

func (m *Monitor) observers() document {
	view := m.replica.View()
	var all []document
	synced := int64(0)
	for _, f := range view.Followers {
		if who, _ := view.Members.Find(f.ID); who.Observer {
			all = append(all, document{field("remote_socket_address", who.PeerAddress()), field("sid", f.ID)})
			synced += oneIf(f.Synced)
		}
	}
	return document{field("synced_observers", synced), field("observers", list(all))}
}

func (m *Monitor) votingView() document {
	var voters document
	members := m.replica.View().Members
	for _, who := range members.Members {
		if who.Observer || members.Standalone() {
			continue
		}
		d := document{
			field("server_addresses", []string{who.PeerAddress()}),
			field("election_addresses", []string{electionAddress(who)}),
		}
		if who.ClientPort != 0 {
			d = append(d, field("client_address", net.JoinHostPort(who.ClientHost, strconv.Itoa(who.ClientPort))))
		}
		voters = append(voters, field(strconv.FormatUint(who.ID, 10), append(d, field("learner_type", "participant"))))
	}
	return document{field("current_config", voters)}
}

func electionAddress(who member.Member) string {
	return net.JoinHostPort(who.Host, strconv.Itoa(who.ElectionPort))
}

func (m *Monitor) zabState() document {
	view := m.replica.View()
	d := document{field("myid", m.cfg.ID), field("is_leader", view.Mode == "leader")}
	if self, listed := view.Members.Find(m.cfg.ID); listed {
		d = append(d, field("quorum_address", self.PeerAddress()), field("election_address", electionAddress(self)))
	}
	phase := "election"
	if inQuorum(view) {
		phase = "broadcast"
	}
	return append(d,
		field("client_address", *m.clientAddress.Load()),
		field("voting", view.Members.IsVoter(m.cfg.ID)),
		field("last_zxid", txn.Hex(view.Last)),
		field("zab_epoch", txn.Epoch(view.Last)),
		field("zab_counter", uint32(view.Last)),
		field("zabstate", phase))
}

func inQuorum(view *pipeline.EnsembleView) bool { return view.Mode != "" && view.Mode != "read-only" }

func (m *Monitor) resetConnectionStats() document {
	m.resetTraffic(true)
	return nil
}

func (m *Monitor) connectionDetails() document {
	return m.connections(true)
}

func (m *Monitor) environmentFields() document {
	return textFields(m.environment())
}

func (m *Monitor) getTraceMask() document {
	return document{field("tracemask", m.traceMask.Load())}
}

func (m *Monitor) isReadOnly() document {
	return document{field("read_only", m.replica.View().Mode == "read-only")}
}

func (m *Monitor) resetServerStats() document {
	m.resetTraffic(false)
	return nil
}

func (m *Monitor) stats() document {
	return append(m.serverStats(), m.connections(false)...)
}

func (m *Monitor) watchesBySession() document {
	return document{field("session_id_to_watched_paths", m.watches())}
}

func (m *Monitor) watchesByPath() document {
	return document{field("path_to_session_ids", m.watches().byPath())}
}
