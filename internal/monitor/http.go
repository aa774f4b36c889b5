package monitor

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
)

const (
	livenessTimeout = 5 * time.Second
	contentPolicy   = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)

// AdminHandler serves the commands, the metrics, the probes and the status page.
func (m *Monitor) AdminHandler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", m.prometheusHandler())
	mux.HandleFunc("GET /livez", m.serveLiveness)
	mux.HandleFunc("GET /readyz", m.serveReadiness)
	m.routePage(mux)
	if m.cfg.Pprof {
		routeProfiles(mux)
	}
	commands := slices.Concat(m.commands(), m.pastCommands(), m.loadCommands())
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", contentPolicy)
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Cache-Control", "no-store")
		// The commands are not routed by mux, which would panic if their URL clashed with a pattern.
		switch name, found := strings.CutPrefix(r.URL.Path, m.cfg.CommandURL); {
		case found && (name == "" || name == "/"):
			m.listCommands(w, commands)
		case found && name[0] == '/':
			m.runCommand(w, r, commands, name[1:])
		default:
			mux.ServeHTTP(w, r)
		}
	})
}

// MetricsHandler serves /metrics alone.
func (m *Monitor) MetricsHandler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", m.prometheusHandler())
	return mux
}

// serveLiveness does not ask for a quorum, since a restart would not bring one back.
func (m *Monitor) serveLiveness(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), livenessTimeout)
	defer cancel()
	if m.replica.Ping(ctx) != nil {
		http.Error(w, "not live: the pipeline does not respond", http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}
