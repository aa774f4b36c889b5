package main

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/cmd/paddock/internal/shell"
	"github.com/paddock/paddock/internal/testkit/servertest"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/server"
)

func expectParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

func TestFindAndKillAClient(t *testing.T) {
	var log transcript
	e := servertest.StartEnsemble(t, 3, server.Config{
		AdminAddress: "127.0.0.1:0", AdminCommandURL: "/zk", SuperDigest: testSuperDigest(),
		Logger: slog.New(slog.NewTextHandler(&log, nil)),
	})
	followers := slices.DeleteFunc(slices.Clone(e), func(s *server.Server) bool { return s.Mode() == "leader" })
	o := terminalUser{t, e.Addr()}
	ctx := servertest.Context(t)
	culprit := servertest.Connect(t, followers[0].Addr(), client.WithDigest("bot\x1b[2J", "pw"))
	id := txn.Hex(culprit.Session().ID)
	if _, err := culprit.Create(ctx, "/lock", nil, client.Ephemeral()); err != nil {
		t.Fatal(err)
	}
	if _, err := culprit.Watch(ctx, "/lock"); err != nil {
		t.Fatal(err)
	}
	top := func(flags string) string {
		for range 100 {
			culprit.GetAsync(ctx, "/lock")
			culprit.GetAsync(ctx, "/lock")
			_, _ = culprit.Get(ctx, "/absent")
		}
		return o.run("top --interval 1m"+flags).exits(0, "")
	}

	r := decodeOutput[shell.TopReport](t, top(" --json"+asTestSuper))
	for _, table := range r.Clients() {
		if c := (*table)[0]; c.Session != id || c.Identity != "digest:bot\x1b[2J" || c.Server != fmt.Sprint(followers[0].Config().ID) {
			t.Errorf("the first of a table is %+v", c)
		}
	}
	if len(r.Servers) != 3 || r.Paths[0].Path != "/lock" || r.Paths[1].Path != "/absent" {
		t.Errorf("%+v", r)
	}
	expectParts(t, top(asTestSuper), id, `digest:bot\x1b[2J`, "does not exist", "/absent\n", "/*\n")
	if out := top(" --auth alice:other"); !strings.Contains(out, "/lock\n") || strings.Contains(out, "bot") || strings.Contains(out, "/absent") {
		t.Errorf("an ordinary user sees:\n%s", out)
	}
	if out := top(" --json -n 2 --interval 100ms --admin " + followers[0].AdminAddr() + "/zk"); strings.Count(out, "\n") != 2 {
		t.Errorf("two reports: %s", out)
	}

	expectParts(t, o.run("session list"+asTestSuper).exits(0, ""), id, `digest:bot\x1b[2J`)
	expectParts(t, o.run("session list "+id).exits(0, ""), "127.0.0.1:", "Ephemerals of "+id+":\n/lock\n")
	o.run("session kill "+id).exits(shell.ExitDenied, "super user")
	o.run("session kill "+id+" --auth alice:other").exits(shell.ExitDenied, "super user")
	o.run("session kill "+id+" --admin "+followers[0].AdminAddr()+"/zk"+asTestSuper).exits(shell.ExitConflict, "not the leader")
	o.prints("get /lock", "")
	if out := o.run("session kill 0x7 "+id+asTestSuper).exits(shell.ExitNoNode, "0x7: there is no such session"); out != "killed "+id+"\n" {
		t.Errorf("printed %q", out)
	}
	o.run("get /lock").exits(shell.ExitNoNode, "")
	servertest.Eventually(t, "no member lists it", func() bool { return <-o.run("session list "+id).code == shell.ExitNoNode })
	servertest.Eventually(t, "the client hears", func() bool { return errors.Is(culprit.Err(), client.ErrSessionExpired) })

	o.run("log-level debug").exits(shell.ExitDenied, "super user")
	o.start(strings.NewReader("addauth digest super:secret\nlog-level warn"), "shell").exits(0, "")
	o.prints("log-level", "server 1: warn\nserver 2: warn\nserver 3: warn\n")
	servertest.Eventually(t, "all is logged", func() bool {
		return strings.Count(log.String(), "from=info to=warn") == 3 && strings.Contains(log.String(), "killing a session")
	})

	followers[0].Close()
	expectParts(t, o.run("top --interval 1m").exits(0, ""), followers[0].Addr()+" is missing")
	o.run("log-level info"+asTestSuper).exits(1, "only 2 of 3")
}

func TestTopWithoutAnAdminPort(t *testing.T) {
	o := terminalUser{t, servertest.Start(t, server.Config{}).Addr()}
	o.run("top").exits(1, "no admin port")
	for line, want := range map[string]string{
		"top --rows 0": "--rows", "top --interval 1ms": "--interval", "top --admin 99999": "--admin", "session kill me": "not a session id",
		"log-level loud": "not debug", "du --sort age": "--sort", "du -d -1": "negative",
	} {
		o.run(line).exits(shell.ExitUsage, want)
	}
}

// A session needs a write, which would hang in just the incidents that top is for.
func TestSuperUsersTopNeedsNoSession(t *testing.T) {
	s := servertest.Start(t, server.Config{AdminAddress: "127.0.0.1:0", SuperDigest: testSuperDigest()})
	out := terminalUser{t, s.Addr()}.run("top --json --admin "+s.AdminAddr()+asTestSuper).exits(0, "")
	expectParts(t, out, `"superUser":true`, `"byRequests":[]`, `"byBytes":[]`)
}

func TestTopWaitsOnceForAHungServer(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	var asked atomic.Int32
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			defer conn.Close()
			asked.Add(1)
		}
	}()
	address := listener.Addr().String()
	terminalUser{t, address}.run("top --timeout 300ms").exits(shell.ExitUnreachable, "paddock: "+address+": no answer in 300ms")
	if asked.Load() > 1 {
		t.Errorf("it waited for %d connections in turn", asked.Load())
	}
}

func TestTopGoesOnWithoutAHungServer(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, server.Config{AdminAddress: "127.0.0.1:0"})
	hung := silentListener(t).Addr().String()
	o := terminalUser{t, hung + "," + s.Addr()}
	out := o.run("top --json --count 3 --interval 100ms --timeout 1h").exits(0, "")
	if strings.Count(out, "\n") != 3 {
		t.Errorf("three reports: %s", out)
	}
	for line := range strings.Lines(out) {
		r := decodeOutput[shell.TopReport](t, line)
		if len(r.Servers) != 1 || len(r.Missing) != 1 || r.Missing[0].Server != hung {
			t.Errorf("got %s", line)
		}
	}
}

func TestPasswordDoesNotLeaveTLSUnasked(t *testing.T) {
	store := server.TLSStore{Location: writeSelfSigned(t)}
	s := servertest.Start(t, server.Config{
		SecureClientAddress: "127.0.0.1:0", ClientTLS: &server.TLSConfig{KeyStore: store, TrustStore: store},
		AdminAddress: "127.0.0.1:0", SuperDigest: testSuperDigest(),
	})
	o := terminalUser{t, s.Config().SecureClientAddress}
	flags := " --tls-ca=" + store.Location + " --tls-cert=" + store.Location + asTestSuper
	o.run("log-level warn"+flags).exits(shell.ExitDenied, "in the clear")
	o.run("history / --admin "+s.AdminAddr()+flags).exits(0, "")
	expectParts(t, o.run("top --json"+flags).exits(0, ""), `"superUser":false`)
	expectParts(t, o.run("top --json --admin "+s.AdminAddr()+flags).exits(0, ""), `"superUser":true`)
}

func TestShellKeepsTheSuperUserForTheAdminPort(t *testing.T) {
	s := servertest.Start(t, server.Config{AdminAddress: "127.0.0.1:0", SuperDigest: testSuperDigest()})
	o := terminalUser{t, s.Addr()}
	const laterUser = "addauth digest bob:pw\nlog-level warn"
	o.pipes(laterUser, "shell"+asTestSuper).exits(0, "")
	o.pipes("addauth digest super:secret\n"+laterUser, "shell --auth ann:pw").exits(0, "")
}
