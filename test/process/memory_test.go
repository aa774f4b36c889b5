//go:build linux

package process

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/paddock/paddock/internal/testkit/processtest"
	"github.com/paddock/paddock/internal/testkit/servertest"
)

const (
	memoryCap = 512 << 20
	// mappedCapKiB is enforced by the system. It counts untouched pages too, so it is the larger.
	mappedCapKiB = 2 * memoryCap * processtest.Overhead >> 10
)

// startCapped starts a server that dies, and spares the machine, if a limit fails to hold.
func startCapped(t *testing.T, settings ...string) *processtest.Server {
	t.Helper()
	s := processtest.New(t, 1, settings...)
	s.Wrap = []string{"sh", "-c", fmt.Sprintf(`ulimit -d %d && exec "$@"`, mappedCapKiB), "sh"}
	s.Start()
	// Asking the server would use up one of its connections.
	servertest.Eventually(t, "the server listens", func() bool { return strings.Contains(s.Log(), "listening") })
	return s
}

// memoryOf returns a figure of a process's memory in bytes, such as VmRSS.
func memoryOf(t *testing.T, s *processtest.Server, figure string) int {
	t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.Pid()))
	if err != nil {
		t.Fatal(err)
	}
	_, rest, _ := strings.Cut(string(status), figure+":")
	var kilobytes int
	if _, err := fmt.Sscan(rest, &kilobytes); err != nil {
		t.Fatal(err)
	}
	return kilobytes << 10
}

// checkPeak fails if the server has ever held more than limit bytes.
func checkPeak(t *testing.T, s *processtest.Server, limit int) {
	t.Helper()
	limit *= processtest.Overhead
	peak := memoryOf(t, s, "VmHWM")
	t.Logf("the server's memory peaked at %d MiB", peak>>20)
	if peak > limit {
		t.Errorf("that is over %d MiB", limit>>20)
	}
}
