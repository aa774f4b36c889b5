//go:build compat

package migrate

import (
	"fmt"
	"hash/fnv"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/ensemble/store"
	"github.com/paddock/paddock/internal/offline"
	"github.com/paddock/paddock/internal/testkit/apachetest"
	"github.com/paddock/paddock/internal/testkit/servertest"
	"github.com/paddock/paddock/internal/vfs"
	"github.com/paddock/paddock/internal/zkdata"
	"github.com/paddock/paddock/server"
)

func logger(t *testing.T) *slog.Logger { return slog.New(slog.NewTextHandler(t.Output(), nil)) }

func export(t *testing.T, cfg server.Config) (dir string) {
	dir = t.TempDir()
	_, err := offline.Export(store.Folders{FS: vfs.OS{}, DataDir: cfg.DataDir, LogDir: cfg.DataLogDir}, dir, logger(t))
	must(t, err)
	return dir
}

func wantNextInQueue(t *testing.T, c *client.Client, n int) {
	t.Helper()
	if got, want := create(t, c, "/queue/n-", nil, client.Sequential()), fmt.Sprintf("/queue/n-%010d", n); got != want {
		t.Errorf("created %s, want %s", got, want)
	}
}

func TestThereAndBack(t *testing.T) {
	for _, compression := range []string{"", "gz", "snappy"} {
		t.Run("compression="+compression, func(t *testing.T) {
			logDir := t.TempDir()
			apache := apachetest.Start(t, apachetest.Options{
				Config:    []string{"dataLogDir=" + logDir, "snapCount=200", "preAllocSize=256", "forceSync=no"},
				JavaFlags: []string{"-Dzookeeper.snapshot.compression.method=" + compression, "-Djava.library.path=" + jniFolder(t)},
			})
			c := connect(t, apache.Address)
			populate(t, c)
			churn(t, apache.Address)
			want := readTree(t, c)
			apache.Stop()
			source := readFiles(t, apache.DataDir, logDir)
			checkEverySnapshot(t, zkdata.Folders{FS: vfs.OS{}, DataDir: apache.DataDir, LogDir: logDir}, compression)

			// The client finds the new server by itself, and keeps its session.
			s := servertest.Start(t, server.Config{DataDir: apache.DataDir, DataLogDir: logDir, ClientAddress: apache.Address})
			waitConnected(t, c)
			wantSame(t, "imported", readTree(t, c), want)
			wantNextInQueue(t, c, 2)
			create(t, c, "/ttl-of-paddock", nil, client.TTL(servertest.Patience*10))
			want = readTree(t, c)
			must(t, s.Close())
			s = servertest.Start(t, s.Config())
			must(t, s.Close())
			wantSame(t, "ZooKeeper's files", readFiles(t, apache.DataDir, logDir), source)

			back := apachetest.Start(t, apachetest.Options{DataDir: export(t, s.Config()), Address: apache.Address, JavaFlags: []string{"-Dznode.container.checkIntervalMs=100"}})
			waitConnected(t, c)
			wantSame(t, "exported", readTree(t, c), want)
			wantNextInQueue(t, c, 3)
			wantLifetimes(t, c, back.Address)
		})
	}
}

// jniFolder is where Debian keeps snappy's native library.
func jniFolder(t *testing.T) string {
	found, _ := filepath.Glob("/usr/lib/*/jni/libsnappyjava.so")
	if len(found) == 0 {
		t.Fatal("libsnappy-jni is not installed")
	}
	return filepath.Dir(found[0])
}

func waitConnected(t *testing.T, c *client.Client) {
	servertest.Eventually(t, "the session resumes", func() bool {
		must(t, c.Err())
		return c.Sync(servertest.Context(t)) == nil
	})
}

// wantLifetimes checks what no Stat shows: that the container still is one, and the session's end removes its node.
func wantLifetimes(t *testing.T, c *client.Client, address string) {
	ctx := servertest.Context(t)
	must(t, c.Delete(ctx, "/container/child", client.AnyVersion))
	must(t, c.Close())
	other := connect(t, address)
	servertest.Eventually(t, "the container and the ephemeral node are gone", func() bool {
		names, err := other.Children(ctx, "/")
		must(t, err)
		return !slices.Contains(names, "container") && !slices.Contains(names, "ephemeral") && slices.Contains(names, "ttl")
	})
}

// hidingFS lists a folder without some names.
type hidingFS struct {
	vfs.OS
	hidden map[string]bool
}

func (h hidingFS) List(dir string) ([]string, error) {
	names, err := h.OS.List(dir)
	return slices.DeleteFunc(names, func(name string) bool { return h.hidden[name] }), err
}

// checkEverySnapshot checks that each one, taken under load, leads to the same state.
func checkEverySnapshot(t *testing.T, f zkdata.Folders, compression string) {
	view := hidingFS{hidden: map[string]bool{}}
	f.FS = view
	var want uint64
	for used := ""; !strings.HasPrefix(used, "snapshot.0"); view.hidden[used] = true {
		loaded, err := f.Load(logger(t))
		must(t, err)
		content := fnv.New64a()
		must(t, zkdata.WriteSnapshot(content, loaded.State))
		got := content.Sum64()
		loaded.State.Close()
		used = filepath.Base(loaded.Snapshot)
		if want == 0 {
			want = got
		} else if got != want || !strings.HasSuffix(used, compression) {
			t.Errorf("%s leads to the hash %x, and the newest snapshot to %x", used, got, want)
		}
	}
	if len(view.hidden) < 3 {
		t.Errorf("ZooKeeper took only the snapshots %v", view.hidden)
	}
}

func TestStartBesideZooKeeperAndStaleCopy(t *testing.T) {
	options := apachetest.Options{Config: []string{"preAllocSize=256"}}
	apache := apachetest.Start(t, options)
	options.DataDir = apache.DataDir
	c := connect(t, apache.Address)
	cfg := server.Config{DataDir: apache.DataDir, ClientAddress: apache.Address, Logger: logger(t)}
	if _, err := server.Start(cfg); err == nil {
		t.Fatal("two servers share a port")
	}
	create(t, c, "/after-the-false-start", nil)
	want := readTree(t, c)
	c.Detach()
	apache.Stop()
	s := servertest.Start(t, cfg)
	c = connect(t, s.Addr())
	wantSame(t, "imported again", readTree(t, c), want)
	must(t, c.Close())
	must(t, s.Close())

	apache = apachetest.Start(t, options)
	must(t, connect(t, apache.Address).Close())
	apache.Stop()
	if _, err := server.Start(cfg); err == nil || !strings.Contains(err.Error(), "may be stale") {
		t.Fatalf("a start on the stale copy: %v", err)
	}
}

// memberLines picks ports for three members.
func memberLines(t *testing.T) (lines []string) {
	var ports []int
	for range 6 {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		defer l.Close()
		ports = append(ports, l.Addr().(*net.TCPAddr).Port)
	}
	for i := range 3 {
		lines = append(lines, fmt.Sprintf("server.%d=127.0.0.1:%d:%d", i+1, ports[2*i], ports[2*i+1]))
	}
	return lines
}

func startApacheEnsemble(t *testing.T, members, dirs []string) []*apachetest.Server {
	servers := make([]*apachetest.Server, len(dirs))
	var starting sync.WaitGroup
	for i, dir := range dirs {
		must(t, os.WriteFile(filepath.Join(dir, "myid"), fmt.Append(nil, i+1), 0o600))
		starting.Go(func() {
			servers[i] = apachetest.Start(t, apachetest.Options{DataDir: dir, Config: append([]string{"initLimit=20", "syncLimit=10", "preAllocSize=256"}, members...)})
		})
	}
	starting.Wait()
	if t.Failed() {
		t.FailNow()
	}
	return servers
}

func TestEnsembleStoppedAtDifferentPoints(t *testing.T) {
	members := memberLines(t)
	dirs := []string{t.TempDir(), t.TempDir(), t.TempDir()}
	apache := startApacheEnsemble(t, members, dirs)
	// Each server writes the membership in its own way.
	read := func(c *client.Client) map[string]string {
		tree := readTree(t, c)
		delete(tree, "/zookeeper/config")
		return tree
	}
	c := connect(t, apache[0].Address)
	create(t, c, "/early", nil)
	// The member with the highest id, which wins a tie, falls behind, and often was the leader.
	apache[2].Stop()
	session := c.Detach()
	servertest.Eventually(t, "the others serve again", func() bool {
		c = connect(t, apache[0].Address, client.WithSession(session))
		_, err := c.Set(servertest.Context(t), "/early", nil, client.AnyVersion)
		if err != nil {
			session = c.Detach()
		}
		return err == nil
	})
	populate(t, c)
	want := read(c)
	session = c.Detach()
	apache[1].Stop()
	apache[0].Stop()

	start := func(i int) *server.Server {
		return servertest.Start(t, server.Config{ID: uint64(i + 1), Members: members, DataDir: dirs[i]})
	}
	e := server.Ensemble{start(2), start(1)}
	must(t, e[0].WaitReady(servertest.Context(t)))
	e = append(e, start(0))
	for _, s := range e {
		must(t, s.WaitReady(servertest.Context(t)))
		c = connect(t, s.Addr(), client.WithSession(session))
		wantSame(t, fmt.Sprint("server ", s.Config().ID), read(c), want)
		session = c.Detach()
	}
	c = connect(t, e[0].Addr(), client.WithSession(session))
	wantNextInQueue(t, c, 2)
	want = read(c)
	session = c.Detach()
	must(t, e.Close())

	exported := os.DirFS(export(t, e[0].Config()))
	for i := range dirs {
		dirs[i] = t.TempDir()
		must(t, os.CopyFS(dirs[i], exported))
	}
	c = connect(t, startApacheEnsemble(t, members, dirs)[0].Address, client.WithSession(session))
	wantSame(t, "exported", read(c), want)
	wantNextInQueue(t, c, 3)
}
