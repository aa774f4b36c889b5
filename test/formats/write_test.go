package formats

import (
	"archive/zip"
	"encoding/json"
	"errors"
	"flag"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/offline"
	"github.com/paddock/paddock/internal/testkit/servertest"
	"github.com/paddock/paddock/server"
)

var newSample = flag.String("write", "", "write a new sample of this `name` under testdata")

// populate makes one change of every kind below root.
func populate(t *testing.T, c *client.Client, root string) {
	ctx := servertest.Context(t)
	guarded := []client.ACL{client.WorldACL(client.PermRead), client.DigestACL(client.PermAll, "user", "password")}
	_, err := c.Multi(ctx,
		client.CreateOp(root, nil),
		client.CreateOp(root+"/empty", []byte{}),
		client.CreateOp(root+"/gone", nil),
		client.CreateOp(root+"/numbered-", []byte{0, 255}, client.Sequential()),
		client.CreateOp(root+"/ephemeral", []byte("é"), client.Ephemeral()),
		client.CreateOp(root+"/container", nil, client.Container()),
		client.CreateOp(root+"/ttl", nil, client.TTL(30*365*24*time.Hour)),
		client.RaiseCounterOp(root, 500),
		client.SetACLOp(root+"/ttl", guarded, 0),
		client.CheckOp(root, 0))
	_, setErr := c.Set(ctx, root, []byte("changed"), 0)
	_, aclErr := c.SetACL(ctx, root+"/empty", guarded, 0)
	check(t, errors.Join(err, setErr, aclErr, c.Delete(ctx, root+"/gone", 0)))
	if err := c.Delete(ctx, root, 0); !errors.Is(err, client.ErrBadVersion) {
		t.Fatalf("the write that should fail gave %v", err)
	}
}

// write makes a sample, and never replaces one. It is an archive because a log segment is mostly zeros.
func write(t *testing.T, name string) {
	dir := t.TempDir()
	writeData(t, dir)
	for _, copied := range []string{"export", "imported"} {
		_, err := offline.Export(folders(filepath.Join(dir, "data")), filepath.Join(dir, copied), slog.Default())
		check(t, err)
	}
	check(t, servertest.Start(t, server.Config{DataDir: filepath.Join(dir, "imported")}).Close())
	spares, _ := filepath.Glob(filepath.Join(dir, "*", "txnlog-spare-*"))
	for _, spare := range spares {
		check(t, os.Remove(spare))
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	check(t, err)
	archive := zip.NewWriter(file)
	check(t, errors.Join(archive.AddFS(os.DirFS(dir)), archive.Close(), file.Close()))
}

// writeData leaves one set of changes in a snapshot, and another only in the log.
func writeData(t *testing.T, dir string) {
	cfg := server.Config{DataDir: filepath.Join(dir, "data"), SnapCount: 7}
	s := servertest.Start(t, cfg)
	c := servertest.Connect(t, s.Addr(), client.WithDigest("user", "password"))
	populate(t, c, "/in-snapshot")
	servertest.Eventually(t, "there is a snapshot", func() bool {
		names, _ := filepath.Glob(filepath.Join(cfg.DataDir, "snapshot-????????????????"))
		return len(names) > 0
	})
	populate(t, c, "/in-log")
	want, err := json.MarshalIndent(expectation{Nodes: listAll(t, c), Session: c.Detach()}, "", " ")
	check(t, errors.Join(err, s.Close(), os.WriteFile(filepath.Join(dir, "expected.json"), want, 0o644)))

	// A backup adds a snapshot to its server's folder, so it is taken from a copy.
	copied := server.Config{DataDir: t.TempDir(), AdminAddress: "127.0.0.1:0", SuperDigest: client.DigestACL(0, "super", "secret").ID}
	check(t, os.CopyFS(copied.DataDir, os.DirFS(cfg.DataDir)))
	_, err = offline.Backup(servertest.Context(t), offline.BackupOptions{
		URL: "http://" + servertest.Start(t, copied).AdminAddr() + "/commands/snapshot", Auth: "super:secret",
		To: filepath.Join(dir, "backup"), Progress: func(int64) io.Writer { return io.Discard },
	})
	check(t, err)
}
