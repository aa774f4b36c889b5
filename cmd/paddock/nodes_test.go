package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/cmd/paddock/internal/shell"
	"github.com/paddock/paddock/internal/testkit/servertest"
	"github.com/paddock/paddock/server"
)

func writeTestJAAS(t *testing.T) string {
	file := filepath.Join(t.TempDir(), "jaas.conf")
	text := `Server { org.apache.zookeeper.server.auth.DigestLoginModule required user_bob="secret"; };`
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

func TestNodeCommands(t *testing.T) {
	checkNodeCommands(t, servertest.Start(t, server.Config{JAASFile: writeTestJAAS(t), EnforceQuota: true}).Addr())
}

// checkNodeCommands holds for Paddock and for Apache ZooKeeper.
func checkNodeCommands(t *testing.T, address string) {
	for name, check := range map[string]func(*testing.T, terminalUser){
		"read and write": checkReadAndWrite, "binary": checkBinaryData, "acl": checkACLs, "wide": checkWideTree, "watch": checkWatch,
		"shell": checkShell, "completion": checkCompletion, "lock": checkLock, "lost lock": checkLostLock, "standalone": checkStandalone,
		"du": checkUsage, "multi": checkMulti, "zkCli": checkZkCliSpellings, "recursive acl": checkRecursiveACL, "quotas": checkQuotas,
	} {
		t.Run(name, func(t *testing.T) { check(t, terminalUser{t, address}) })
	}
}

func checkReadAndWrite(t *testing.T, o terminalUser) {
	o.run("create /a/b/c one").exits(shell.ExitNoNode, "--parents")
	o.prints("create /a/b/c one -p", "/a/b/c\n")
	o.run("create /a").exits(shell.ExitConflict, "already exists")
	o.prints("create /a/ --sequential", "/a/0000000001\n")
	o.prints("create /a/z\u202e --ttl 1h", "/a/z\\u202e\n")
	o.prints("ls /a", "0000000001\nb\nz\\u202e\n")
	o.prints("ls /a/b/c --json", "[]\n")
	o.prints("tree /a", "/a\n├── 0000000001\n├── b\n│   └── c\n└── z\\u202e\n")
	o.prints("tree /a -L 1", "/a\n├── 0000000001\n├── b\n└── z\\u202e\n")
	o.prints("set /a/b/c two --version 0", "")
	o.run("set /a/b/c three --version 0").exits(shell.ExitConflict, "version")
	o.prints("sync", "")
	o.prints("get /a/b/c", "two")
	terminalUser{t, o.address + "/a/b"}.prints("get /c", "two")
	if got := strings.Fields(o.run("ls /a/b -l").exits(0, "")); len(got) != 5 || strings.Join(got[:3], " ") != "3 0 1" || got[4] != "c" {
		t.Errorf("ls -l printed %q", got)
	}
	if got := o.run("stat /a/b/c").exits(0, ""); !strings.Contains(got, "\nversion         1\n") {
		t.Errorf("stat printed %s", got)
	}
	o.run("rm /a").exits(shell.ExitConflict, "--recursive")
	o.run("rm /a -r --version 7").exits(shell.ExitConflict, "version")
	o.run("rm / -r").exits(shell.ExitUsage, "cannot be deleted")
	o.prints("rm /a -r --json", "{\"deleted\":5}\n")
	for _, command := range []string{"ls", "tree", "get", "stat", "rm", "acl get"} {
		o.run(command+" /a").exits(shell.ExitNoNode, "does not exist")
	}
	o.run("rm /a -r").exits(shell.ExitNoNode, "does not exist")
	o.prints("rm /a -rf", "")
}

func checkBinaryData(t *testing.T, o terminalUser) {
	data := bytes.Repeat([]byte("\x00\xff\x1b[2J\r\n"), 50_000)
	o.start(bytes.NewReader(data), "create /binary").exits(0, "")
	o.prints("get /binary", string(data))
	o.start(bytes.NewReader(data[1:]), "set /binary", "-").exits(0, "")
	o.start(bytes.NewReader(make([]byte, 2<<20)), "set /binary").exits(1, "too large")
	node := decodeOutput[struct {
		Data       *string
		DataBase64 []byte
	}](t, o.run("get /binary --json").exits(0, ""))
	if node.Data != nil || !bytes.Equal(node.DataBase64, data[1:]) {
		t.Error("the JSON does not hold the data as base64 alone")
	}
	o.run("set /binary", "").exits(0, "")
	o.prints("get /binary", "")
}

func checkACLs(_ *testing.T, o terminalUser) {
	o.run("create /acl/secret x -p").exits(0, "")
	o.run("create /acl/secret/inner").exits(0, "")
	o.prints("acl set /acl/secret auth::cdrwa --auth bob:secret --sasl", "")
	o.prints("acl get /acl/secret --auth bob:secret --sasl", "sasl:bob:cdrwa\n")
	o.run("get /acl/secret --auth bob:secret").exits(shell.ExitDenied, "permission denied")
	o.run("get /acl/secret --auth bob:wrong --sasl").exits(shell.ExitDenied, "authentication failed")
	o.run("tree /acl").exits(shell.ExitDenied, "incomplete")
	o.run("rm /acl -r").exits(shell.ExitDenied, "permission denied")
	o.prints("rm /acl -r --auth bob:secret --sasl", "")
}

// fill gives parent this many children.
func (o terminalUser) fill(parent string, children int) {
	c, ctx := servertest.Connect(o.t, o.address), servertest.Context(o.t)
	o.run("create -p "+parent).exits(0, "")
	for first := 0; first < children; first += 500 {
		var ops []client.Op
		for i := first; i < min(first+500, children); i++ {
			ops = append(ops, client.CreateOp(parent+"/"+strconv.Itoa(i), nil))
		}
		if _, err := c.Multi(ctx, ops...); err != nil {
			o.t.Fatal(err)
		}
	}
}

func checkWideTree(t *testing.T, o terminalUser) {
	o.fill("/wide/parent", 1200)
	if names := strings.Fields(o.run("ls /wide/parent").exits(0, "")); len(names) != 1200 || !slices.IsSorted(names) {
		t.Errorf("listed %d names", len(names))
	}
	if nodes := decodeOutput[[]struct{ Path string }](t, o.run("tree /wide --json").exits(0, "")); len(nodes) != 1202 {
		t.Errorf("the tree has %d nodes", len(nodes))
	}
	o.prints("rm /wide -r --json", "{\"deleted\":1202}\n")
}

func TestRemovePastTheServersLimit(t *testing.T) {
	o := terminalUser{t, servertest.Start(t, server.Config{NoSync: true}).Addr()}
	o.fill("/huge", client.DefaultDeleteLimit)
	o.prints("rm /huge -r --json", fmt.Sprintf("{\"deleted\":%d}\n", client.DefaultDeleteLimit+1))
}

func checkWatch(t *testing.T, o terminalUser) {
	events, data := o.run("watch /w -n 3"), o.run("watch /w -r --data")
	events.says("watching")
	data.says("watching")
	o.run("create /w").exits(0, "")
	o.run("create /w/x", "a\n\x1b").exits(0, "")
	data.says("/w/x")
	o.run("rm /w/x").exits(0, "")
	if got := events.exits(0, ""); got != "created\t/w\nchildren\t/w\nchildren\t/w\n" {
		t.Errorf("events: %q", got)
	}
	data.says("deleted")
	data.cancel()
	if got := data.exits(0, ""); got != "created\t/w\t\ncreated\t/w/x\ta\\n\\x1b\ndeleted\t/w/x\n" {
		t.Errorf("with data: %q", got)
	}
}

func checkShell(t *testing.T, o terminalUser) {
	in, typed := io.Pipe()
	running := o.start(in, "shell")
	fmt.Fprint(typed, "\ufeff# a comment\r\n\r\ncreate -e /here 'two words'\r\nls /here --json\nget /here\n")
	running.says("two words")
	o.prints("get /here", "two words")
	typed.Close()
	if got := running.exits(0, ""); got != "/here\n[]\ntwo words\n" {
		t.Errorf("the shell printed %q", got)
	}
	o.start(strings.NewReader("sync\nget /here\ncreate /never"), "shell").exits(shell.ExitNoNode, "line 2")
	o.start(strings.NewReader("exit\ncreate /never"), "shell").exits(0, "")
	o.start(strings.NewReader("create '/never"), "shell").exits(shell.ExitUsage, "unfinished quote")
	o.run("get /never").exits(shell.ExitNoNode, "")
}

func checkCompletion(t *testing.T, o terminalUser) {
	for _, path := range []string{"/tab/apple/seed", "/tab/apricot", "/tab/ap\u202e", "/tab/fig"} {
		o.run("create -p "+path).exits(0, "")
	}
	// The directive 4 lets a space follow, and 6 does not.
	for typed, want := range map[string]string{
		"/tab/ap": "/tab/apple\n/tab/apricot\n:6\n", "/tab/app": "/tab/apple\n:6\n", "/tab/f": "/tab/fig\n:4\n",
		"/tab/apple": "/tab/apple\n/tab/apple/seed\n:6\n", "/tab/apple/": "/tab/apple/seed\n:4\n",
	} {
		if got := o.run("__complete get", typed).exits(0, ""); got != want {
			t.Errorf("completions of %s: %q", typed, got)
		}
	}
}

func checkLock(t *testing.T, o terminalUser) {
	in, typed, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer in.Close()
	first := o.start(in, "lock /locks/a -- sh -c", "echo $PADDOCK_LOCK_TOKEN; echo holding >&2; read line; exit 42")
	first.says("holding")
	o.run("lock /locks/a --try -- true").exits(shell.ExitLockBusy, "is locked")
	o.run("lock /locks/a --wait 20ms -- true").exits(shell.ExitLockBusy, "still locked")
	second := o.run("lock /locks/a -- sh -c", "echo $PADDOCK_LOCK_TOKEN; kill -TERM $$")
	typed.Close()
	earlier, later := decodeOutput[int64](t, first.exits(42, "")), decodeOutput[int64](t, second.exits(128+15, ""))
	if earlier <= 0 || later <= earlier {
		t.Errorf("token %d was followed by %d", earlier, later)
	}
	o.run("lock /locks/a -- no-such-command").exits(shell.ExitNoCommand, "not found")
}

func checkLostLock(_ *testing.T, o terminalUser) {
	// The command ignores SIGTERM, and its child would keep the output open.
	stubborn := o.run("lock /locks/b --kill-after 10ms -- sh -c", "trap '' TERM; echo $PADDOCK_LOCK_NODE; sleep 900; true")
	stubborn.says("\n")
	o.run("rm "+stubborn.out.String()).exits(0, "")
	stubborn.exits(shell.ExitLockLost, "the lock was lost")
}

func checkStandalone(t *testing.T, o terminalUser) {
	if status := decodeOutput[shell.Status](t, o.run("status --json").exits(0, "")); len(status.Servers) != 1 || status.Servers[0].Role != "standalone" {
		t.Errorf("status: %+v", status)
	}
	o.prints("member list --json", "[]\n")
	o.run("member remove 1").exits(1, "standalone")
	o.run("member transfer").exits(1, "standalone")
}
