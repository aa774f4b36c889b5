package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/cmd/paddock/internal/shell"
	"github.com/paddock/paddock/internal/testkit/servertest"
	"github.com/paddock/paddock/server"
)

const (
	openACL    = `"acl":[{"scheme":"world","id":"anyone","perms":"cdrwa"}]`
	sampleDump = `{"format":"paddock-dump","version":1,"root":"/app"}
{"path":"/app","data":"top\n",` + openACL + `,"counter":5}
{"path":"/app/binary","dataBase64":"AP8b",` + openACL + `}
{"path":"/app/empty","data":"",` + openACL + `}
{"path":"/app/null",` + openACL + `}
{"path":"/app/queue",` + openACL + `,"counter":2500}
{"path":"/app/queue/item-0000002499","data":"job",` + openACL + `}
{"path":"/app/rights \u202e","data":"é","acl":[{"scheme":"ip","id":"10.0.0.0/8","perms":"cw"},{"scheme":"world","id":"anyone","perms":"ra"}]}
{"end":true,"nodes":7}
`
)

func (o terminalUser) pipes(input, line string) *invocation {
	return o.start(strings.NewReader(input), line)
}

func TestDumpAndLoad(t *testing.T) { checkDumpAndLoad(t, servertest.Start(t, server.Config{}).Addr()) }

func checkDumpAndLoad(t *testing.T, address string) {
	o, op, ctx := terminalUser{t, address}, operator{t}, servertest.Context(t)
	c := servertest.Connect(t, address)
	o.run("dump /app").exits(shell.ExitNoNode, "/app")
	o.pipes(sampleDump, "load").exits(0, "")
	o.prints("dump /app", sampleDump)
	if out := o.pipes("\ufeff"+strings.ReplaceAll(sampleDump, "\n", "\r\n"), "load").exits(0, ""); !strings.Contains(out, "0 nodes created, 0 replaced, 7 unchanged") {
		t.Errorf("a second load printed %q", out)
	}

	o.run("set /app/empty changed").exits(0, "")
	o.run("acl set /app/empty world:anyone:rwa").exits(0, "")
	o.pipes(sampleDump, "load").exits(shell.ExitConflict, "--overwrite")
	o.pipes(sampleDump, "load --overwrite").exits(0, "")
	o.prints("dump /app", sampleDump)

	o.pipes(sampleDump, "load --to /deep/copy").exits(shell.ExitNoNode, "--parents")
	o.pipes(sampleDump, "load --to /deep/copy -p").exits(0, "")
	terminalUser{t, address + "/deep"}.prints("dump /copy", strings.ReplaceAll(sampleDump, "/app", "/copy"))
	o.prints("create /deep/copy/queue/item- x --sequential", "/deep/copy/queue/item-0000002500\n")

	op.create(c, "/app/lock", "", client.Ephemeral())
	op.create(c, "/app/large", "")
	_, err := c.Set(ctx, "/app/large", make([]byte, 1<<20-100), client.AnyVersion)
	op.check(err)
	for i := range 600 {
		op.check(c.EnsurePath(ctx, fmt.Sprintf("/app/wide/%d/%d", i%300, i)))
	}
	whole := o.run("dump /").exits(0, "")
	if strings.Contains(whole, "/zookeeper") || !strings.Contains(whole, `"kind":"ephemeral"`) {
		t.Errorf("the dump of / has /zookeeper, or lacks the ephemeral")
	}
	if out := o.pipes(whole, "load --to /all").exits(0, ""); !strings.Contains(out, "1 ephemerals skipped") {
		t.Errorf("the load printed %q", out)
	}
	op.check(c.Delete(ctx, "/app/lock", client.AnyVersion))
	terminalUser{t, address + "/all"}.prints("dump /app", o.run("dump /app").exits(0, ""))

	// A dump that lacked a node or a digest would pass for a whole one.
	for _, acl := range []string{"auth::cdrwa", "auth::cdrwa,world:anyone:r"} {
		o.run("create /app/private x --auth ann:secret --acl "+acl).exits(0, "")
		if out := o.run("dump /app").exits(shell.ExitDenied, "/app/private"); strings.Contains(out, `"end"`) {
			t.Errorf("a failed dump has its last line")
		}
		if out := o.run("dump /app --auth ann:secret").exits(0, ""); !strings.Contains(out, client.DigestACL(0, "ann", "secret").ID) {
			t.Errorf("the owner's dump lacks the digest")
		}
		o.run("rm /app/private").exits(0, "")
	}
}

// The data is too large to share a multi with its ACL.
func TestOverwritingShowsNoDataUnderTheOldACL(t *testing.T) {
	address := servertest.Start(t, server.Config{}).Addr()
	o, op, ctx := terminalUser{t, address}, operator{t}, servertest.Context(t)
	stranger := servertest.Connect(t, address)
	op.create(stranger, "/app", "")
	stream, err := stranger.OpenStream(ctx, "/app")
	op.check(err)
	private := fmt.Sprintf(`{"format":"paddock-dump","version":1,"root":"/app"}
{"path":"/app","data":%q,"acl":[{"scheme":"digest","id":%q,"perms":"ra"}]}
{"end":true,"nodes":1}
`, strings.Repeat("x", 1<<20-100), client.DigestACL(0, "ann", "secret").ID)
	o.pipes(private, "load --overwrite").exits(0, "")
	if _, err := stream.Next(ctx); !errors.Is(err, client.ErrNoAuth) {
		t.Errorf("a stranger's stream got a change, with the error %v", err)
	}
	if o.run("dump /app --auth ann:secret").exits(0, "") != private {
		t.Error("the node is not as in the dump")
	}
}

func TestFailedOverwriteLeavesOnlyTheReadersOfBothACLs(t *testing.T) {
	address := servertest.Start(t, server.Config{}).Addr()
	o, ctx := terminalUser{t, address}, servertest.Context(t)
	ann := servertest.Connect(t, address, client.WithDigest("ann", "secret"))
	// Neither ACL allows the write of the data.
	for path, perms := range map[string]client.Perm{"/open": client.PermAdmin | client.PermRead, "/closed": client.PermAdmin} {
		_, err := ann.Create(ctx, path, []byte("old"), client.WithACL(client.WorldACL(perms)))
		operator{t}.check(err)
		private := fmt.Sprintf(`{"format":"paddock-dump","version":1,"root":%q}
{"path":%[1]q,"data":%q,"acl":[{"scheme":"digest","id":%q,"perms":"ra"}]}
{"end":true,"nodes":1}
`, path, strings.Repeat("x", 1<<20-100), client.DigestACL(0, "ann", "secret").ID)
		o.pipes(private, "load --overwrite").exits(shell.ExitDenied, "")
		if _, err := ann.Get(ctx, path); (err == nil) != (path == "/open") {
			t.Errorf("ann's read of %s: %v", path, err)
		}
	}
}

// The sample is never rewritten: a new version of the format adds another.
func TestStoredDumpLoadsWhole(t *testing.T) {
	const sample = "testdata/v1.dump"
	i := newIncident(t, servertest.Start(t, backupSource()))
	i.wantIn(i.user.run("load "+sample).exits(0, ""), "4 nodes created", "1 ephemerals skipped")
	text, err := os.ReadFile(sample)
	i.check(err)
	want := strings.Split(string(text), "\n")[1:5]
	got := strings.Split(i.super("dump /app --at now").exits(0, ""), "\n")
	if got = got[1 : len(got)-2]; !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
}

func TestBadDumpLoadsNothing(t *testing.T) {
	o := terminalUser{t, servertest.Start(t, server.Config{}).Addr()}
	file := filepath.Join(t.TempDir(), "dump")
	edited := func(old, replacement string) string { return strings.Replace(sampleDump, old, replacement, 1) }
	for _, c := range []struct{ text, want string }{
		{"", "is empty"},
		{"PADDSNAP\x01", "paddock restore"},
		{edited(`"version":1`, `"version":2`), "version 2"},
		{edited(`{"end":true,"nodes":7}`, ""), "cut short"},
		{sampleDump[:len(sampleDump)-40], "line 8"},
		{sampleDump + sampleDump, "line 10"},
		{edited(`"nodes":7`, `"nodes":8`), "says 8"},
		{edited("/app/null", "/other"), "not within"},
		{edited("/app/null", "/app/../other"), "not a path"},
		{edited(`"data":"job"`, `"date":"job"`), `"date"`},
		{edited(`"job"`, "\"\xff\""), "UTF-8"},
		{edited(`"cw"`, `"x"`), "permission 'x'"},
		{edited(`"/app/null",`+openACL, `"/app/null"`), "no acl"},
		{edited(`"counter":5`, `"kind":"ttl"`), "ttlMs"},
	} {
		operator{t}.check(os.WriteFile(file, []byte(c.text), 0o600))
		o.run("load", file).exits(1, c.want)
		o.pipes(c.text, "load").exits(1, c.want)
	}
	o.prints("ls /", "zookeeper\n")
}
