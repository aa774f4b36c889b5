package loadgen

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
)

var everything = Mix{Get: 3, Exists: 1, Children: 1, Set: 3, Create: 2, Delete: 1}

func TestEveryOperationIsCheckedAndRemoved(t *testing.T) {
	data, c := startServer(t)
	for _, protocol := range []Protocol{Native, ZooKeeper} {
		for _, rate := range []float64{0, 2000} {
			load := shortLoad(everything)
			load.Protocol, load.Rate, load.Distribution = protocol, rate, Zipf
			result, err := Run(t.Context(), data, load)
			if err != nil {
				t.Fatalf("%s at rate %v: %v", protocol, rate, err)
			}
			if result.Load.Protocol != protocol || result.Reads.Count == 0 || result.Writes.Count == 0 {
				t.Errorf("%s at rate %v gave\n%v", protocol, rate, result)
			}
			expectNothingLeft(t, c)
		}
	}
}

func TestChrootHoldsTheKeys(t *testing.T) {
	data, c := startServer(t)
	must(c.Create(t.Context(), "/app", nil))
	data.Server += "/app"
	load := shortLoad(everything)
	load.OnStart = func() {
		if names := must(c.Children(t.Context(), "/app")); len(names) != 1 {
			t.Errorf("/app holds %q", names)
		}
	}
	must(Run(t.Context(), data, load))
	if names := must(c.Children(t.Context(), "/app")); len(names) != 0 {
		t.Errorf("%q is left behind", names)
	}
}

func TestInterruptReportsAndRemoves(t *testing.T) {
	data, c := startServer(t)
	for _, rate := range []float64{0, 2000} {
		ctx, interrupt := context.WithCancel(t.Context())
		load := shortLoad(everything)
		load.Duration, load.Interval, load.Rate = time.Hour, 20*time.Millisecond, rate
		load.OnProgress = func(p Progress) {
			if p.Throughput > 0 {
				interrupt()
			}
		}
		result, err := Run(ctx, data, load)
		interrupt()
		if err != nil || result.Operations == 0 || result.Seconds > 60 {
			t.Fatalf("got %v and\n%v", err, result)
		}
		expectNothingLeft(t, c)
	}
}

func TestFailedCreationLeavesNothing(t *testing.T) {
	data, c := startServer(t)
	data.ValueSize = 2 << 20
	if _, err := Create(t.Context(), data); err == nil {
		t.Error("a value past the server's limit was taken")
	}
	expectNothingLeft(t, c)
}

func TestAnotherKeysValueIsCaught(t *testing.T) {
	data, c := startServer(t)
	data.Keys = 2
	d := must(Create(t.Context(), data))
	must(c.Set(t.Context(), keyPath(d, 1), must(c.Get(t.Context(), keyPath(d, 0))).Data, client.AnyVersion))
	result := must(d.Run(t.Context(), shortLoad(Reads(1))))
	if result.Err() == nil || result.Lost != 0 || !strings.Contains(result.FirstError, "key 1: wrong answer") {
		t.Errorf("got %q and\n%v", result.FirstError, result)
	}
	if err := d.Audit(t.Context()); err == nil || !strings.Contains(err.Error(), "key 1 has a wrong value") {
		t.Errorf("the audit gave %v", err)
	}
}

func TestAuditCountsEverySet(t *testing.T) {
	data, c := startServer(t)
	d := must(Create(t.Context(), data))
	must(d.Run(t.Context(), shortLoad(Reads(0))))
	if err := d.Audit(t.Context()); err != nil {
		t.Fatal(err)
	}
	d.sets++
	if d.Audit(t.Context()) == nil {
		t.Error("a lost set passed")
	}
	d.sets--
	must(c.Set(t.Context(), keyPath(d, 0), must(c.Get(t.Context(), keyPath(d, 0))).Data, client.AnyVersion))
	if d.Audit(t.Context()) == nil {
		t.Error("a repeated set passed")
	}
}

func TestOpenLoopChargesAStallToEveryRequestItDelayed(t *testing.T) {
	const stall = 600 * time.Millisecond
	data, _ := startServer(t)
	p := startProxy(t, data.Server)
	data.Server = p.address
	load := shortLoad(Reads(1))
	load.Duration, load.Rate, load.Connections, load.Window = time.Second, 1000, 1, 2
	load.OnStart = func() {
		p.stall.Lock()
		time.AfterFunc(stall, p.stall.Unlock)
	}
	result := must(Run(t.Context(), data, load))
	// Only two requests were in flight, but the hundred due first each waited 500 ms or more.
	if result.Latency.Count != 1000 || result.Latency.P90 < (stall/2).Microseconds() {
		t.Errorf("the stall was not charged:\n%v", result)
	}
}

func TestRequestsNeverSentAreCharged(t *testing.T) {
	data, _ := startServer(t)
	load := shortLoad(Reads(1))
	load.Duration, load.Rate, load.Connections, load.Window = 100*time.Millisecond, 1e7, 1, 1
	result := must(Run(t.Context(), data, load))
	if result.Unsent == 0 || result.Latency.Count < 999_000 || result.Latency.P50 < catchUpTime.Microseconds() {
		t.Errorf("of a million requests:\n%v", result)
	}
}

func TestLostConnectionsAreCountedApart(t *testing.T) {
	data, c := startServer(t)
	p := startProxy(t, data.Server)
	data.Server = p.address
	d := must(Create(t.Context(), data))
	load := shortLoad(everything)
	load.Protocol, load.Interval = ZooKeeper, 100*time.Millisecond
	load.OnProgress = func(Progress) { p.cut() }
	result := must(d.Run(t.Context(), load))
	if result.Lost == 0 || result.Lost != result.Errors {
		t.Errorf("%d lost of %d errors, such as %s", result.Lost, result.Errors, result.FirstError)
	}
	if err := d.Audit(t.Context()); err != nil {
		t.Error(err)
	}
	if err := d.Remove(t.Context()); err != nil {
		t.Error(err)
	}
	expectNothingLeft(t, c)
}

func TestConnectionsAreSpreadEvenly(t *testing.T) {
	data, _ := startServer(t)
	a, b := startProxy(t, data.Server), startProxy(t, data.Server)
	data.Server = a.address + "," + b.address
	d := must(Create(t.Context(), data))
	beforeA, beforeB := a.connections(), b.connections()
	load := shortLoad(Reads(1))
	load.Connections = 20
	must(d.Run(t.Context(), load))
	if toA, toB := a.connections()-beforeA, b.connections()-beforeB; toA != 10 || toB != 10 {
		t.Errorf("the servers got %d and %d", toA, toB)
	}
}

func TestBadSettingsAreRefused(t *testing.T) {
	data, _ := startServer(t)
	for cause, spoil := range map[string]func(*Data, *Load){
		"keys":         func(d *Data, _ *Load) { d.Keys = 0 },
		"value size":   func(d *Data, _ *Load) { d.ValueSize = -1 },
		"chroot":       func(d *Data, _ *Load) { d.Server += "/missing" },
		"fanout":       func(d *Data, _ *Load) { d.Fanout = 0 },
		"duration":     func(_ *Data, l *Load) { l.Duration = 0 },
		"connections":  func(_ *Data, l *Load) { l.Connections = 0 },
		"window":       func(_ *Data, l *Load) { l.Window = 1 << 40 },
		"rate":         func(_ *Data, l *Load) { l.Rate = -5 },
		"distribution": func(_ *Data, l *Load) { l.Distribution = "normal" },
		"protocol":     func(_ *Data, l *Load) { l.Protocol = "http" },
		"weight":       func(_ *Data, l *Load) { l.Mix = Reads(2) },
	} {
		data, load := data, shortLoad(everything)
		spoil(&data, &load)
		if _, err := Run(t.Context(), data, load); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("a bad %s gave %v", cause, err)
		}
	}
}

// BenchmarkStandardLoad is for profiles of the generator, the client and the server together.
func BenchmarkStandardLoad(b *testing.B) {
	small, _ := startServer(b)
	data := DefaultData()
	data.Server = small.Server
	d := must(Create(b.Context(), data))
	for _, protocol := range []Protocol{ZooKeeper, Native} {
		for _, mix := range []Mix{Reads(1), Reads(0)} {
			b.Run(string(protocol)+"/"+mix.String(), func(b *testing.B) {
				load := DefaultLoad()
				load.Protocol, load.Mix, load.Warmup, load.Duration = protocol, mix, 0, 3*time.Second
				for b.Loop() {
					b.ReportMetric(must(d.Run(b.Context(), load)).Throughput, "requests/s")
				}
			})
		}
	}
}
