package monitor

import (
	"embed"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/paddock/paddock/internal/ensemble/zab"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/pipeline"
)

//go:embed page
var pageFiles embed.FS

func (m *Monitor) routePage(mux *http.ServeMux) {
	for pattern, file := range map[string]string{
		"{$}":        "status.html",
		"status.css": "status.css",
		"status.js":  "status.js",
		"chart.js":   "chart.js",
		"icon.svg":   "icon.svg",
	} {
		mux.HandleFunc("GET /"+pattern, func(w http.ResponseWriter, r *http.Request) {
			http.ServeFileFS(w, r, pageFiles, "page/"+file)
		})
	}
	mux.HandleFunc("GET /status.json", func(w http.ResponseWriter, _ *http.Request) {
		m.pageSample().send(w, http.StatusOK)
	})
}

// pageSample holds totals, from whose differences the page works out rates. Times are
// in milliseconds. Ids and zxids are text, since they do not fit JavaScript's numbers.
func (m *Monitor) pageSample() document {
	s := m.replica.Status()
	recent := m.replica.RecentStageTimes()
	var stages []document
	for i, stage := range s.Stages {
		d := document{
			field("name", stage.Name),
			field("depth", stage.Depth),
			field("batches", stage.Count),
			field("items", stage.Items),
			field("time", milliseconds(stage.Total)),
		}
		if quantiles := quantilesOf(recent[i]); quantiles != nil {
			d = append(d, field("p99", quantiles[0.99]))
		}
		stages = append(stages, d)
	}
	return document{
		field("version", m.build.Version),
		field("id", strconv.FormatUint(m.cfg.ID, 10)),
		field("standalone", s.Members.Standalone()),
		field("mode", s.Mode),
		field("obstacle", s.Obstacle),
		field("stopping", m.replica.Draining()),
		field("uptime", milliseconds(time.Since(m.started))),
		field("started", m.started.UnixMilli()),
		field("zxid", txn.Hex(s.Zxid)),
		field("shortOfSpace", s.ShortOfSpace),
		field("digestMismatches", s.DigestMismatches),
		field("reads", s.Reads),
		field("writes", s.Writes),
		field("writeTime", milliseconds(s.TotalLatency)),
		field("connections", s.Connections),
		field("sessions", s.Sessions),
		field("watches", s.Watches),
		field("znodes", s.Nodes),
		field("treeBytes", s.TreeBytes),
		field("stages", stages),
		field("members", m.pageMembers(&s.EnsembleView)),
	}
}

// pageMembers leaves out the role and the lag where this server cannot know them.
func (m *Monitor) pageMembers(view *pipeline.EnsembleView) (all []document) {
	for _, who := range view.Members.Members {
		address := who.PeerAddress()
		if view.Members.Standalone() {
			address = m.cfg.ClientAddress
		}
		d := document{field("id", strconv.FormatUint(who.ID, 10)), field("address", address), field("voter", !who.Observer)}
		role := ""
		at := slices.IndexFunc(view.Followers, func(f zab.Progress) bool { return f.ID == who.ID })
		switch {
		case who.ID == m.cfg.ID && view.Mode == "":
			role = "looking"
		case who.ID == m.cfg.ID:
			role = view.Mode
		case inQuorum(view) && view.HasLeader && who.ID == view.Leader:
			role = "leader"
		case view.Mode != "leader":
		case at < 0:
			role = "disconnected"
		default:
			f := view.Followers[at]
			d = append(d, field("lag", txn.Distance(f.Acked, view.Last)))
			switch {
			case !f.Synced:
				role = "catching up"
			case who.Observer:
				role = "observer"
			default:
				role = "follower"
			}
		}
		all = append(all, append(d, field("role", role)))
	}
	return all
}
