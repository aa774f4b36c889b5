package main

import (
	"bytes"
	"crypto/sha1"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/offline"
	"github.com/paddock/paddock/internal/testkit/servertest"
	"github.com/paddock/paddock/server"
)

// operator runs commands for a test.
type operator struct{ *testing.T }

func (o operator) check(err error) {
	o.Helper()
	if err != nil {
		o.Fatal(err)
	}
}

func (o operator) try(args ...string) (string, error) {
	var out bytes.Buffer
	cmd := rootCommand()
	cmd.SetArgs(args)
	cmd.SetOut(&out)
	cmd.SetErr(o.Output())
	err := cmd.ExecuteContext(o.Context())
	return out.String(), err
}

func (o operator) run(args ...string) string {
	o.Helper()
	out, err := o.try(args...)
	o.check(err)
	return out
}

func (o operator) result(args ...string) (r offline.Result) {
	o.Helper()
	o.check(json.Unmarshal([]byte(o.run(append(args, "--json")...)), &r))
	return r
}

func (o operator) refused(want string, args ...string) {
	o.Helper()
	if _, err := o.try(args...); err == nil || !strings.Contains(err.Error(), want) {
		o.Fatalf("%v: got the error %v, want %q", args, err, want)
	}
}

func (o operator) create(c *client.Client, path, data string, options ...client.CallOption) {
	o.Helper()
	_, err := c.Create(servertest.Context(o), path, []byte(data), options...)
	o.check(err)
}

// wantRoot checks the root's children on one server.
func (o operator) wantRoot(s *server.Server, want string, options ...client.Option) {
	o.Helper()
	ctx := servertest.Context(o)
	o.check(s.WaitReady(ctx))
	names, err := servertest.Connect(o, s.Addr(), options...).Children(ctx, "/")
	o.check(err)
	if strings.Join(names, " ") != want {
		o.Fatalf("server %d has %q, want %q", s.Config().ID, names, want)
	}
}

func backupSource() server.Config {
	hash := sha1.Sum([]byte("super:secret"))
	return server.Config{AdminAddress: "127.0.0.1:0", SuperDigest: "super:" + base64.StdEncoding.EncodeToString(hash[:])}
}

func TestBackupAndRestore(t *testing.T) {
	o, file := operator{t}, filepath.Join(t.TempDir(), "backup")
	e := servertest.StartEnsemble(t, 3, backupSource())
	c := servertest.Connect(t, e.Addr())
	o.create(c, "/kept", "")
	o.create(c, "/lock", "", client.Ephemeral())

	backup := []string{"backup", "--admin", e[0].AdminAddr(), "--to", file}
	o.refused("403", append(backup, "--auth", "super:wrong")...)
	t.Setenv("PADDOCK_AUTH", "super:secret")
	o.run(backup...)
	o.refused("--force", backup...)
	o.run(append(backup, "--force")...)
	if info, err := os.Stat(file); err != nil || info.Mode().Perm() != 0o600 {
		t.Fatalf("the backup is %v, %v", info, err)
	}
	o.create(c, "/too-late", "")
	old := c.Detach()
	o.refused("in use", "restore", "--from", file, "--force", "--data-dir", e[0].Config().DataDir)
	o.check(e.Close())

	var first offline.Result
	for i, s := range e {
		restore := []string{"restore", "--from", file, "--data-dir", s.Config().DataDir}
		o.refused("--force", restore...)
		r := o.result(append(restore, "--force")...)
		if i == 0 {
			first = r
		} else if r.Zxid != first.Zxid || r.Znodes != first.Znodes {
			t.Errorf("one member has %+v, and another %+v", first, r)
		}
	}
	for i, s := range e {
		e[i] = servertest.Start(t, s.Config())
	}
	for _, s := range e {
		o.wantRoot(s, "kept zookeeper", client.WithSession(client.Session{LastZxid: old.LastZxid}))
	}
	if _, err := client.Connect(servertest.Context(t), e.Addr(), client.WithSession(old)); err == nil {
		t.Error("a session outlived the restore")
	}

	alone := t.TempDir()
	o.refused("move", "restore", "--force", "--from", filepath.Join(alone, "snapshot-0000000000000001"), "--data-dir", alone)
	o.run("restore", "--from", file, "--data-dir", alone)
	s := servertest.Start(t, server.Config{DataDir: alone})
	o.wantRoot(s, "kept zookeeper")
	if config, err := servertest.Connect(t, s.Addr()).Get(servertest.Context(t), "/zookeeper/config"); err != nil || len(config.Data) > 0 {
		t.Errorf("a standalone server's membership is %q, %v", config.Data, err)
	}
}

func TestBadBackupLeavesNoFile(t *testing.T) {
	for want, size := range map[string]int{"does not load": 40, "stopped after 40 of 50": 50, "sent no snapshot": 0} {
		admin := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("last_zxid", "1")
			w.Header().Set("snapshot_size", strconv.Itoa(size))
			fmt.Fprintf(w, "%40s", "")
		}))
		defer admin.Close()
		dir := t.TempDir()
		operator{t}.refused(want, "backup", "--admin", admin.Listener.Addr().String(), "--auth", "a:b", "--to", filepath.Join(dir, "backup"))
		if left, _ := os.ReadDir(dir); len(left) > 0 {
			t.Errorf("%s: %v is left", want, left)
		}
	}
}

func TestRecoverFromLostQuorum(t *testing.T) {
	o := operator{t}
	e := servertest.StartEnsemble(t, 3, server.Config{})
	c := servertest.Connect(t, e[0].Addr())
	o.create(c, "/kept", "")
	o.create(c, "/lock", "", client.Ephemeral())
	c.Detach()
	o.check(e.Close())
	o.check(os.RemoveAll(e[1].Config().DataDir))
	o.check(os.RemoveAll(e[2].Config().DataDir))

	o.refused("--accept-data-loss", "recover", "--data-dir", e[0].Config().DataDir)
	saved := o.result("recover", "--accept-data-loss", "--data-dir", e[0].Config().DataDir).Path
	if out := o.run("inspect", "--nodes", saved); !strings.Contains(out, "path=/lock ephemeralOwner=") {
		t.Errorf("the old state was not kept:\n%s", out)
	}
	// A quorum needs the file; the third member catches up from nothing.
	o.run("restore", "--force", "--from", saved, "--data-dir", e[1].Config().DataDir)
	for i, s := range e {
		e[i] = servertest.Start(t, s.Config())
	}
	for _, s := range e {
		o.wantRoot(s, "kept zookeeper")
	}
	o.check(e[0].Close())
	o.create(servertest.Connect(t, e[2].Addr()), "/new", "")
	o.wantRoot(e[1], "kept new zookeeper")
}

func TestExportAndImport(t *testing.T) {
	o, to := operator{t}, t.TempDir()
	s := servertest.Start(t, server.Config{})
	c := servertest.Connect(t, s.Addr())
	o.create(c, "/ttl", "", client.TTL(servertest.Patience))
	c.Detach()
	export := []string{"export", "--data-dir", s.Config().DataDir, "--to", to}
	o.refused("in use", export...)
	o.check(s.Close())
	o.refused("holds no Paddock data", "export", "--data-dir", t.TempDir(), "--to", to)
	if out := o.run(export...); !strings.Contains(out, "extendedTypesEnabled") {
		t.Errorf("no word of the TTL node in %q", out)
	}
	o.refused("version-2 exists", export...)
	if left, _ := os.ReadDir(to); len(left) != 1 {
		t.Errorf("the export left %v", left)
	}
	o.wantRoot(servertest.Start(t, server.Config{DataDir: to}), "ttl zookeeper")
}

func TestInspect(t *testing.T) {
	o := operator{t}
	s := servertest.Start(t, backupSource())
	dir, c, secret := s.Config().DataDir, servertest.Connect(t, s.Addr()), client.DigestACL(client.PermRead, "ann", "password")
	o.create(c, "/a", "private\x1b[2J", client.WithACL(secret))
	o.run("backup", "--admin", s.AdminAddr(), "--auth", "super:secret", "--to", filepath.Join(t.TempDir(), "backup"))

	writes := make(chan error)
	go func() {
		var err error
		for i := 0; i < 200 && err == nil; i++ {
			_, err = c.Set(servertest.Context(t), "/", make([]byte, 10_000), client.AnyVersion)
		}
		writes <- err
	}()
	for range 20 {
		if out := o.run("inspect", "--nodes", "--transactions", dir); strings.Contains(out, "private") ||
			strings.Contains(out, secret.ID) || strings.Count(out, "acl=digest:ann:x:r") != 2 {
			t.Fatalf("got\n%.2000s", out)
		}
	}
	o.check(<-writes)
	c.Detach()
	o.check(s.Close())
	if out := o.run("inspect", "--nodes", "--data", dir); !strings.Contains(out, `data="private\x1b[2J"`) {
		t.Errorf("got\n%s", out)
	}
	for line := range strings.Lines(o.run("inspect", "--json", "--nodes", "--transactions", dir)) {
		var finding struct{ Kind string }
		o.check(json.Unmarshal([]byte(line), &finding))
		if finding.Kind == "" {
			t.Fatalf("%q has no kind", line)
		}
	}

	o.refused("holds no Paddock", "inspect", t.TempDir())
	for _, pattern := range []string{"snapshot-*", "txnlog-0*"} {
		names, _ := filepath.Glob(filepath.Join(dir, pattern))
		o.run("inspect", names[0])
		content, err := os.ReadFile(names[0])
		o.check(err)
		content[100] ^= 1
		o.check(os.WriteFile(names[0], content, 0o600))
		for _, path := range []string{dir, names[0]} {
			o.refused(names[0], "inspect", path)
			o.refused("offset", "inspect", path)
		}
	}
}
