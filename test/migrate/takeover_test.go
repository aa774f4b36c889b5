//go:build compat

package migrate

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit/servertest"
)

const fewZnodes = 2000

func smallSite(size int, config ...string) site {
	return site{size: size, znodes: fewZnodes, config: append(config, "tickTime=400", "snapCount=300", "preAllocSize=256")}
}

func TestTakeOverWithTheLeaderKilledFirst(t *testing.T) {
	all := smallSite(3).start(t)
	w := startWriters(t, all.addr())
	java := startJavaClient(t, all.addr())
	all.standBy()
	w.awaitProgress()
	all.withLeaderAt(0).switchOver(syscall.SIGKILL, w)
	java.wantSessionAndWatch(w.clients[0])
	w.wantNothingLost(all, fewZnodes)
}

func TestTakeOverWithTheLeaderStoppedLast(t *testing.T) {
	s := smallSite(4)
	s.observers = 1
	all := s.start(t)
	w := startWriters(t, all.addr())
	all.standBy()
	w.awaitProgress()
	// The observer switches before a majority has, and must not count towards one.
	voters, observer := all[:3].withLeaderAt(2), all[3]
	hosts{observer, voters[0]}.switchOver(syscall.SIGTERM, w)
	if logs := observer.paddock.Log() + voters[0].paddock.Log(); strings.Contains(logs, "msg=leading") {
		t.Errorf("Paddock has a leader beside ZooKeeper's:\n%s", logs)
	}
	voters[1:].switchOver(syscall.SIGTERM, w)
	w.wantNothingLost(all, fewZnodes)
}

func TestTakeOverOfOneServer(t *testing.T) {
	all := smallSite(1, "dataLogDir="+t.TempDir()).start(t)
	h := all[0]
	w := startWriters(t, all.addr())
	all.standBy()

	// A Paddock that is stopped while it waits leaves nothing.
	if code := h.paddock.Terminate(); code != 0 {
		t.Errorf("it exits with %d", code)
	}
	if left, _ := os.ReadDir(h.paddock.DataDir); len(left) != 2 {
		t.Errorf("beside myid and version-2, there is more in %v", left)
	}
	w.awaitProgress()
	h.paddock.Start()
	h.awaitLog(readyLine, 2)
	all.switchOver(syscall.SIGKILL, w)

	// The flag may stay.
	h.paddock.Terminate()
	h.paddock.Start()
	w.awaitProgress()
	w.wantNothingLost(all, fewZnodes)
}

func TestTakeOverAfterAnElectionAndSnapshots(t *testing.T) {
	s := smallSite(3)
	s.javaFlags = []string{"-Dzookeeper.forceSnapshotSync=true"}
	all := s.start(t)
	old := all.leader()
	others := all.without(old)
	w := startWriters(t, others.addr())
	all.standBy()

	// A paused leader keeps its ports. It comes back as a follower, and is sent a snapshot.
	old.apache.Signal(syscall.SIGSTOP)
	servertest.Eventually(t, "the others elect a leader", func() bool {
		return others[0].apache.Field("Mode") == "leader" || others[1].apache.Field("Mode") == "leader"
	})
	w.awaitProgress()
	old.apache.Signal(syscall.SIGCONT)
	old.awaitLog("reading ZooKeeper's files again", 1)
	servertest.Eventually(t, "ZooKeeper takes snapshots", func() bool {
		taken, _ := filepath.Glob(others[0].paddock.DataDir + "/version-2/snapshot.*")
		return len(taken) >= 6
	})
	append(hosts{old}, others...).switchOver(syscall.SIGKILL, w)
	w.wantNothingLost(all, fewZnodes)
}

func TestTakeOverKeepsZooKeeperFromComingBack(t *testing.T) {
	all := smallSite(3).start(t)
	w := startWriters(t, all.addr())
	all.standBy()
	for _, h := range all.withLeaderAt(1) {
		h.stopApache(syscall.SIGKILL)
		h.launchApache() // at once, as a supervisor does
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
		w.awaitProgress()
	}
	// The failed starts have written nothing that would stop a restart.
	all[0].paddock.Terminate()
	all[0].paddock.Start()
	w.awaitProgress()
	w.wantNothingLost(all, fewZnodes)
}

func TestTakeOverAfterAReconfig(t *testing.T) {
	all := smallSite(3, "reconfigEnabled=true", "skipACL=yes").start(t)
	order := all.withLeaderAt(1)
	removed, staying := order[2], order[:2]
	w := startWriters(t, staying.addr())
	staying.standBy()
	_, err := w.clients[0].Reconfig(servertest.Context(t), client.Reconfiguration{Leaving: []string{fmt.Sprint(removed.paddock.ID)}})
	must(t, err)
	for _, h := range staying {
		h.awaitLog(readyLine, 2)
	}
	for _, h := range staying {
		h.stopApache(syscall.SIGTERM)
	}
	w.awaitProgress()
	members, err := w.clients[0].Membership(servertest.Context(t))
	must(t, err)
	if strings.Count(string(members.Data), "server.") != 2 {
		t.Errorf("the members are\n%s", members.Data)
	}
	w.wantNothingLost(staying, fewZnodes)
}
