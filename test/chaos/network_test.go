//go:build chaos && linux

package chaos

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/paddock/paddock/internal/testkit/processtest"
)

const (
	// clients is the index, after the servers', of the test process itself.
	clients = serverCount
	// outerNamespace names the variable that tells the inner process which network it must not be in.
	outerNamespace = "CHAOS_OUTER_NAMESPACE"
)

// isolate runs the test again in new network and mount namespaces, and reports
// whether this is that inner run. All that it mounts, names or links goes with
// it, however it ends, and each process dies with its parent.
func isolate(t *testing.T) (inside bool) {
	own, err := os.Readlink("/proc/self/ns/net")
	must(t, err)
	if outer := os.Getenv(outerNamespace); outer != "" && outer != own {
		must(t, syscall.Mount("tmpfs", "/run", "tmpfs", 0, "size=1g")) // `ip netns` keeps its names here
		t.Setenv("TMPDIR", "/run")
		return true
	}
	if os.Geteuid() != 0 {
		t.Fatal("making namespaces needs root")
	}
	processtest.Binary(t) // while modules can still be fetched
	released := processtest.BuildFirstRelease(t)
	runtime.LockOSThread()
	inner := exec.Command(os.Args[0], os.Args[1:]...)
	inner.Env = append(os.Environ(), outerNamespace+"="+own, releasedBinary+"="+released)
	inner.Stdout, inner.Stderr = os.Stdout, os.Stderr
	inner.SysProcAttr = &syscall.SysProcAttr{
		Unshareflags: syscall.CLONE_NEWNET | syscall.CLONE_NEWNS,
		Pdeathsig:    syscall.SIGKILL,
	}
	must(t, inner.Run())
	return false
}

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func runWithInput(t *testing.T, input, command string, args ...string) {
	t.Helper()
	cmd := exec.Command(command, args...)
	cmd.Stdin = strings.NewReader(input)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
}

func host(index int) string      { return fmt.Sprint("10.77.0.", index+1) }
func namespace(index int) string { return fmt.Sprintf("paddock-%d-%d", os.Getpid(), index+1) }

// link is one direction between two hosts.
type link struct{ from, to int }

// network is a bridge in the test's namespace, with a namespace on it for each server.
type network struct {
	t      *testing.T
	cuts   map[link]int // by how many faults
	slowed [serverCount]int
}

func newNetwork(t *testing.T) *network {
	hub := fmt.Sprintf("link set lo up\nlink add hub up type bridge\naddress add %s/24 dev hub\n", host(clients))
	runWithInput(t, hub, "ip", "-batch", "-")
	for i := range serverCount {
		const port = "netns add %s\nlink add port%d up master hub type veth peer name eth0 netns %[1]s\n"
		runWithInput(t, fmt.Sprintf(port, namespace(i), i), "ip", "-batch", "-")
		inside := fmt.Sprintf("link set lo up\nlink set eth0 up\naddress add %s/24 dev eth0\n", host(i))
		runWithInput(t, inside, "ip", "-netns", namespace(i), "-batch", "-")
	}
	return &network{t: t, cuts: map[link]int{}}
}

// cut silently drops the packets on links, until heal.
func (n *network) cut(links []link) (heal func()) {
	n.change(links, 1)
	return func() { n.change(links, -1) }
}

func (n *network) change(links []link, by int) {
	for _, l := range links {
		n.cuts[l] += by
	}
	var rules strings.Builder
	for l, faults := range n.cuts {
		if faults > 0 {
			fmt.Fprintf(&rules, "ip saddr %s ip daddr %s drop\n", host(l.from), host(l.to))
		}
	}
	script := "table bridge chaos\nflush table bridge chaos\ntable bridge chaos {\n"
	for _, hook := range []string{"input", "forward", "output"} {
		script += fmt.Sprintf("chain %s {\ntype filter hook %[1]s priority 0\n%s}\n", hook, &rules)
	}
	runWithInput(n.t, script+"}\n", "nft", "-f", "-")
}

// slow limits all that a server sends and receives, behind a queue of a second, until heal.
func (n *network) slow(server, megabits int) (heal func()) {
	both := func(command, qdisc string) {
		runWithInput(n.t, fmt.Sprintf("qdisc %s dev port%d root %s\n", command, server, qdisc), "tc", "-batch", "-")
		inside := fmt.Sprintf("qdisc %s dev eth0 root %s\n", command, qdisc)
		runWithInput(n.t, inside, "tc", "-netns", namespace(server), "-batch", "-")
	}
	n.slowed[server]++
	both("replace", fmt.Sprintf("tbf rate %dmbit burst 16kb latency 1s", megabits))
	return func() {
		n.slowed[server]--
		if n.slowed[server] == 0 {
			both("delete", "")
		}
	}
}

func linksFrom(from, to []int) (links []link) {
	for _, a := range from {
		for _, b := range to {
			links = append(links, link{a, b})
		}
	}
	return links
}

func linksBetween(a, b []int) []link { return append(linksFrom(a, b), linksFrom(b, a)...) }
