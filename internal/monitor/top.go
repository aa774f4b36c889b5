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
