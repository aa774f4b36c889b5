package main

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/cmd/paddock/internal/shell"
	"github.com/paddock/paddock/internal/history"
	"github.com/paddock/paddock/internal/testkit/servertest"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/server"
)

// incident is a server, a client of it, and its super user at a terminal.
type incident struct {
	operator
	user   terminalUser
	server *server.Server
	client *client.Client
}

func newIncident(t *testing.T, s *server.Server) incident {
	return incident{operator{t}, terminalUser{t, s.Addr()}, s, servertest.Connect(t, s.Addr(), client.WithDigest("super", "secret"))}
}

func (i incident) asSuper(line string) string {
	return line + " --auth super:secret --admin " + i.server.AdminAddr()
}

func (i incident) super(line string) *invocation { return i.user.run(i.asSuper(line)) }

func (i incident) do(ops ...client.Op) []client.Result {
	i.Helper()
	results, err := i.client.Multi(servertest.Context(i), ops...)
	i.check(err)
	return results
}

func (i incident) zxid() string { return txn.Hex(i.client.Session().LastZxid) }

var counterField = regexp.MustCompile(`,"counter":\d+`)

// content is a dump's nodes, without their counters.
func (i incident) content(path, at string) string {
	i.Helper()
	_, nodes, _ := strings.Cut(i.super("dump "+path+" --at "+at).exits(0, ""), "\n")
	return counterField.ReplaceAllString(nodes, "")
}

func (i incident) wantIn(text string, parts ...string) {
	i.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			i.Errorf("%q is not in\n%s", part, text)
		}
	}
}

func TestUndoARecursiveDelete(t *testing.T) {
	e := servertest.StartEnsemble(t, 3, backupSource())
	i, ctx := newIncident(t, e[1]), servertest.Context(t)
	i.do(
		client.CreateOp("/solr", []byte("top")),
		client.CreateOp("/solr/secret", []byte("key"), client.WithACL(client.DigestACL(client.PermAll, "ann", "pw"))),
		client.CreateOp("/solr/queue", nil),
		client.CreateOp("/solr/queue/n-", nil, client.Sequential()),
		client.CreateOp("/solr/box", nil, client.Container()),
		client.CreateOp("/solr/box/lease", []byte{}, client.TTL(servertest.Patience)),
		client.CreateOp("/solr-other", []byte("1")),
	)
	want := i.content("/solr", "now")
	i.do(client.CreateOp("/solr/live", nil, client.Ephemeral()))
	before := i.zxid()
	i.run("backup", "--admin", e[1].AdminAddr(), "--auth", "super:secret", "--to", t.TempDir()+"/backup")
	i.do(client.RaiseCounterOp("/solr/queue", 70), client.CreateOp("/solr/queue/n-", nil, client.Sequential()))
	_, err := i.client.DeleteTree(ctx, "/solr", client.AnyVersion, 0)
	i.check(err)
	deletion := i.zxid()
	i.do(client.SetOp("/solr-other", []byte("2"), 0), client.CreateOp("/mine", nil, client.Ephemeral()))

	session := txn.Hex(i.client.Session().ID)
	i.wantIn(i.super("history /solr").exits(0, "reach back to"), session, "deleted  /solr  (and 7 below it)", "/solr/live  (ephemeral, 0 bytes)")
	last := decodeOutput[history.Event](t, i.super("history /solr/secret --json --since "+before).exits(0, ""))
	if last.Zxid != deletion || last.Session != session || last.Change != history.Deleted || last.Path != "/solr/secret" {
		t.Errorf("got %+v", last)
	}
	if out := i.super("history /solr --json --exact --until "+before).exits(0, ""); strings.Count(out, "\n") != 1 {
		t.Errorf("the node's own history is\n%s", out)
	}
	i.super("dump /solr --at "+deletion).exits(shell.ExitNoNode, deletion)
	i.super("undo /solr/box/lease --yes --to "+before).exits(shell.ExitNoNode, `"/solr", above`)

	preview := i.super("undo /solr --dry-run --to "+before).exits(0, "")
	i.wantIn(preview, "create   /solr/secret\n", "/solr/live  (was ephemeral", "6 to create", "Versions")
	i.super("undo /solr --to "+before).exits(1, "--yes")
	i.user.pipes("n\n", i.asSuper("undo /solr --to "+before)).exits(1, "nothing was changed")
	i.user.prints("ls /", "mine\nsolr-other\nzookeeper\n")
	i.user.pipes("y\n", i.asSuper("undo /solr --to "+before)).exits(0, "made all 6 changes")

	for _, s := range e {
		if got := newIncident(t, s).content("/solr", "now"); got != want {
			t.Errorf("server %d has\n%swant\n%s", s.Config().ID, got, want)
		}
	}
	i.wantIn(want, `"kind":"container"`, `"kind":"ttl","ttlMs":60000`)
	i.user.prints("get /solr-other", "2")
	i.do(client.CheckOp("/mine", 0))
	if next := i.do(client.CreateOp("/solr/queue/n-", nil, client.Sequential()))[0].Path; next <= "/solr/queue/n-0000000070" {
		t.Errorf("%s was given out again", next)
	}
	i.wantIn(i.super("undo /solr/box --to "+before).exits(0, ""), "Nothing has to change")
}

func TestUndoLeavesLiveSessionsAlone(t *testing.T) {
	i := newIncident(t, servertest.Start(t, backupSource()))
	i.do(client.CreateOp("/c", nil), client.CreateOp("/c/a", nil), client.CreateOp("/c/a/held", nil), client.CreateOp("/c/a/held/x", nil),
		client.CreateOp("/c/a/old", nil, client.Ephemeral()), client.CreateOp("/c/a/kind", nil))
	before := i.zxid()
	i.do(client.DeleteOp("/c/a/held/x", 0), client.DeleteOp("/c/a/held", 0), client.CreateOp("/c/a/held", nil, client.Ephemeral()),
		client.DeleteOp("/c/a/kind", 0), client.CreateOp("/c/a/kind", nil, client.Container()),
		client.CreateOp("/c/a/new", nil), client.CreateOp("/c/a/new/lock", nil, client.Ephemeral()), client.CreateOp("/c/a/new/junk", nil))
	i.user.address += "/c"
	out := i.super("undo /a --yes --to "+before).exits(0, "made all 1 changes")
	i.wantIn(out, "delete   /a/new/junk\n", "/a/held  (is a live", "/a/held/x  (cannot come back", "/a/new  (stays", "/a/kind  (was made again", "5 skipped")
	i.do(client.CheckOp("/c/a/held", 0), client.CheckOp("/c/a/old", 0), client.CheckOp("/c/a/new/lock", 0), client.CheckAbsentOp("/c/a/new/junk"))
}

func TestUndoRefusesAChangeSinceThePreview(t *testing.T) {
	i := newIncident(t, servertest.Start(t, backupSource()))
	readOnly := []client.ACL{client.WorldACL(client.PermRead)}
	for n, c := range []struct {
		code int
		ops  func(root string) []client.Op
	}{
		{shell.ExitConflict, func(root string) []client.Op { return []client.Op{client.SetOp(root+"/set", []byte("3"), 1)} }},
		{shell.ExitConflict, func(root string) []client.Op { return []client.Op{client.SetACLOp(root+"/new", readOnly, 0)} }},
		{shell.ExitConflict, func(root string) []client.Op { return []client.Op{client.CreateOp(root+"/new/child", nil)} }},
		{shell.ExitConflict, func(root string) []client.Op { return []client.Op{client.CreateOp(root+"/gone", nil)} }},
		{0, func(root string) []client.Op { return []client.Op{client.CreateOp(root+"/unrelated", nil)} }},
	} {
		root := fmt.Sprint("/", n)
		i.do(client.CreateOp(root, nil), client.CreateOp(root+"/set", []byte("1")), client.CreateOp(root+"/gone", nil))
		before := i.zxid()
		i.do(client.SetOp(root+"/set", []byte("2"), 0), client.DeleteOp(root+"/gone", 0), client.CreateOp(root+"/new", nil))
		in, answer := io.Pipe()
		undo := i.user.start(in, i.asSuper("undo "+root+" --to "+before))
		undo.says("[y/N]")
		i.do(c.ops(root)...)
		changed := i.content(root, "now")
		fmt.Fprintln(answer, "yes")
		if c.code == 0 {
			undo.exits(0, "made all 3")
			i.do(client.CheckOp(root+"/unrelated", 0))
			continue
		}
		undo.exits(c.code, "by session "+txn.Hex(i.client.Session().ID))
		if got := i.content(root, "now"); got != changed {
			t.Errorf("a refused undo left\n%swant\n%s", got, changed)
		}
	}
}

func TestUndoGoesOnAfterAnInterruption(t *testing.T) {
	cfg := backupSource()
	cfg.EnforceQuota = true
	cfg.MaxRequestBytes = 4096
	i, ctx := newIncident(t, servertest.Start(t, cfg)), servertest.Context(t)
	i.do(client.CreateOp("/big", nil), client.CreateOp("/big/large", nil), client.CreateOp("/large", nil))
	for n := range 30 {
		var ops []client.Op
		for m := range 50 {
			ops = append(ops, client.CreateOp(fmt.Sprintf("/big/n%d-%d", n, m), []byte("data")))
		}
		i.do(ops...)
	}
	for _, path := range []string{"/big/large", "/large"} {
		_, err := i.client.Set(ctx, path, make([]byte, 4096-len(path)-6), 0) // all that a request can hold
		i.check(err)
	}
	before := i.zxid()
	_, err := i.client.DeleteTree(ctx, "/big", client.AnyVersion, 0)
	i.check(err)
	i.do(client.SetOp("/large", nil, 1))
	const limits = "/zookeeper/quota/big/zookeeper_limits"
	i.do(client.CreateOp("/zookeeper/quota/big", nil), client.CreateOp(limits, []byte("count=-1,bytes=-1=;countHardLimit=1200")))
	i.super("undo / --yes --to "+before).exits(1, "run undo again with --to "+before)
	i.do(client.DeleteOp(limits, 0))
	for range 4 { // more snapshots than are kept, as a large undo's own writes cause
		i.do(client.SetOp("/large", nil, client.AnyVersion))
		i.run("backup", "--admin", i.server.AdminAddr(), "--auth", "super:secret", "--to", t.TempDir()+"/backup")
	}
	if kept, _ := filepath.Glob(filepath.Join(i.server.Config().DataDir, "snapshot-*")); len(kept) != 4 {
		t.Errorf("the history since the moment is not held: there are only %q", kept)
	}
	if rest := strings.Count(i.super("undo / --yes --to "+before).exits(0, "made all"), "create   "); rest < 302 || rest > 1000 {
		t.Errorf("the second run had %d nodes to create", rest)
	}
	if i.content("/", "now") != i.content("/", before) {
		t.Error("the tree is not as it was")
	}
}

func TestUndoReachesAnyEarlierState(t *testing.T) {
	cfg := backupSource()
	cfg.SnapCount = 40
	cfg.KeepAllFiles = true
	i, ctx := newIncident(t, servertest.Start(t, cfg)), servertest.Context(t)
	rng := rand.New(rand.NewPCG(1, 2))
	var zxids []string
	for range 12 {
		for range 25 {
			path := ""
			for range 1 + rng.IntN(3) {
				path += "/" + string(rune('a'+rng.IntN(2)))
			}
			data := [][]byte{nil, {}, {byte(rng.Uint32())}}[rng.IntN(3)]
			acl := client.WorldACL(client.PermRead | client.Perm(rng.IntN(32)))
			create := client.CreateOp(path, data, client.WithACL(acl))
			ops := []client.Op{create, create, client.SetOp(path, data, -1), client.SetACLOp(path, []client.ACL{acl}, -1), client.DeleteOp(path, -1)}
			_, _ = i.client.Multi(ctx, ops[rng.IntN(len(ops))]) // many fail, and are logged too
			zxids = append(zxids, i.zxid())
		}
		to := zxids[rng.IntN(len(zxids))]
		i.super("undo / --yes --to "+to).exits(0, "")
		if got, want := i.content("/", "now"), i.content("/", to); got != want {
			t.Fatalf("after going back to %s:\n%swant\n%s", to, got, want)
		}
	}
}

func TestThePastIsGuarded(t *testing.T) {
	i := newIncident(t, servertest.Start(t, backupSource()))
	i.do(client.CreateOp("/a", nil))
	admin := " --admin " + i.server.AdminAddr()
	for _, line := range []string{"history /a", "dump /a --at now", "undo /a --yes --to now"} {
		i.user.run(line+admin).exits(shell.ExitDenied, "super user")
		i.user.run(line+admin+" --auth ann:secret").exits(shell.ExitDenied, "super user")
		i.user.run(line+" --auth super:secret --timeout 500ms --admin "+silentListener(t).Addr().String()).exits(shell.ExitUnreachable, "--timeout")
	}
	for _, command := range []string{"history", "subtree"} {
		response, err := http.Get("http://" + i.server.AdminAddr() + "/commands/" + command + "?path=/")
		i.check(err)
		body, err := io.ReadAll(response.Body)
		i.check(errors.Join(err, response.Body.Close()))
		if response.StatusCode != http.StatusUnauthorized || strings.Contains(string(body), "/a") {
			t.Errorf("%s without a password: %s %q", command, response.Status, body)
		}
	}
	for _, line := range []string{"dump /a --at ", "undo /a --yes --to "} {
		i.super(line+"24h").exits(1, "is no longer kept: the oldest is 20")
		i.super(line+"0x7000000000").exits(shell.ExitUsage, "the newest zxid is")
		i.super(line+"yesterday").exits(shell.ExitUsage, "a time such as")
	}
	i.super("undo /misspelt --to now").exits(0, "did not exist")
	i.super("undo /a --yes").exits(shell.ExitUsage, "--to")
	i.super("undo /zookeeper --to now").exits(shell.ExitUsage, "membership")

	cfg := backupSource()
	cfg.AdminSnapshotDisabled = true
	other := newIncident(t, servertest.Start(t, cfg))
	other.super("dump / --at now").exits(1, "admin.snapshot.enabled")
	other.user.run(i.asSuper("undo /a --yes --to now")).exits(shell.ExitUsage, "another ensemble")
}
