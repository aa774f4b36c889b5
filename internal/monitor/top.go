package monitor

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/paddock/paddock/internal/session/top"
)

const defaultTopRows = 10

// clientCommands answer "who is doing this?", and act on the answer.
func (m *Monitor) clientCommands() []command {
	return []command{
		{names: []string{"kill_session"}, access: superUserOnly, method: http.MethodPost, changes: true, run: m.killSession},
		{names: []string{"log_level"}, run: m.logLevel},
		{names: []string{"sessions"}, run: m.sessions},
		{names: []string{"set_log_level"}, access: superUserOnly, method: http.MethodPost, changes: true, run: m.setLogLevel},
		{names: []string{"top"}, run: m.top},
	}
}

func (m *Monitor) routeTop(mux *http.ServeMux) {
	for _, file := range []string{"top.js", "top.css"} {
		mux.HandleFunc("GET /"+file, func(w http.ResponseWriter, r *http.Request) {
			http.ServeFileFS(w, r, pageFiles, "page/"+file)
		})
	}
	mux.HandleFunc("GET /top.json", func(w http.ResponseWriter, r *http.Request) {
		m.top(&call{w: w, r: r, name: "top"})
	})
}

func (m *Monitor) top(c *call) {
	viewer, mayGoOn := m.identifyViewer(c)
	if !mayGoOn {
		return
	}
	rows := defaultTopRows
	if query := c.r.URL.Query(); query.Has("rows") {
		rows, _ = strconv.Atoi(query.Get("rows"))
	}
	if rows < 1 || rows > top.MaxRows {
		c.fail(http.StatusBadRequest, fmt.Sprintf("rows must be from 1 to %d", top.MaxRows))
		return
	}
	ctx, cancel := context.WithTimeout(c.r.Context(), laneTimeout)
	defer cancel()
	report, err := m.replica.Top(ctx, rows)
	if err != nil {
		c.fail(http.StatusServiceUnavailable, "a lane does not respond")
		return
	}
	for _, table := range report.Clients() {
		for i := range *table {
			(*table)[i].Server = m.serverID()
			if viewer != superUser {
				(*table)[i].Identity = ""
			}
		}
	}
	if viewer != superUser {
		m.hidePaths(&report, viewer)
	}
	c.succeed(document{field("server", m.serverID()), field("superUser", viewer == superUser), field("top", report)})
}

// hidePaths leaves only the paths that the viewer could find by listing the tree.
func (m *Monitor) hidePaths(report *top.Report, viewer viewer) {
	mayList := m.cfg.PublicPaths || viewer == sessionHolder && !m.cfg.EnforcesAuth
	isHidden := func(p top.Path) bool { return !mayList || !m.replica.IsPublic(p.Path) }
	rows := len(report.Paths) + len(report.Parents)
	report.Paths = slices.DeleteFunc(report.Paths, isHidden)
	report.Parents = slices.DeleteFunc(report.Parents, isHidden)
	report.HidesPaths = len(report.Paths)+len(report.Parents) < rows
}

func (m *Monitor) serverID() string { return strconv.FormatUint(m.cfg.ID, 10) }
