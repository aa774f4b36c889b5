package monitor

import (
	"embed"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/health"
	"github.com/paddock/paddock/internal/znode/txn"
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
		"top.css":    "top.css",
		"top.js":     "top.js",
	} {
		mux.HandleFunc("GET /"+pattern, func(w http.ResponseWriter, r *http.Request) {
			http.ServeFileFS(w, r, pageFiles, "page/"+file)
		})
	}
	mux.HandleFunc("GET /status.json", func(w http.ResponseWriter, _ *http.Request) {
		m.pageSample().send(w, http.StatusOK)
	})
	mux.HandleFunc("GET /top.json", func(w http.ResponseWriter, r *http.Request) {
		m.top(&call{w: w, r: r, name: "top"})
	})
}

// pageSample holds totals, from whose differences the page works out rates. Times are
// in milliseconds. Ids and zxids are text, since they do not fit JavaScript's numbers.
func (m *Monitor) pageSample() document {
	s := m.replica.Status()
	verdicts := m.verdicts()
	totals := s.Lifetime()
	recent := m.replica.RecentTimes()
	var stages []document
	for i, stage := range s.Stages {
		d := document{
			field("name", stage.Name),
			field("depth", stage.Depth),
			field("batches", stage.Count),
			field("items", stage.Items),
			field("time", milliseconds(stage.Total)),
			field("ownItems", stage.Own.Items),
			field("ownTime", 1000*stage.Own.ItemSeconds),
		}
		if quantiles := quantilesOf(recent.Stages[i]); quantiles != nil {
			d = append(d, field("p99", quantiles[0.99]))
		}
		if quantiles := quantilesOf(recent.Own[i]); quantiles != nil {
			d = append(d, field("ownP99", quantiles[0.99]))
		}
		stages = append(stages, d)
	}
	return document{
		field("version", m.build.Version),
		field("id", m.serverID()),
		field("standalone", s.Members.Standalone()),
		field("server", verdicts.Server),
		field("ensemble", verdicts.Ensemble),
		field("role", verdicts.Facts.Self.Role),
		field("mode", s.Mode),
		field("obstacle", s.Obstacle),
		field("stopping", m.replica.Draining()),
		field("uptime", milliseconds(time.Since(m.started))),
		field("started", m.started.UnixMilli()),
		field("zxid", txn.Hex(s.Zxid)),
		field("shortOfSpace", verdicts.Facts.WritesRefused),
		field("digestMismatches", s.DigestMismatches),
		field("reads", totals.Reads),
		field("writes", totals.Writes),
		field("writeTime", milliseconds(totals.TotalLatency)),
		field("connections", s.Connections),
		field("sessions", s.Sessions),
		field("watches", s.Watches),
		field("znodes", s.Nodes),
		field("treeBytes", s.TreeBytes),
		field("stages", stages),
		field("members", m.pageMembers(&verdicts, s.Members)),
	}
}

// pageMembers leaves out a lag that no leader has measured, and a page that cannot be linked to.
func (m *Monitor) pageMembers(r *health.Report, members member.Set) (all []document) {
	for i, found := range r.Facts.Members {
		who, _ := members.Find(found.ID)
		d := document{
			field("id", strconv.FormatUint(found.ID, 10)),
			field("address", m.addressOf(who, members)),
			field("voter", found.Voter),
			field("role", found.Role),
			field("verdict", r.Members[i]),
		}
		if found.Lag != health.UnknownLag {
			d = append(d, field("lag", found.Lag))
		}
		if found.IsShort() {
			d = append(d, field("shortOf", found.ShortOf()))
		}
		if page := pageURL(found.Admin, who.Host); page != "" {
			d = append(d, field("page", page))
		}
		all = append(all, d)
	}
	return all
}

func (m *Monitor) addressOf(who member.Member, members member.Set) string {
	switch {
	case members.Standalone():
		return *m.clientAddress.Load()
	case who.Host == "":
		return "" // the leader has added it, and this server has yet to log that
	}
	return who.PeerAddress()
}

// pageURL locates the page of a member on host, given the URL that its admin port is bound to.
// There is none if that is another machine's loopback, since the link would lead elsewhere.
func pageURL(admin, host string) string {
	bound, err := url.Parse(admin)
	if err != nil || bound.Scheme != "http" && bound.Scheme != "https" {
		return ""
	}
	switch name := bound.Hostname(); {
	case isLoopback(name) && !isLoopback(host):
		return ""
	case !isWildcard(name):
		host = name
	case isWildcard(host):
		return ""
	}
	return (&url.URL{Scheme: bound.Scheme, Host: net.JoinHostPort(host, bound.Port()), Path: "/"}).String()
}

func isLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

func isWildcard(host string) bool { return host == "" || net.ParseIP(host).IsUnspecified() }
