package monitor

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"runtime/pprof"
	"runtime/trace"
	"strconv"
	"time"
)

const maxProfileSeconds = 300

// routeProfiles serves what "go tool pprof" asks for. It avoids net/http/pprof,
// whose mere import would open the profiles on the default mux of any program
// that embeds a server.
func routeProfiles(mux *http.ServeMux) {
	mux.HandleFunc("GET /debug/pprof/profile", recordProfile(pprof.StartCPUProfile, pprof.StopCPUProfile, "30"))
	mux.HandleFunc("GET /debug/pprof/trace", recordProfile(trace.Start, trace.Stop, "1"))
	mux.HandleFunc("GET /debug/pprof/{$}", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "profile\ntrace\n")
		for _, p := range pprof.Profiles() {
			fmt.Fprintln(w, p.Name())
		}
	})
	mux.HandleFunc("GET /debug/pprof/{name}", func(w http.ResponseWriter, r *http.Request) {
		p := pprof.Lookup(r.PathValue("name"))
		if p == nil {
			http.NotFound(w, r)
			return
		}
		debug, _ := strconv.Atoi(r.URL.Query().Get("debug"))
		_ = p.WriteTo(w, debug) // fails only if the client has left
	})
}

func recordProfile(start func(io.Writer) error, stop func(), defaultSeconds string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		seconds, err := strconv.Atoi(cmp.Or(r.URL.Query().Get("seconds"), defaultSeconds))
		if err != nil || seconds < 1 || seconds > maxProfileSeconds {
			http.Error(w, fmt.Sprintf("seconds must be from 1 to %d", maxProfileSeconds), http.StatusBadRequest)
			return
		}
		length := time.Duration(seconds) * time.Second
		allowWrites(w, length+stallTimeout)
		if err := start(w); err != nil {
			http.Error(w, err.Error(), http.StatusConflict)
			return
		}
		defer stop()
		select {
		case <-time.After(length):
		case <-r.Context().Done():
		}
	}
}
