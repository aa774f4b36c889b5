package monitor

import (
	"fmt"
	"html"
	"net/http"
	"slices"
	"strconv"
)

// command is one of ZooKeeper's AdminServer commands, or one of Paddock's.
type command struct {
	names  []string // the first is the main one
	access access
	method string // the only one allowed, if set
	// changes says that it changes something. ZooKeeper's clients may ask for that with GET, but no link does.
	changes bool
	run     func(*call)
}

type access uint8

const (
	always access = iota
	whileServing
	superUserOnly
)

// call is one request for a command. It gets exactly one answer.
type call struct {
	w    http.ResponseWriter
	r    *http.Request
	name string
}

func (c *call) succeed(d document) {
	append(d, field("command", c.name), field[*string]("error", nil)).send(c.w, http.StatusOK)
}

func (c *call) fail(status int, reason string, more ...jsonField) {
	append(document(more), field("command", c.name), field("error", reason)).send(c.w, status)
}

func (m *Monitor) commands() []command {
	report := func(access access, describe func() document, names ...string) command {
		return command{names: names, access: access, run: func(c *call) { c.succeed(describe()) }}
	}
	reset := func(run func() document, names ...string) command {
		c := report(whileServing, run, names...)
		c.changes = true
		return c
	}
	nothing := func() document { return nil }
	return []command{
		report(whileServing, m.configuration, "configuration", "conf", "config"),
		reset(m.resetConnectionStats, "connection_stat_reset", "crst"),
		report(whileServing, m.connectionDetails, "connections", "cons"),
		report(whileServing, m.folderSizes, "dirs"),
		report(whileServing, m.sessionDump, "dump"),
		report(always, m.environmentFields, "environment", "env", "envi"),
		report(always, m.getTraceMask, "get_trace_mask", "gtmk"),
		report(whileServing, m.digests, "hash"),
		report(whileServing, m.initialConfiguration, "initial_configuration", "icfg"),
		report(whileServing, m.isReadOnly, "is_read_only", "isro"),
		report(whileServing, m.lastSnapshot, "last_snapshot", "lsnp"),
		{names: []string{"leader", "lead"}, access: whileServing, run: m.inEnsemble(m.leader)},
		report(always, m.monitor, "monitor", "mntr"),
		// No figures are kept for an observer's connection, so there are none to reset.
		reset(nothing, "observer_connection_stat_reset", "orst"),
		report(whileServing, m.observers, "observers", "obsr"),
		{names: []string{"restore", "rest"}, changes: true, run: refuseRestore},
		report(whileServing, nothing, "ruok"),
		report(whileServing, m.serverStats, "server_stats", "srvr"),
		{names: []string{"set_trace_mask", "stmk"}, changes: true, run: m.setTraceMask},
		{names: []string{"snapshot", "snap"}, access: superUserOnly, method: http.MethodGet, run: m.snapshot},
		reset(m.resetServerStats, "stat_reset", "srst"),
		report(whileServing, m.stats, "stats", "stat"),
		report(always, m.environmentFields, "system_properties", "sysp"),
		superUserChange("transfer_leader", m.transferLeader),
		report(whileServing, m.votingView, "voting_view"),
		report(whileServing, m.watchTotals, "watch_summary", "wchs"),
		report(whileServing, m.watchesBySession, "watches", "wchc"),
		report(whileServing, m.watchesByPath, "watches_by_path", "wchp"),
		{names: []string{"zabstate"}, run: m.inEnsemble(m.zabState)},
	}
}

// loadCommands find the clients behind a load, and act on them.
func (m *Monitor) loadCommands() []command {
	return []command{
		superUserChange("kill_session", m.killSession),
		{names: []string{"log_level"}, run: m.logLevel},
		{names: []string{"sessions"}, run: m.sessions},
		superUserChange("set_log_level", m.setLogLevel),
		{names: []string{"top"}, run: m.top},
	}
}

func superUserChange(name string, run func(*call)) command {
	return command{names: []string{name}, access: superUserOnly, method: http.MethodPost, changes: true, run: run}
}

func (m *Monitor) listCommands(w http.ResponseWriter, commands []command) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	for _, c := range commands {
		format := "<a href=\"%s/%s\">%[2]s</a>\n<br/>\n"
		if c.changes {
			format = "%[2]s (changes the server: <code>POST %[1]s/%[2]s</code>)\n<br/>\n"
		}
		fmt.Fprintf(w, format, html.EscapeString(m.cfg.CommandURL), c.names[0])
	}
}

// runCommand follows ZooKeeper in giving status 200 to an unknown command and to a report without a quorum.
func (m *Monitor) runCommand(w http.ResponseWriter, r *http.Request, commands []command, name string) {
	c := &call{w, r, name}
	at := slices.IndexFunc(commands, func(known command) bool { return slices.Contains(known.names, name) })
	if at < 0 {
		c.fail(http.StatusOK, "Unknown command: "+name)
		return
	}
	found := commands[at]
	c.name = found.names[0]
	switch {
	case found.method != "" && r.Method != found.method:
		w.Header().Set("Allow", found.method)
		c.fail(http.StatusMethodNotAllowed, "use "+found.method)
	case found.access == superUserOnly:
		if m.admitSuperUser(c) {
			found.run(c)
		}
	case found.access == whileServing && m.replica.View().Mode == "":
		c.fail(http.StatusOK, notServing)
	default:
		found.run(c)
	}
}

func (m *Monitor) inEnsemble(describe func() document) func(*call) {
	return func(c *call) {
		if m.replica.View().Members.Standalone() {
			c.fail(http.StatusOK, "server is not initialized")
			return
		}
		c.succeed(describe())
	}
}

func (m *Monitor) setTraceMask(c *call) {
	mask, err := strconv.ParseInt(c.r.URL.Query().Get("traceMask"), 10, 64)
	if err != nil {
		c.fail(http.StatusOK, "setTraceMask requires long traceMask argument")
		return
	}
	m.traceMask.Store(mask)
	c.succeed(document{field("tracemask", mask)})
}
