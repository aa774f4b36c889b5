//go:build compat

package migrate

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit/servertest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func connect(t *testing.T, address string, options ...client.Option) *client.Client {
	t.Helper()
	return servertest.Connect(t, address, append(options,
		client.WithZooKeeperProtocol(), client.WithDigest("ann", "secret"), client.WithSessionTimeout(time.Minute))...)
}

func create(t *testing.T, c *client.Client, path string, data []byte, options ...client.CallOption) string {
	t.Helper()
	node, err := c.Create(servertest.Context(t), path, data, options...)
	must(t, err)
	return node.Path
}

// populate makes one of everything.
func populate(t *testing.T, c *client.Client) {
	ctx := servertest.Context(t)
	create(t, c, "/null", nil)
	create(t, c, "/empty", []byte{})
	create(t, c, "/größe", make([]byte, 200_000))
	create(t, c, "/private", []byte("x"), client.WithACL(client.CreatorACL(client.PermRead|client.PermWrite)))
	create(t, c, "/ephemeral", []byte("x"), client.Ephemeral())
	create(t, c, "/ttl", nil, client.TTL(time.Hour))
	create(t, c, "/container", nil, client.Container())
	create(t, c, "/container/child", nil)
	create(t, c, "/queue", nil)
	create(t, c, "/queue/n-", []byte("abc"), client.Sequential())
	must(t, c.Delete(ctx, create(t, c, "/queue/n-", nil, client.Sequential()), client.AnyVersion))
	create(t, c, "/zookeeper/quota/queue", nil)
	create(t, c, "/zookeeper/quota/queue/zookeeper_limits", []byte("count=50,bytes=-1"))
	create(t, c, "/zookeeper/quota/queue/zookeeper_stats", []byte("count=0,bytes=0"))
	_, err := c.SetACL(ctx, "/empty", []client.ACL{client.WorldACL(client.PermRead), {Perms: client.PermAdmin, Scheme: "ip", ID: "127.0.0.0/8"}}, 0)
	must(t, err)
	_, err = c.Multi(ctx, client.CreateOp("/multi", nil), client.CheckOp("/null", 0), client.SetOp("/multi", []byte("set"), 0), client.SetOp("/", []byte("root"), 0))
	must(t, err)
	if _, err := c.Multi(ctx, client.CreateOp("/never", nil), client.DeleteOp("/missing", 0)); !errors.Is(err, client.ErrNoNode) {
		t.Fatalf("a multi that must fail: %v", err)
	}
}

// churn changes a few names at random, from several sessions that then close.
// Filler between them makes a snapshot take long enough to see the changes.
func churn(t *testing.T, address string) {
	ctx := servertest.Context(t)
	var sessions sync.WaitGroup
	for worker := range 4 {
		c := connect(t, address)
		rng := rand.New(rand.NewPCG(1, uint64(worker)))
		var filler []client.Op
		for i := range 1000 {
			filler = append(filler, client.CreateOp(fmt.Sprintf("/filler-%d-%d", worker, i), []byte("filler")))
		}
		_, err := c.Multi(ctx, filler...)
		must(t, err)
		sessions.Go(func() {
			defer c.Close()
			for i := range 600 {
				name := fmt.Sprintf("/churn-%d%s", rng.IntN(12), []string{"", "/a", "/b"}[rng.IntN(3)])
				var err error
				switch rng.IntN(7) {
				case 0, 1:
					_, err = c.Create(ctx, name, fmt.Append(nil, i))
				case 2:
					_, err = c.Create(ctx, name, nil, client.Ephemeral())
				case 3:
					_, err = c.Set(ctx, name, fmt.Append(nil, i), client.AnyVersion)
				case 4:
					_, err = c.SetACL(ctx, name, []client.ACL{client.WorldACL(client.PermAll), client.DigestACL(client.PermRead, fmt.Sprint(i), "")}, client.AnyVersion)
				case 5:
					err = c.Delete(ctx, name, client.AnyVersion)
				default:
					_, err = c.Multi(ctx, client.DeleteOp(name, client.AnyVersion), client.CreateOp(name, nil))
				}
				if err != nil && !slices.ContainsFunc([]error{client.ErrNoNode, client.ErrNodeExists, client.ErrNotEmpty, client.ErrNoChildrenForEphemerals},
					func(expected error) bool { return errors.Is(err, expected) }) {
					t.Error(err)
					return
				}
			}
		})
	}
	sessions.Wait()
}

// readTree returns every field of every node, by path.
func readTree(t *testing.T, c *client.Client) map[string]string {
	t.Helper()
	ctx := servertest.Context(t)
	tree := map[string]string{}
	for level := []string{"/"}; len(level) > 0; {
		var futures [][3]*client.Future[client.Node]
		for _, p := range level {
			futures = append(futures, [3]*client.Future[client.Node]{c.GetAsync(ctx, p), c.GetACLAsync(ctx, p), c.ListAsync(ctx, p)})
		}
		var next []string
		for i, p := range level {
			var nodes [3]client.Node
			for j, future := range futures[i] {
				var err error
				nodes[j], err = future.Wait(ctx)
				must(t, err)
			}
			tree[p] = fmt.Sprintf("%+v %v null=%t %q", nodes[0].Stat, nodes[1].ACL, nodes[0].Data == nil, nodes[0].Data)
			for _, child := range nodes[2].Children {
				next = append(next, path.Join(p, child))
			}
		}
		level = next
	}
	return tree
}

func wantSame(t *testing.T, what string, got, want map[string]string) {
	t.Helper()
	all := maps.Clone(want)
	maps.Copy(all, got)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if got[name] != want[name] {
			t.Fatalf("%s: %s is\n%.500s\nand should be\n%.500s", what, name, got[name], want[name])
		}
	}
}

// readFiles returns a digest of each file below the folders.
func readFiles(t *testing.T, dirs ...string) map[string]string {
	files := map[string]string{}
	for _, dir := range dirs {
		must(t, fs.WalkDir(os.DirFS(dir), "version-2", func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			content, err := os.ReadFile(path.Join(dir, name))
			files[path.Join(dir, name)] = fmt.Sprintf("%x", sha256.Sum256(content))
			return err
		}))
	}
	return files
}
