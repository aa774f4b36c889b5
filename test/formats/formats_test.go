// Package formats checks that data folders written by earlier builds still open whole.
//
// testdata holds one folder for each version of the formats. None is ever
// rewritten: a new version adds one with `go test ./test/formats -write NAME`.
package formats

import (
	"encoding/json"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/servertest"
	"github.com/paddock/paddock/server"
)

var newFolder = flag.String("write", "", "write a new folder of this `name` under testdata")

// expectation is what a folder must give back.
type expectation struct {
	Session client.Session
	Nodes   []client.Node
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func listAll(t *testing.T, c *client.Client) (nodes []client.Node) {
	ctx := servertest.Context(t)
	for node, err := range c.Walk(ctx, "/") {
		check(t, err)
		permissions, err := c.GetACL(ctx, node.Path)
		check(t, err)
		node.ACL = permissions.ACL
		nodes = append(nodes, node)
	}
	return nodes
}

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
		client.CheckOp(root, 0))
	_, setErr := c.Set(ctx, root, []byte("changed"), 0)
	_, aclErr := c.SetACL(ctx, root+"/empty", guarded, 0)
	check(t, errors.Join(err, setErr, aclErr, c.Delete(ctx, root+"/gone", 0)))
	if err := c.Delete(ctx, root, 0); !errors.Is(err, client.ErrBadVersion) {
		t.Fatalf("the write that should fail gave %v", err)
	}
}

// write leaves one set of changes in a snapshot, and another only in the log.
func write(t *testing.T, dir string) {
	s := servertest.Start(t, server.Config{DataDir: filepath.Join(dir, "data"), SnapCount: 7})
	c := servertest.Connect(t, s.Addr(), client.WithDigest("user", "password"))
	populate(t, c, "/in-snapshot")
	servertest.Eventually(t, "there is a snapshot", func() bool {
		names, _ := filepath.Glob(filepath.Join(dir, "data", "snapshot-????????????????"))
		return len(names) > 0
	})
	populate(t, c, "/in-log")
	want, err := json.MarshalIndent(expectation{Nodes: listAll(t, c), Session: c.Detach()}, "", " ")
	check(t, errors.Join(err, s.Close(), os.WriteFile(filepath.Join(dir, "expected.json"), want, 0o644)))
	spares, _ := filepath.Glob(filepath.Join(dir, "data", "txnlog-spare-*"))
	for _, spare := range spares {
		check(t, os.Remove(spare))
	}
}

func TestStoredFoldersOpenWhole(t *testing.T) {
	if *newFolder != "" {
		dir := filepath.Join("testdata", *newFolder)
		check(t, os.Mkdir(dir, 0o755))
		write(t, dir)
	}
	folders, err := os.ReadDir("testdata")
	if check(t, err); len(folders) == 0 {
		t.Fatal("testdata is empty")
	}
	for _, folder := range folders {
		t.Run(folder.Name(), func(t *testing.T) {
			stored, dir := filepath.Join("testdata", folder.Name()), t.TempDir()
			text, err := os.ReadFile(filepath.Join(stored, "expected.json"))
			var want expectation
			check(t, errors.Join(err, json.Unmarshal(text, &want), os.CopyFS(dir, os.DirFS(filepath.Join(stored, "data")))))
			s := servertest.Start(t, server.Config{DataDir: dir})
			c := servertest.Connect(t, s.Addr(), client.WithSession(want.Session), client.WithDigest("user", "password"))
			if got := listAll(t, c); !reflect.DeepEqual(got, want.Nodes) {
				t.Errorf("got %+v\nwant %+v", got, want.Nodes)
			}
			if damaged, _ := filepath.Glob(filepath.Join(dir, "*damaged*")); len(damaged) > 0 {
				t.Errorf("these did not load: %v", damaged)
			}
		})
	}
}
