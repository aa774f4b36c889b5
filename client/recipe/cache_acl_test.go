package recipe

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit/servertest"
	"github.com/paddock/paddock/wire"
)

func privateACL() client.ACL { return client.DigestACL(client.PermAll, "owner", "secret") }
func publicACL() client.ACL  { return client.WorldACL(client.PermAll) }

// featureless takes the later features out of a hello, so that the server acts as the first release did.
type featureless struct {
	net.Conn
	greeted bool
}

func (c *featureless) Write(p []byte) (int, error) {
	if !c.greeted {
		c.greeted = true
		hello := slices.Clone(p)
		hello[len(hello)-1] &= byte(wire.FeatureExactlyOnce)
		return c.Conn.Write(hello)
	}
	return c.Conn.Write(p)
}

// cacheBench has a reader with a link that fails, and an owner who may do anything.
type cacheBench struct {
	t             *testing.T
	ctx           context.Context
	reader, owner *client.Client
	link          link
}

func newCacheBench(t *testing.T, address string, asOldServer bool, options ...client.Option) *cacheBench {
	b := &cacheBench{t: t, ctx: servertest.Context(t)}
	dial := func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := b.link.dial(ctx, network, address)
		if err == nil && asOldServer {
			conn = &featureless{Conn: conn}
		}
		return conn, err
	}
	b.owner = servertest.Connect(t, address, client.WithDigest("owner", "secret"), client.WithSessionTimeout(time.Minute))
	b.reader = servertest.Connect(t, address, append(options, client.WithDialer(dial), client.WithSessionTimeout(time.Minute))...)
	return b
}

// inEveryCacheMode runs a test in parallel for each way in which a cache learns of ACLs.
func inEveryCacheMode(t *testing.T, test func(b *cacheBench, audits bool)) {
	t.Parallel()
	for _, mode := range []string{"native", "old server", "zookeeper"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			var options []client.Option
			if mode == "zookeeper" {
				options = append(options, client.WithZooKeeperProtocol())
			}
			test(newCacheBench(t, servertest.Start(t, quickConfig()).Addr(), mode == "old server", options...), mode != "native")
		})
	}
}

func (b *cacheBench) create(path string, acl client.ACL) error {
	return errOf(b.owner.Create(b.ctx, path, nil, client.WithACL(acl)))
}

func (b *cacheBench) setACL(path string, acl client.ACL) error {
	return errOf(b.owner.SetACL(b.ctx, path, []client.ACL{acl}, client.AnyVersion))
}

func (b *cacheBench) open(root string) *Cache {
	cache := must(OpenCache(b.ctx, b.reader, root))(b.t)
	b.t.Cleanup(cache.Close)
	return cache
}

func (b *cacheBench) awaitPaths(cache *Cache, want string) {
	b.t.Helper()
	servertest.Eventually(b.t, "the cache has "+want, func() bool {
		check(b.t, cache.Err())
		var paths []string
		for _, entry := range cache.All() {
			paths = append(paths, entry.Path)
		}
		return fmt.Sprint(paths) == want
	})
}

func TestCacheFollowsACLs(t *testing.T) {
	inEveryCacheMode(t, func(b *cacheBench, _ bool) { testCacheFollowsACLs(b) })
}

func testCacheFollowsACLs(b *cacheBench) {
	t := b.t
	check(t, errors.Join(b.create("/c", publicACL()), b.create("/c/hidden", publicACL()),
		b.create("/c/shown", privateACL()), b.create("/c/closed", privateACL())))
	cache := b.open("/c")
	b.awaitPaths(cache, "[/c /c/hidden]")
	check(t, errors.Join(b.create("/c/closed/child", publicACL()), b.create("/c/shown/child", publicACL()),
		b.setACL("/c/hidden", privateACL()), b.owner.Delete(b.ctx, "/c/hidden", 0), b.setACL("/c/shown", publicACL())))
	b.awaitPaths(cache, "[/c /c/shown /c/shown/child]")

	check(t, b.setACL("/c", privateACL()))
	servertest.Eventually(t, "the cache ends", func() bool { return cache.Err() != nil })
	wantErr(t, cache.Err(), client.ErrNoAuth)
	wantErr(t, errOf(OpenCache(b.ctx, b.reader, "/c")), client.ErrNoAuth)
}

func TestCacheFollowsANewIdentity(t *testing.T) {
	b := newCacheBench(t, servertest.Start(t, quickConfig()).Addr(), false)
	check(t, errors.Join(b.create("/c", publicACL()), b.create("/c/private", privateACL())))
	cache := b.open("/c")
	check(t, b.reader.AddAuth(b.ctx, "digest", []byte("owner:secret")))
	b.awaitPaths(cache, "[/c /c/private]")
}

func TestRunningCacheComesToEqualAFreshOne(t *testing.T) {
	inEveryCacheMode(t, func(b *cacheBench, audits bool) {
		seeds, rounds := 12, 24
		if audits { // a round then waits for an audit
			seeds, rounds = 24, 2
		}
		trees := make([]*randomTree, seeds)
		for seed := range trees {
			root := fmt.Sprint("/seed-", seed)
			tree := &randomTree{cacheBench: b, random: rand.New(rand.NewPCG(uint64(seed), 0)), root: root}
			for range 10 {
				tree.change()
			}
			tree.running = b.open(root)
			trees[seed] = tree
		}
		for round := range rounds {
			b.ctx = servertest.Context(b.t) // so that only a stuck cache runs out of time, and a slow machine does not
			if round%2 == 1 {               // the changes then come from history
				b.link.goDown()
			}
			for _, tree := range trees {
				// Few at a time, or nearly every round would end in a reload, which mends any fault.
				for range 1 + tree.random.IntN(8) {
					tree.change()
				}
			}
			if round%2 == 1 {
				b.link.comeUp()
			}
			for _, tree := range trees {
				tree.awaitEqual()
			}
		}
	})
}

// randomTree is a small tree under a running cache.
type randomTree struct {
	*cacheBench
	random  *rand.Rand
	root    string
	running *Cache
}

func (r *randomTree) change() {
	node := r.root
	for range []int{0, 1, 1, 1, 2, 2, 2, 3, 3, 3}[r.random.IntN(10)] {
		node += fmt.Sprint("/", r.random.IntN(2))
	}
	acl := publicACL()
	if node != r.root && r.random.IntN(3) == 0 {
		acl = privateACL()
	}
	var err error
	switch kind := r.random.IntN(14); {
	case kind >= 12:
		err = r.changeInAMulti(node, acl)
	case kind < 5:
		err = errors.Join(r.owner.EnsurePath(r.ctx, parentOf(node)), r.create(node, acl))
	case kind < 8:
		err = r.setACL(node, acl)
	case kind < 10:
		err = errOf(r.owner.Set(r.ctx, node, fmt.Append(nil, r.random.Int()), client.AnyVersion))
	default:
		err = errOf(r.owner.DeleteTree(r.ctx, node, client.AnyVersion, 0))
		if kind == 10 && err == nil {
			err = r.create(node, acl)
		}
	}
	check(r.t, ignore(ignore(err, client.ErrNoNode), client.ErrNodeExists))
}

// changeInAMulti gives a node two ACLs in one transaction, and creates a child between them.
func (r *randomTree) changeInAMulti(node string, last client.ACL) error {
	first := []client.ACL{privateACL(), publicACL()}[r.random.IntN(2)]
	return errOf(r.owner.Multi(r.ctx,
		client.SetACLOp(node, []client.ACL{first}, client.AnyVersion),
		client.CreateOp(fmt.Sprint(node, "/", r.random.IntN(2)), nil),
		client.SetACLOp(node, []client.ACL{last}, client.AnyVersion)))
}

func (r *randomTree) awaitEqual() {
	fresh := r.open(r.root)
	want := fresh.All()
	fresh.Close()
	if err := r.running.Await(r.ctx, func() bool { return reflect.DeepEqual(r.running.All(), want) }); err != nil {
		r.t.Fatalf("%v: the running cache has\n%v\nand a fresh one\n%v", err, r.running.All(), want)
	}
}

func TestCacheSaysWhenItMayBeStale(t *testing.T) {
	inEveryCacheMode(t, func(b *cacheBench, _ bool) {
		t := b.t
		cache := b.open("/c")
		check(t, cache.Stale())
		changed := cache.Changed()
		b.link.goDown()
		<-changed
		wantErr(t, cache.Stale(), ErrStale)
		wantErr(t, cache.Stale(), client.ErrConnectionLost)
		check(t, cache.Err())
		check(t, b.create("/c", publicACL()))
		b.link.comeUp()
		check(t, cache.Await(b.ctx, func() bool { return cache.Stale() == nil }))
		if _, ok := cache.Get("/c"); !ok {
			t.Error("the cache is called current before it has caught up")
		}
		cache.Close()
		wantErr(t, cache.Stale(), client.ErrClosed)
		wantErr(t, cache.Await(b.ctx, func() bool { return false }), client.ErrClosed)
	})
}

func TestWhichTransactionsNeedANewListing(t *testing.T) {
	change := func(kind client.EventType, path string) client.Change { return client.Change{Type: kind, Path: path} }
	tree := cachedTree{}
	tree.apply("/c", []client.Change{change(client.NodeCreated, "/c"), change(client.NodeCreated, "/c/a")})
	for _, c := range []struct {
		changes []client.Change
		needs   bool
	}{
		{[]client.Change{change(client.NodeShown, "/c/a")}, false},
		{[]client.Change{change(client.NodeShown, "/c/b")}, true},
		{[]client.Change{change(client.NodeShown, "/c/closed/b")}, false},
		{[]client.Change{change(client.NodeDataChanged, "/c"), change(client.NodeShown, "/c/b")}, true},
		{[]client.Change{change(client.NodeHidden, "/c/a"), change(client.NodeShown, "/c/a")}, true},
		{[]client.Change{change(client.NodeCreated, "/c/b"), change(client.NodeShown, "/c/b/private")}, true},
	} {
		if got := tree.mayGainNodes("/c", c.changes); got != c.needs {
			t.Errorf("%v: got %v", c.changes, got)
		}
	}
}

func TestAuditRestsLongerWhileItFindsNothing(t *testing.T) {
	var a audit
	var pauses []time.Duration
	for range 5 {
		pauses = append(pauses, a.pauseAfter(findings{}))
	}
	pauses = append(pauses, a.pauseAfter(findings{paths: map[string]bool{"/c": true}}))
	want(t, fmt.Sprint(pauses), "[1s 2s 4s 5s 5s 1s]")
}
