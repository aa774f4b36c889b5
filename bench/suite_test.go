package bench

import (
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/disk"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/server"
)

func tinyOptions(t *testing.T, only ...string) Options {
	o := QuickOptions()
	o.Only, o.Duration, o.Warmup, o.Scale, o.PaddockOnly, o.Dir = only, 100*time.Millisecond, 0, 0.002, true, t.TempDir()
	return o
}

func TestRunningServersAreMeasuredAndLeftClean(t *testing.T) {
	servers, err := server.StartEnsemble(3, server.Config{DataDir: t.TempDir(), ClientAddress: "127.0.0.1:0", Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	defer servers.Close()
	o := tinyOptions(t, "throughput", "failover", "ensemble", "paper-barriers")
	o.PaddockServers = servers.Addr() + "," // an empty entry is no fourth server
	report, err := Run(t.Context(), o)
	if err != nil || report.Err() != nil {
		t.Fatal(err, report.Err())
	}
	var experiments []string
	for _, m := range report.Measurements {
		experiments = appendNew(experiments, m.Experiment)
	}
	if !slices.Equal(experiments, []string{"ensemble", "paper-barriers"}) || !strings.Contains(report.Markdown(), "Do not quote") {
		t.Errorf("got\n%s", report.Markdown())
	}
	c, err := client.Connect(t.Context(), servers.Addr())
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	if names, err := c.Children(t.Context(), "/", client.Linearizable()); err != nil || !slices.Equal(names, []string{"zookeeper"}) {
		t.Errorf("the root holds %q: %v", names, err)
	}
}

func TestAServerThatCannotStartIsAFailureWithItsLog(t *testing.T) {
	o := tinyOptions(t)
	o.Paddock = filepath.Join(t.TempDir(), "broken")
	if err := os.WriteFile(o.Paddock, []byte("#!/bin/sh\necho out of order\nexit 1\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	trial := &trial{ctx: t.Context(), options: &o, system: system{name: paddock}}
	if err := throughput(trial); err == nil || !strings.Contains(err.Error(), "out of order") {
		t.Errorf("got %v", err)
	}
	if left, _ := os.ReadDir(o.Dir); len(left) > 0 {
		t.Errorf("%v is left behind", left)
	}
}

func TestTmpfsIsRefused(t *testing.T) {
	o := tinyOptions(t, "ceiling")
	o.Dir = "/dev/shm"
	if volume, err := disk.Usage(o.Dir); err != nil || volume.Fstype != "tmpfs" {
		t.Skip("no tmpfs here")
	}
	if _, err := Run(t.Context(), o); err == nil || !strings.Contains(err.Error(), "tmpfs") {
		t.Errorf("got %v", err)
	}
}

func TestBadOptionsAreRefused(t *testing.T) {
	for cause, spoil := range map[string]func(*Options){
		`"thruput"`: func(o *Options) { o.Only = []string{"thruput"} },
		"runs":      func(o *Options) { o.Runs = 0 },
		"duration":  func(o *Options) { o.Duration = 0 },
		"scale":     func(o *Options) { o.Scale = 0 },
		"layer":     func(o *Options) { o.ApacheLayers = []string{"epoll"} },
		"no server": func(o *Options) { o.ApacheOnly = true },
	} {
		o := tinyOptions(t, "ceiling")
		spoil(&o)
		if _, err := Run(t.Context(), o); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("want %s, got %v", cause, err)
		}
	}
}
