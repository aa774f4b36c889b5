package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/cmd/paddock/internal/shell"
	"github.com/paddock/paddock/internal/testkit/processtest"
	"github.com/paddock/paddock/internal/testkit/servertest"
	"github.com/paddock/paddock/server"
)

const asTestSuper = " --auth super:secret"

func testSuperDigest() string { return client.DigestACL(0, "super", "secret").ID }

func (o terminalUser) awaitHealth(want string) (status shell.Status) {
	o.t.Helper()
	servertest.Eventually(o.t, want, func() bool {
		i := o.run("status --json --timeout 3s")
		code := <-i.code
		status = decodeOutput[shell.Status](o.t, i.out.String())
		if code != map[string]int{"degraded": shell.ExitDegraded, "down": shell.ExitDown}[string(status.Health)] {
			o.t.Fatalf("exit code %d with %+v", code, status)
		}
		return string(status.Health) == want
	})
	return status
}

func TestStatusAsMembersFail(t *testing.T) {
	servers := servertest.StartEnsemble(t, 3, server.Config{SuperDigest: testSuperDigest()})
	o := terminalUser{t, servers.Addr()}
	for i, line := range o.awaitHealth("healthy").Servers {
		if line.ID == nil || *line.ID != uint64(i+1) || line.Role != servers[i].Mode() || line.Lag == nil {
			t.Errorf("server %d: %+v", i+1, line)
		}
	}
	o.run("member remove 3"+asTestSuper).exits(1, "reconfigEnabled=true")
	servers[0].Close()
	if status := o.awaitHealth("degraded"); len(status.Servers) != 3 {
		t.Errorf("got %+v", status)
	}
	servers[1].Close()
	servertest.Eventually(t, "the last server stops serving", func() bool { return servers[2].Mode() == "" })
	out := o.run("status").exits(shell.ExitDown, "")
	for text, want := range map[string]int{
		"unreachable (": 2, "down (no quorum)": 1, "so 1 more must return\nnext: start, reconnect or repair 1 of servers 1, 2;": 1,
	} {
		if strings.Count(out, text) != want {
			t.Errorf("want %q %d times in\n%s", text, want, out)
		}
	}
}

func TestGrowTransferAndShrink(t *testing.T) {
	var lines []string
	for id := 1; id <= 4; id++ {
		lines = append(lines, fmt.Sprintf("server.%d=%s:1;%s", id, processtest.FreeAddr(t), processtest.FreeAddr(t)))
	}
	start := func(id int) *server.Server {
		_, address, _ := strings.Cut(lines[id-1], ";")
		return servertest.Start(t, server.Config{
			ID: uint64(id), Members: lines[:max(id, 3)], ClientAddress: address, AdminAddress: "127.0.0.1:0",
			ReconfigEnabled: true, SuperDigest: testSuperDigest(),
		})
	}
	servers := server.Ensemble{start(1), start(2), start(3)}
	o := terminalUser{t, servers[0].Addr()}
	if status := o.awaitHealth("healthy"); len(status.Servers) != 3 {
		t.Fatalf("one address led to %+v", status)
	}
	o.run("member add "+lines[3]+asTestSuper).exits(1, "server 4 is not running")
	servers = append(servers, start(4))
	if err := servers[3].WaitReady(servertest.Context(t)); err != nil {
		t.Fatal(err)
	}
	o.run("member add "+lines[3]).exits(shell.ExitDenied, "super user")
	if out := o.run("member add "+lines[3]+asTestSuper).exits(0, ""); strings.Count(out, ":participant;") != 4 {
		t.Fatalf("members: %s", out)
	}
	o.awaitHealth("healthy")

	transfer := "member transfer 4 --admin " + servers.Leader().Config().AdminAddress
	o.run(transfer).exits(shell.ExitDenied, "super user")
	o.run(transfer+" --sasl"+asTestSuper).exits(shell.ExitUsage, "leave out --sasl")
	o.run("member transfer 4 --admin "+servers[3].Config().AdminAddress+asTestSuper).exits(shell.ExitConflict, fmt.Sprint("the leader, server ", servers.Leader().Config().ID))
	o.run("member transfer 9 --admin "+servers[3].Config().AdminAddress).exits(1, "no such follower")
	o.prints(transfer+asTestSuper, "server 4 at "+servers[3].Addr()+" leads\n")
	if mode := servers[3].Mode(); mode != "leader" {
		t.Fatalf("server 4 is %q", mode)
	}
	o.awaitHealth("healthy")

	o.run("member remove 9"+asTestSuper).exits(1, "not a member")
	o.run("member remove 1 2 3"+asTestSuper).exits(1, "two voters")
	o.run("member remove 2"+asTestSuper).exits(0, "")
	if members := decodeOutput[[]struct{ ID int }](t, o.run("member list --json").exits(0, "")); fmt.Sprint(members) != "[{1} {3} {4}]" {
		t.Errorf("members: %v", members)
	}
}
