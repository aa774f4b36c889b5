package monitor

import (
	"bytes"
	"fmt"
	"net/http"

	"github.com/paddock/paddock/internal/health"
)

// verdictWord is Paddock's own. Like srvr it is always allowed, since `paddock status` needs it.
const verdictWord = "well"

// verdicts is the one source of health for the page, the probes, the metrics and the word.
func (m *Monitor) verdicts() health.Report { return health.Judge(m.replica.Facts(), health.MaxLag) }

func (m *Monitor) well(b *bytes.Buffer) {
	b.Write(encode(m.verdicts()))
	b.WriteByte('\n')
}

// serveReadiness fails only for a server that is down: a degraded one must keep its clients.
// Probes may compare the whole body with "ok", so a ready server says more only when asked.
func (m *Monitor) serveReadiness(w http.ResponseWriter, request *http.Request) {
	r := m.verdicts()
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	for _, v := range scoped(&r) {
		w.Header().Set(v.scope+"-Health", v.Brief())
	}
	isDown := r.Server.State == health.Down
	if isDown {
		w.WriteHeader(http.StatusServiceUnavailable)
		fmt.Fprintln(w, "not ready:", r.Server.Reason)
	} else {
		fmt.Fprintln(w, "ok")
	}
	if !isDown && !request.URL.Query().Has("verbose") {
		return
	}
	for _, v := range scoped(&r) {
		fmt.Fprintf(w, "%s %s: %s\n", v.scope, v.State, v.Reason)
		if v.Next != "" {
			fmt.Fprintf(w, "  next: %s\n", v.Next)
		}
	}
}

type scopedVerdict struct {
	scope string
	health.Verdict
}

func scoped(r *health.Report) []scopedVerdict {
	return []scopedVerdict{{"server", r.Server}, {"ensemble", r.Ensemble}}
}

func addVerdicts(l *figureList, r *health.Report) {
	for _, v := range scoped(r) {
		l.gauge(v.scope+"_health", int64(v.State.Severity()), "The "+v.scope+"'s verdict: 0 healthy, 1 degraded, 2 down.")
	}
	l.gauge("serving", oneIf(r.Server.State != health.Down), "1 while the server takes writes.")
	voters, available, needed := r.Facts.Quorum()
	l.gauge("quorum_size", int64(voters), "Voting members.")
	l.gauge("voters_available", int64(available), "Voters that count in a quorum, as far as this server knows.")
	l.gauge("voters_needed", int64(needed), "Voters that make a quorum.")

	own := &r.Facts.Self
	refused := r.Facts.WritesRefused
	l.gauge("writes_refused", oneIf(refused), "1 while writes that grow the data are refused for want of disk or memory.")
	l.gauge("short_of_disk", oneIf(own.ShortOfDisk), "1 while this server's disk has less room than minFreeDisk.")
	l.gauge("short_of_memory", oneIf(own.ShortOfMemory), "1 while this server has reached memoryLimit.")
	l.gauge("short_of_space", oneIf(refused || own.IsShort()),
		"1 while writes_refused, short_of_disk or short_of_memory is.")
}
