package top

import (
	"fmt"
	"math"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/wire"
)

func host(n int) netip.Addr {
	return netip.AddrFrom4([4]byte{10, byte(n >> 16), byte(n >> 8), byte(n)})
}

func (m *Meter) ask(op wire.Op, path string, from netip.Addr) {
	if m.IsSampleDue() {
		m.Sample(&wire.Request{Op: op, Path: []byte(path)}, from)
	}
}

func (m *Meter) report(now time.Time) Report { return Summarize([]*Census{m.BeginCensus(now, 10)}, 10) }

func expectNear(t *testing.T, what string, got, want float64) {
	t.Helper()
	if math.Abs(got-want) > want/5 {
		t.Errorf("%s: %.0f, want about %.0f", what, got, want)
	}
}

// The pattern repeats every four requests, which a fixed stride would fall in step with.
func TestBusyPathsStandOutOfManyQuietOnes(t *testing.T) {
	const perPeriod = 400_000
	for seed := range uint64(5) {
		now := time.Unix(0, 0)
		m := NewMeter(now, seed)
		for period := range 3 {
			m.Tick(now)
			for i := 0; i < perPeriod; i += 4 {
				m.ask(wire.OpGetData, "/hot", host(1))
				m.ask(wire.OpSetData, "/app/state", host(2))
				m.ask(wire.OpGetData, "/hot", host(1+i%5/4))
				m.ask(wire.OpExists, fmt.Sprint("/many/", i), host(3))
			}
			if n := len(m.current.samples.all); n > 4*plannedSamples {
				t.Fatalf("period %d has %d samples", period, n)
			}
			now = now.Add(periodLength)
			r := m.report(now)
			if r.Paths[0].Path != "/hot" || r.Paths[0].From != "10.0.0.1" || len(r.Parents) != 3 {
				t.Fatalf("seed %d, period %d: %+v", seed, period, r)
			}
			if len(r.Paths) > 2 && r.Paths[2].Reads > 1 {
				t.Errorf("chance has made %+v look busy", r.Paths[2])
			}
			quarter := perPeriod / 4 / periodLength.Seconds()
			expectNear(t, "reads of /hot", r.Paths[0].Reads, 2*quarter)
			expectNear(t, "writes of /app/state", r.Paths[1].Writes, quarter)
			expectNear(t, "the third parent", r.Parents[2].Reads+r.Parents[2].Writes, quarter)
		}
	}
}

func TestLightLoadIsExactAndThenForgotten(t *testing.T) {
	now := time.Unix(0, 0)
	m := NewMeter(now, 0)
	counter := m.NewCounter()
	for range 10 {
		m.ask(wire.OpCreate, "/"+strings.Repeat("x", 1<<20), host(1))
		counter.Requests++
	}
	for _, want := range []float64{2, 0} {
		now = now.Add(periodLength)
		m.Tick(now)
		census := m.BeginCensus(now, 1)
		census.Add(&counter, 0, func() Caller { return Caller{} })
		r := Summarize([]*Census{census}, 1)
		if r.Total.Requests != want || len(r.Paths) != int(want/2) {
			t.Fatalf("want %v a second: %+v", want, r)
		}
		if want > 0 && (r.Paths[0].Writes != want || len(r.Paths[0].Path) > maxPathBytes+len("…")) {
			t.Errorf("%.100v", r.Paths)
		}
	}
}

func TestClientsAreRankedAcrossLanes(t *testing.T) {
	now := time.Unix(0, 0)
	var lanes []*Census
	for lane := range 2 {
		m := NewMeter(now, 0)
		census := m.BeginCensus(now.Add(time.Second), 3)
		for i := lane; i < 1000; i += 2 {
			n := i * 7 % 1000
			counter := Counter{Use: Use{Requests: int64(n), BytesOut: int64(1000 - n)}}
			if n == 500 {
				counter.NoteReply(&wire.Reply{Op: wire.OpGetData, Err: wire.ErrNoAuth})
			}
			counter.NoteReply(&wire.Reply{Op: wire.OpExists, Err: wire.ErrNoNode})
			census.Add(&counter, max(0, 2-n), func() Caller { return Caller{Session: int64(n)} })
		}
		lanes = append(lanes, census)
	}
	r := Summarize(lanes, 3)
	for i, want := range []string{"0x3e7 0x3e6 0x3e5 ", " 0x1 0x2 ", " 0x1 ", "0x1f4 "} {
		got := ""
		for _, c := range *r.Clients()[i] {
			got += c.Session + " "
		}
		if got != want {
			t.Errorf("table %d: %q, want %q", i, got, want)
		}
	}
	if r.Total.Requests != 999*1000/2 || r.Total.Errors != 1 || r.ByErrors[0].LastError != wire.ErrNoAuth.Error() {
		t.Errorf("%+v", r)
	}
}

func TestClosedConnectionsAddUpByHostWithinABound(t *testing.T) {
	now := time.Unix(0, 0)
	m := NewMeter(now, 0)
	const hosts = 5 * maxClosedClients
	for i := range hosts {
		m.Close(&Counter{Use: Use{Requests: 2}}, host(0), "digest:cron")
		m.Close(&Counter{Use: Use{Requests: 1}}, host(1+i), "")
	}
	r := m.report(now.Add(time.Second))
	first, second := r.ByRequests[0], r.ByRequests[1]
	if first.Address != "10.0.0.0" || first.Identity != "digest:cron" || first.Closed != hosts || first.Requests != 2*hosts {
		t.Errorf("%+v", first)
	}
	if second.Address != "other hosts" || r.Total.Requests != 3*hosts || len(m.current.closed) > maxClosedClients+1 {
		t.Errorf("%+v of %+v, in %d rows", second, r.Total, len(m.current.closed))
	}
}

// BenchmarkRequest is all that a lane does for top for one request, at a million a second.
func BenchmarkRequest(b *testing.B) {
	now := time.Unix(0, 0)
	m := NewMeter(now, 0)
	counter := m.NewCounter()
	request := &wire.Request{Op: wire.OpGetData, Path: []byte("/services/search/members/0000000042")}
	reply := &wire.Reply{Op: wire.OpGetData}
	for i := 0; b.Loop(); i++ {
		counter.Requests++
		if m.IsSampleDue() {
			m.Sample(request, host(1))
			m.Tick(now.Add(time.Duration(i) * time.Microsecond))
		}
		counter.NoteReply(reply)
	}
}

// BenchmarkReport is one refresh, of a lane with 10,000 busy connections.
func BenchmarkReport(b *testing.B) {
	now := time.Unix(0, 0)
	m := NewMeter(now, 0)
	for i := range 1_000_000 {
		m.ask(wire.OpGetData, fmt.Sprint("/many/", i%50_000), host(i%100))
	}
	counters := make([]Counter, 10_000)
	for i := range counters {
		counters[i].Use = Use{Requests: int64(i * 7919 % 10_000), BytesIn: int64(i * 104_729 % 10_000)}
	}
	for b.Loop() {
		census := m.BeginCensus(now.Add(periodLength), MaxRows)
		for i := range counters {
			census.Add(&counters[i], 0, func() Caller { return Caller{Address: netip.AddrPortFrom(host(i), 1)} })
		}
		Summarize([]*Census{census}, MaxRows)
	}
}
