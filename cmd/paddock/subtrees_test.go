package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/paddock/paddock/cmd/paddock/internal/shell"
	"github.com/paddock/paddock/internal/testkit/servertest"
	"github.com/paddock/paddock/server"
)

func (o terminalUser) script(lines ...string) *invocation {
	return o.start(strings.NewReader(strings.Join(lines, "\n")), "shell")
}

func (o terminalUser) scriptPrints(want string, lines ...string) {
	o.t.Helper()
	if got := o.script(lines...).exits(0, ""); got != want {
		o.t.Fatalf("%q printed %q, want %q", lines, got, want)
	}
}

func checkUsage(t *testing.T, o terminalUser) {
	o.fill("/du/wide", 4200)
	o.script("create -p /du/a/b/c 12345", "create /du/a/d 678", "create /du/a-z x auth::cdrwa").exits(1, "line 3")
	o.script("addauth digest du:pw", "create /du/a-z x auth::cdrwa").exits(0, "")
	sizes := func(flags string, code int) string {
		return fmt.Sprint(decodeOutput[[]shell.Usage](t, o.run("du /du --json "+flags).exits(code, "")))
	}
	if got := sizes("--auth du:pw", 0); got != "[{/du 4207 9 0 false} {/du/a 4 8 0 false} {/du/a-z 1 1 0 false} {/du/wide 4201 0 0 false}]" {
		t.Error(got)
	}
	if got := sizes("--auth du:pw -d 2 --sort nodes --rows 3", 0); !strings.HasSuffix(got, "} {/du/wide 4201 0 0 false} {/du/a 4 8 0 false} {/du/a/b 2 5 0 false}]") {
		t.Error(got)
	}
	o.run("create /du/a-z/secret --auth du:pw").exits(0, "")
	if out := o.run("du /du -d 2").exits(shell.ExitDenied, "incomplete"); strings.Contains(out, "secret") || !strings.Contains(out, "4,207+") {
		t.Errorf("a stranger sees:\n%s", out)
	}
	terminalUser{t, o.address + "/du/a"}.prints("du --json --rows 1", `[{"path":"/","nodes":4,"bytes":8,"ephemerals":0},{"path":"/b","nodes":2,"bytes":5,"ephemerals":0}]`+"\n")
	o.run("du /du/none").exits(shell.ExitNoNode, "")
}

func checkMulti(t *testing.T, o terminalUser) {
	o.scriptPrints("/m\n/m/job-0000000000\ntwo words\n", `multi 'create /m' 'create -s /m/job-' "set /m 'two words' -v 0"`, "get /m")
	o.run("multi", "rm /m/job-0000000000", "check /m -v 0").exits(shell.ExitConflict, "operation 2 failed")
	o.run("multi", "rm /m/job-0000000000", "get /m").exits(shell.ExitUsage, "operation 2")
	o.run("multi", "rm /m/job-0000000000", "rm m").exits(shell.ExitUsage, "not a path")
	o.run("multi").exits(shell.ExitUsage, "no operations")
	out := o.start(strings.NewReader("\ufeff# both\r\nrm /m/job-0000000000\r\n\r\ndelete /m -v 1\r\n"), "multi --json").exits(0, "")
	if out != `[{"op":"rm","path":"/m/job-0000000000"},{"op":"rm","path":"/m"}]`+"\n" {
		t.Errorf("printed %s", out)
	}
}

func checkZkCliSpellings(t *testing.T, o terminalUser) {
	o.scriptPrints("/z\n/z/a\n/z/a-b\n/z/a/e-0000000000\n"+"/z\n/z/a\n/z/a/e-0000000000\n/z/a-b\n"+"3\n/z/a/e-0000000000\nworld:anyone:cdrw\n",
		"create /z", "create -c /z/a", "create -t 600000 /z/a-b x world:anyone:cdrw", "create -s -e /z/a/e-",
		"ls -R /z", "getAllChildrenNumber /z", "getEphemerals /z", "getAcl /z/a-b", "set -v 0 /z/a-b y", "delete -v 1 /z/a-b")
	expectParts(t, o.script("set /z data", "get -s /z").exits(0, ""), "data\nczxid", "version         1")
	o.run("delete /z -v 7").exits(shell.ExitConflict, "")
	o.prints("deleteall /z", "")
	o.run("ls /z -R").exits(shell.ExitNoNode, "")
}

func checkRecursiveACL(t *testing.T, o terminalUser) {
	o.script("create -p /r/a/b", "create /r/c", "create /r/fixed '' world:anyone:r").exits(0, "")
	o.script("addauth digest ann").exits(shell.ExitUsage, "user:password")
	// The new ACL does not let its author list the tree, or change it again.
	run := o.script("addauth digest ann:pw", "whoami", "setAcl -R /r/a auth::w", "setAcl -R /r auth::cdrwa")
	expectParts(t, run.exits(shell.ExitDenied, "changed the ACLs of 2 of 4 nodes"), "digest:ann\n", "ip:127.0.0.1\n")
	for _, path := range []string{"/r", "/r/c", "/r/a/b"} {
		o.run("get "+path).exits(shell.ExitDenied, "")
		o.run("set "+path+" x --auth ann:pw").exits(0, "")
	}
	o.prints("acl get /r/fixed", "world:anyone:r\n")
	o.run("acl set /r world:anyone:r -R -v 1").exits(shell.ExitUsage, "none of the others")
}

func checkQuotas(t *testing.T, o terminalUser) {
	o.script("create -p /q/a/b 12345", "setquota -n 10 /q/a", "quota set /q/a --hard-bytes 1KiB").exits(0, "")
	const want = `[{"path":"/q/a","nodes":2,"bytes":5,"limits":{"nodeLimit":10,"byteLimit":-1,"hardNodeLimit":-1,"hardByteLimit":1024}}]` + "\n"
	for _, path := range []string{"/q", "/q/a", "/q/a/b"} {
		o.prints("listquota "+path+" --json", want)
	}
	o.run("set /q/a/b", strings.Repeat("x", 1025)).exits(1, "quota")
	o.run("quota set /q -n 1").exits(shell.ExitConflict, "do not nest")
	o.run("quota set /q/a/b -n 1").exits(shell.ExitConflict, "do not nest")
	o.run("quota set /none -n 1").exits(shell.ExitNoNode, "")
	o.run("quota set /q/a -n many").exits(shell.ExitUsage, "not a number")
	o.run("quota set /q/a").exits(shell.ExitUsage, "give a limit")
	o.run("quota set / -n 1").exits(shell.ExitUsage, "cannot have")
	terminalUser{t, o.address + "/q"}.run("quota list").exits(shell.ExitUsage, "chroot")
	o.scriptPrints("NODES  SOFT  HARD  BYTES  SOFT  HARD  PATH\n2      10    -     5      -     -     /q/a\n", "delquota -B /q/a", "quota list")
	o.scriptPrints("", "quota rm /q/a", "ls /zookeeper/quota")
	o.run("quota rm /q/a").exits(shell.ExitNoNode, "has no quota")
}

func TestServersOwnNodesStayGuarded(t *testing.T) {
	o := terminalUser{t, servertest.Start(t, server.Config{SuperDigest: testSuperDigest()}).Addr()}
	o.script("addauth digest super:secret", "create /t", "setAcl /zookeeper/quota auth::cdrwa,world:anyone:r",
		"setquota -N 5 /t", "setAcl -R / world:anyone:cdrwa").exits(0, "leaving /zookeeper")
	o.run("quota set /t -N 500").exits(shell.ExitDenied, "")
	o.run("quota rm /t").exits(shell.ExitDenied, "")
	o.prints("acl get /zookeeper/config", "world:anyone:r\n")
}
