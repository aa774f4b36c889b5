// Package formats checks that files written by earlier builds still open whole.
//
// testdata holds one archive for each version of the formats. None is ever
// rewritten: a new version adds one with `go test ./test/formats -write NAME`.
//
//	data/          a server's folder: the promise file, a snapshot and log segments
//	backup         what paddock backup made of it
//	export/        what paddock export made of it
//	imported/      that export after a server has taken it over
//	expected.json  the nodes that each must give back
package formats

import (
	"archive/zip"
	"encoding/json"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/ensemble/store"
	"github.com/paddock/paddock/internal/offline"
	"github.com/paddock/paddock/internal/testkit/servertest"
	"github.com/paddock/paddock/internal/vfs"
	"github.com/paddock/paddock/server"
)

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

func folders(dir string) store.Folders { return store.Folders{FS: vfs.OS{}, DataDir: dir, LogDir: dir} }

// withoutSessionEffects keeps what does not depend on a session, which only the data folder is sure to preserve.
func withoutSessionEffects(nodes []client.Node) (kept []client.Node) {
	for _, n := range nodes {
		if path.Base(n.Path) != "ephemeral" {
			n.Stat.Cversion, n.Stat.Pzxid, n.Stat.NumChildren = 0, 0, 0
			kept = append(kept, n)
		}
	}
	return kept
}

// serve returns the nodes that a server finds in dir.
func serve(t *testing.T, dir string, options ...client.Option) []client.Node {
	s := servertest.Start(t, server.Config{DataDir: dir})
	if damaged, _ := filepath.Glob(filepath.Join(dir, "*damaged*")); len(damaged) > 0 {
		t.Errorf("these did not load: %v", damaged)
	}
	return listAll(t, servertest.Connect(t, s.Addr(), append(options, client.WithDigest("user", "password"))...))
}

func TestStoredSamplesOpenWhole(t *testing.T) {
	if *newSample != "" {
		write(t, filepath.Join("testdata", *newSample+".zip"))
	}
	samples, _ := filepath.Glob(filepath.Join("testdata", "*.zip"))
	if len(samples) == 0 {
		t.Fatal("testdata is empty")
	}
	for _, sample := range samples {
		t.Run(filepath.Base(sample), func(t *testing.T) { checkSample(t, sample) })
	}
}

func checkSample(t *testing.T, sample string) {
	archive, err := zip.OpenReader(sample)
	check(t, err)
	defer archive.Close()
	dir := t.TempDir()
	text, err := fs.ReadFile(archive, "expected.json")
	var want expectation
	check(t, errors.Join(err, json.Unmarshal(text, &want), os.CopyFS(dir, archive)))

	if got := serve(t, filepath.Join(dir, "data"), client.WithSession(want.Session)); !reflect.DeepEqual(got, want.Nodes) {
		t.Errorf("data: got %+v\nwant %+v", got, want.Nodes)
	}
	_, err = offline.Restore(folders(filepath.Join(dir, "restored")), offline.RestoreOptions{From: filepath.Join(dir, "backup")}, slog.Default())
	check(t, err)
	for _, folder := range []string{"restored", "export", "imported"} {
		if got, want := withoutSessionEffects(serve(t, filepath.Join(dir, folder))), withoutSessionEffects(want.Nodes); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v\nwant %+v", folder, got, want)
		}
	}
}
