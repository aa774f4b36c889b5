//go:build compat

package migrate

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/paddock/paddock/internal/testkit/apachetest"
	"github.com/paddock/paddock/internal/testkit/processtest"
	"github.com/paddock/paddock/internal/testkit/servertest"
	"github.com/paddock/paddock/internal/zkdata"
	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/internal/znode/tree"
)

// host runs ZooKeeper and Paddock on one zoo.cfg.
type host struct {
	t            *testing.T
	paddock      *processtest.Server
	apache       *apachetest.Server
	electionAddr string
	role         string
	javaFlags    []string
}

// site describes a ZooKeeper installation.
type site struct {
	size      int
	observers int // among size, with the highest ids
	znodes    int // of 100 bytes, below /filler
	config    []string
	javaFlags []string
}

type hosts []*host

// start returns once every ZooKeeper serves.
func (s site) start(t *testing.T) (all hosts) {
	processtest.Binary(t) // so that no client writes during the build
	for id := 1; id <= s.size; id++ {
		p := processtest.New(t, id, "initLimit=60", "syncLimit=5", "maxSessionTimeout=60000")
		p.Configure(s.config...)
		p.Flags = []string{"--take-over"}
		writeFiller(t, p.DataDir, s.znodes)
		h := &host{t: t, paddock: p, electionAddr: processtest.FreeAddr(t), role: "participant", javaFlags: s.javaFlags}
		if id > s.size-s.observers {
			h.role = "observer"
		}
		all = append(all, h)
	}
	for _, h := range all {
		for _, member := range all {
			if s.size > 1 {
				h.paddock.Configure(member.line())
			}
		}
		h.launchApache()
	}
	for _, h := range all {
		h.apache.WaitServing()
	}
	return all
}

// writeFiller gives ZooKeeper a snapshot to start from, which is far quicker than creating the nodes.
func writeFiller(t *testing.T, dataDir string, znodes int) {
	b := state.NewBuilder()
	defer b.Close()
	put := func(path string, counter int) {
		must(t, b.PutNode([]byte(path), fmt.Appendf(nil, "%100s", path), nil, tree.Meta{Counter: int32(counter)}))
	}
	put("/filler", znodes)
	for i := range znodes {
		put(fmt.Sprint("/filler/", i), 0)
	}
	dir := filepath.Join(dataDir, zkdata.Subfolder)
	must(t, os.Mkdir(dir, 0o700))
	file, err := os.Create(filepath.Join(dir, zkdata.SnapshotName(0)))
	must(t, err)
	defer file.Close()
	out := bufio.NewWriter(file)
	must(t, zkdata.WriteSnapshot(out, b.State()))
	must(t, out.Flush())
	must(t, file.Sync())
}

func (h *host) line() string {
	_, electionPort, _ := net.SplitHostPort(h.electionAddr)
	return fmt.Sprintf("server.%d=%s:%s:%s;%s", h.paddock.ID, h.paddock.PeerAddr, electionPort, h.role, h.paddock.Addr)
}

func (h *host) launchApache() {
	p := h.paddock
	h.apache = apachetest.Launch(h.t, apachetest.Options{ConfigFile: p.Config, DataDir: p.DataDir, Address: p.Addr, JavaFlags: h.javaFlags})
}

func (h *host) stopApache(signal syscall.Signal) {
	h.apache.Signal(signal)
	<-h.apache.Exited()
}

// wantApacheLockedOut requires that a ZooKeeper which was just launched fails on its ports.
func (h *host) wantApacheLockedOut() {
	t := h.t
	select {
	case <-h.apache.Exited():
	case <-servertest.Context(t).Done():
		t.Fatalf("ZooKeeper runs again:\n%s", h.apache.Log())
	}
	if log := h.apache.Log(); !strings.Contains(log, "Address already in use") {
		t.Errorf("ZooKeeper exited with\n%s", log)
	}
	if l, err := net.Listen("tcp", h.electionAddr); err == nil {
		l.Close()
		t.Errorf("the election port of server %d is free", h.paddock.ID)
	}
}

// awaitLog waits until Paddock has logged text so many times.
func (h *host) awaitLog(text string, times int) {
	h.t.Helper()
	servertest.Eventually(h.t, fmt.Sprintf("server %d logs %q", h.paddock.ID, text), func() bool {
		if !h.paddock.Running() {
			h.t.Fatalf("server %d has exited", h.paddock.ID)
		}
		return strings.Count(h.paddock.Log(), text) >= times
	})
}

const readyLine = `msg="ready to take over`

func (all hosts) standBy() {
	for _, h := range all {
		h.paddock.Start()
	}
	for _, h := range all {
		h.awaitLog(readyLine, 1)
	}
}

func (all hosts) addr() string {
	var addresses []string
	for _, h := range all {
		addresses = append(addresses, h.paddock.Addr)
	}
	return strings.Join(addresses, ",")
}

func (all hosts) leader() (found *host) {
	servertest.Eventually(all[0].t, "ZooKeeper has a leader", func() bool {
		i := slices.IndexFunc(all, func(h *host) bool { return h.apache.Field("Mode") == "leader" })
		found = all[max(i, 0)]
		return i >= 0
	})
	return found
}

func (all hosts) without(gone *host) hosts {
	return slices.DeleteFunc(slices.Clone(all), func(h *host) bool { return h == gone })
}

// withLeaderAt orders the hosts so that ZooKeeper's leader has that index.
func (all hosts) withLeaderAt(i int) hosts {
	leader := all.leader()
	return slices.Insert(all.without(leader), i, leader)
}

// switchOver stops the ZooKeepers in order, each once all writers have got past the last.
func (all hosts) switchOver(signal syscall.Signal, w *writers) {
	for _, h := range all {
		h.stopApache(signal)
		h.awaitLog("msg=listening", 1)
		w.awaitProgress()
	}
}
