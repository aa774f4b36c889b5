package bench

import (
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
	o.Only = only
	o.Warmup, o.Duration = 0, 100*time.Millisecond
	o.Scale = 0.002
	o.PaddockOnly = true
	o.Dir = t.TempDir()
	return o
}

func TestRunningServersAreMeasuredAndLeftClean(t *testing.T) {
	servers, err := server.StartEnsemble(3, quietConfig(t))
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
	warned := strings.Contains(report.Markdown(), "Do not quote")
	if !slices.Equal(experiments, []string{"ensemble", "paper-barriers"}) || !warned {
		t.Errorf("got\n%s", report.Markdown())
	}
	c, err := client.Connect(t.Context(), servers.Addr())
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	names, err := c.Children(t.Context(), "/", client.Linearizable())
	if err != nil || !slices.Equal(names, []string{"zookeeper"}) {
		t.Errorf("the root holds %q: %v", names, err)
	}
}

func TestAServerThatCannotStartIsAFailureWithItsLog(t *testing.T) {
	o := tinyOptions(t)
	o.Paddock = filepath.Join(t.TempDir(), "broken")
	if err := os.WriteFile(o.Paddock, []byte("#!/bin/sh\necho out of order\nexit 1\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	trial := &trial{ctx: t.Context(), options: &o, system: system{name: paddock, binary: o.Paddock}}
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
		`"thruput"`:     func(o *Options) { o.Only = []string{"thruput"} },
		`"storms/hail"`: func(o *Options) { o.Only = []string{"storms/hail"} },
		"pairs":         func(o *Options) { o.Against, o.Pairs = "other", 0 },
		"two builds":    func(o *Options) { o.Against, o.PaddockServers = "other", "127.0.0.1:1" },
		"no-such-build": func(o *Options) { o.Against = filepath.Join(o.Dir, "no-such-build") },
		"runs":          func(o *Options) { o.Runs = 0 },
		"duration":      func(o *Options) { o.Duration = 0 },
		"scale":         func(o *Options) { o.Scale = 0 },
		"layer":         func(o *Options) { o.ApacheLayers = []string{"epoll"} },
		"no server":     func(o *Options) { o.ApacheOnly = true },
	} {
		o := tinyOptions(t, "ceiling")
		spoil(&o)
		if _, err := Run(t.Context(), o); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("want %s, got %v", cause, err)
		}
	}
}
