package main

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/spf13/cobra"
)

func TestMemoryLimitFollowsTheCgroupUnlessItIsSet(t *testing.T) {
	failing := func(err error) memlimit.Provider { return func() (uint64, error) { return 0, err } }
	file := filepath.Join(t.TempDir(), "zoo.cfg")
	if err := os.WriteFile(file, []byte("dataDir=/data\nclientPort=2181\nmemoryLimit=0\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	large := memlimit.Limit(5 << 30)
	for name, c := range map[string]struct {
		args    []string
		servers int
		cgroup  memlimit.Provider
		wantMiB int64
		logged  string
	}{
		"large":           {nil, 1, large, 3696, `memoryLimit="3.6 GiB" cgroup="5.0 GiB"`},
		"small":           {nil, 1, memlimit.Limit(256 << 20), 128, `memoryLimit="128 MiB"`},
		"three servers":   {nil, 3, memlimit.Limit(3 << 30), 512, `memoryLimit="512 MiB"`},
		"set by a flag":   {[]string{"--set", "memoryLimit=1MiB"}, 1, large, 1, ""},
		"off in the file": {[]string{"--config", file}, 1, large, 0, ""},
		"unlimited":       {nil, 1, failing(memlimit.ErrNoLimit), 0, ""},
		"unreadable":      {nil, 1, failing(errors.New("no mountinfo")), 0, "no mountinfo"},
	} {
		t.Run(name, func(t *testing.T) {
			var flags settings
			var log bytes.Buffer
			cmd := &cobra.Command{}
			cmd.SetErr(&log)
			flags.register(cmd)
			if err := cmd.ParseFlags(c.args); err != nil {
				t.Fatal(err)
			}
			cfg, err := flags.loadForServers(cmd, c.servers, c.cgroup)
			if err != nil || cfg.MemoryLimit != c.wantMiB<<20 {
				t.Errorf("memoryLimit is %d, with the error %v", cfg.MemoryLimit, err)
			}
			if !strings.Contains(log.String(), c.logged) || c.logged == "" && strings.Contains(log.String(), "cgroup") {
				t.Errorf("the log says %q", log.String())
			}
		})
	}
}
