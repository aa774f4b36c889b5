// Package soak keeps three real servers under steady churn, and checks that what
// they use levels off. It runs only with -soak.
package soak

import (
	"context"
	"flag"
	"fmt"
	"net"
	"strings"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/paddock/paddock/internal/testkit/processtest"
)

var length = flag.Duration("soak", 0, "how long the churn lasts")

const (
	maxSamples = 360
	// A shorter run is mostly warming up: it tries the test, and its verdict says little.
	conclusiveLength = 10 * time.Minute
)

func TestSoak(t *testing.T) {
	if *length == 0 {
		t.Skip("run make soak")
	}
	var servers []*processtest.Server
	var probes []*probe
	for id := 1; id <= 3; id++ {
		admin := processtest.FreeAddr(t)
		_, port, _ := net.SplitHostPort(admin)
		s := processtest.New(t, id, "admin.enableServer=true", "admin.serverPort="+port, "peerTimeout=5000",
			"snapSizeLimitInKb=8192", "logRetainBytes=8MiB", "znode.container.checkIntervalMs=1000")
		servers = append(servers, s)
		probes = append(probes, &probe{server: s, admin: admin})
	}
	for _, s := range servers {
		for _, member := range servers {
			s.Configure(member.Line())
		}
		s.Start()
	}
	for _, s := range servers {
		s.WaitServing()
	}

	c := newChurn(t, servers)
	ctx, stop := context.WithTimeout(t.Context(), *length)
	defer c.running.Wait()
	defer stop()
	c.start(ctx)
	for tick := time.Tick(max(*length/maxSamples, time.Second)); ctx.Err() == nil && !t.Failed(); <-tick {
		for _, p := range probes {
			p.sample(t)
		}
	}
	stop()
	c.running.Wait()
	c.report()
	if !t.Failed() {
		checkLevels(t, probes)
	}
}

func checkLevels(t *testing.T, probes []*probe) {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "server\tfloor of\tfirst third\tsecond\tlast\tmay rise by\t")
	for _, p := range probes {
		if n := len(p.series[0]); n < 12 {
			t.Fatalf("server %d gave only %d samples", p.server.ID, n)
		}
		for i, g := range gauges {
			thirds := floors(p.series[i])
			verdict := "level"
			if !levelsOff(p.series[i], g.slack) {
				verdict = "RISING"
				t.Fail()
			}
			fmt.Fprintf(table, "%d\t%s\t%.1f\t%.1f\t%.1f\t%.0f\t%s\n",
				p.server.ID, g.name, thirds[0], thirds[1], thirds[2], g.slack, verdict)
		}
		snapshots := p.rise("snapshottime_count")
		cpu := p.rise("process_cpu_seconds_total")
		t.Logf("server %d took %.0f snapshots and used %.0f s of CPU", p.server.ID, snapshots, cpu)
		if snapshots < length.Minutes() {
			t.Error("that is too few snapshots to show anything")
		}
	}
	table.Flush()
	t.Logf("\n%s", &text)
	if t.Failed() && *length < conclusiveLength {
		t.Logf("memory can still be warming up in a run of under %v", conclusiveLength)
	}
}
