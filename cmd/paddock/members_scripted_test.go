package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/paddock/paddock/cmd/paddock/internal/shell"
	"github.com/paddock/paddock/internal/testkit/processtest"
	"github.com/paddock/paddock/internal/testkit/servertest"
	"github.com/paddock/paddock/server"
)

// plannedMembers are lines for servers that a test starts when it likes.
type plannedMembers []string

func planMembers(t *testing.T, count int) (lines plannedMembers) {
	for id := range count {
		lines = append(lines, fmt.Sprintf("server.%d=%s:1;%s", id, processtest.FreeAddr(t), processtest.FreeAddr(t)))
	}
	return lines
}

func (lines plannedMembers) start(t *testing.T, id int) *server.Server {
	_, address, _ := strings.Cut(lines[id], ";")
	return servertest.Start(t, server.Config{
		ID: uint64(id), Members: lines, ClientAddress: address, DataLogDir: t.TempDir(),
		StandaloneDisabled: true, ReconfigEnabled: true, SuperDigest: testSuperDigest(),
	})
}

func TestMemberSetWaitsGrowsAndShrinks(t *testing.T) {
	t.Parallel()
	lines := planMembers(t, 3)
	o := terminalUser{t, lines[:1].start(t, 0).Addr()}
	voters := func(i *invocation, want int) {
		t.Helper()
		if out := i.exits(0, ""); strings.Count(out, ":participant") != want {
			t.Fatalf("%q printed %s", i.args, out)
		}
	}
	voters(o.run("member set --wait 1m", lines[0]), 1)
	voters(o.run("member set --remove-only", lines...), 1)
	o.run("member set --wait 1m"+asTestSuper, lines[1:]...).exits(1, "none of the present voters")
	o.run("member set --wait 1m", lines[0], lines[0]).exits(shell.ExitUsage, "listed twice")
	o.run("member set"+asTestSuper, lines...).exits(1, "server 1 is not running")

	grow := o.run("member set --wait 1m"+asTestSuper, lines...)
	lines.start(t, 1)
	grow.says("waiting: server 2 is not running")
	voters(o.run("member list"), 1)
	lines.start(t, 2)
	voters(grow, 3)

	o.run("member set --wait 1m", lines[0]).exits(shell.ExitDenied, "super user")
	voters(o.run("member set --wait 1m --remove-only"+asTestSuper, lines[0]), 1)
}

func TestMemberSetKeepsTheShellsEphemerals(t *testing.T) {
	t.Parallel()
	lines := planMembers(t, 2)
	o := terminalUser{t, lines[:1].start(t, 0).Addr()}
	grow := o.script("addauth digest super:secret", "create -e /mine", "member set --wait 1m "+strings.Join(lines, " "), "get /mine")
	grow.says("waiting: server 1 is not running")
	lines.start(t, 1)
	grow.exits(0, "")
}

func TestAwaitSpareHoldsOnlyAServerThatKeepsTheQuorum(t *testing.T) {
	t.Parallel()
	lines := planMembers(t, 3)
	servers := server.Ensemble{lines.start(t, 0), lines.start(t, 1), lines.start(t, 2)}
	o := terminalUser{t, servers[2].Addr()}
	o.awaitHealth("healthy")
	o.run("member await-spare --settle 0s").exits(0, "can spare")
	terminalUser{t, servers.Addr()}.run("member await-spare").exits(shell.ExitUsage, "only the server")

	servers[0].Close()
	o.awaitHealth("degraded")
	o.run("member await-spare --wait 0s --settle 1m").exits(shell.ExitDegraded, "the voters [0] do not serve")
	held := o.run("member await-spare --settle 1s")
	held.says("the quorum needs this server")
	servers[0] = servertest.Start(t, servers[0].Config())
	held.exits(0, "can spare")

	servers[0].Close()
	servers[1].Close()
	o.awaitHealth("down")
	o.run("member await-spare --settle 0s").exits(0, "")
	single := servertest.Start(t, server.Config{})
	terminalUser{t, single.Addr()}.run("member await-spare --settle 0s").exits(0, "cannot help")
	silent := servertest.Start(t, server.Config{FourLetterWords: []string{"srvr"}})
	terminalUser{t, silent.Addr()}.run("member await-spare").exits(1, "4lw.commands.whitelist")
}

func TestRejoinAfterALostLog(t *testing.T) {
	t.Parallel()
	o, lines := operator{t}, planMembers(t, 3)
	servers := server.Ensemble{lines.start(t, 0), lines.start(t, 1), lines.start(t, 2)}
	o.create(servertest.Connect(t, servers.Addr()), "/kept", "")
	o.wantRoot(servers[0], "kept zookeeper")
	cfg := servers[0].Config()
	o.check(servers[0].Close())
	rejoin := []string{"rejoin", "--data-dir", cfg.DataDir, "--data-log-dir", cfg.DataLogDir, "--set", "myid=0"}
	for _, line := range lines {
		rejoin = append(rejoin, "--set", line)
	}
	if out := o.run(rejoin...); !strings.Contains(out, "nothing has changed") {
		t.Errorf("with its log: %s", out)
	}
	o.check(os.RemoveAll(cfg.DataLogDir))
	if _, err := server.Start(cfg); err == nil || !strings.Contains(err.Error(), "paddock rejoin") {
		t.Fatalf("without its log: %v", err)
	}
	o.run(rejoin...)
	o.wantRoot(servertest.Start(t, cfg), "kept zookeeper")
}
