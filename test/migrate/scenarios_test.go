//go:build trial && compat

package migrate

import (
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit/servertest"
)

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

func TestTakeOverAfterTurningBack(t *testing.T) {
	// Unlike the default layer, Netty binds its port only after ZooKeeper has opened its files.
	s := smallSite(3, "serverCnxnFactory=org.apache.zookeeper.server.NettyServerCnxnFactory")
	all := s.start(t)
	w := startWriters(t, all.addr())
	all.standBy()
	order := all.withLeaderAt(0)
	order[:1].switchOver(syscall.SIGTERM, w)

	h := order[0]
	h.launchApache()
	h.wantApacheLockedOut()
	h.paddock.Terminate()
	h.launchApache()
	h.apache.WaitServing()
	w.awaitProgress()

	// Its first import is stale by now, and it is needed for the first quorum.
	h.paddock.Start()
	h.awaitLog(readyLine, 2)
	for _, h := range order[:2] {
		h.stopApache(syscall.SIGKILL)
	}
	h.awaitLog(`msg="imported ZooKeeper's data`, 2)
	w.awaitProgress()
	order[2:].switchOver(syscall.SIGTERM, w)
	w.wantNothingLost(all, fewZnodes)
}
