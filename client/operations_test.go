package client_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/wire"
)

// cable lets a test cut a client's connections.
type cable struct {
	mu     sync.Mutex
	socket net.Conn
	held   sync.RWMutex // locked while no new connection may be made
}

func (c *cable) dial(ctx context.Context, network, address string) (net.Conn, error) {
	c.held.RLock()
	defer c.held.RUnlock()
	c.mu.Lock()
	defer c.mu.Unlock()
	socket, err := new(net.Dialer).DialContext(ctx, network, address)
	if err == nil {
		c.socket = socket
	}
	return socket, err
}

func (c *cable) cut() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.socket.Close()
}

// site is a chroot of its own on a real server.
type site struct {
	*testing.T
	ctx     context.Context
	address string
	options []client.Option
}

func (s site) connect(options ...client.Option) *client.Client {
	s.Helper()
	c, err := client.Connect(s.ctx, s.address, slices.Concat(s.options, options)...)
	check(s, err)
	s.Cleanup(func() { c.Close() })
	return c
}

func (s site) create(c *client.Client, path string, options ...client.CallOption) client.Node {
	s.Helper()
	node, err := c.Create(s.ctx, path, []byte(path), options...)
	check(s, err)
	return node
}

// testOperations holds what is true of every server, in either protocol.
func testOperations(t *testing.T, address string, options ...client.Option) {
	for name, test := range map[string]func(site, *client.Client){
		"nodes": testNodes, "modes": testModes, "multi": testMulti, "acl": testACL, "tree": testTree,
		"watches": testWatches, "reconnect": testReconnect, "resume": testResume, "lease": testLease,
		"deep-chroot": testDeepChroot, "closed-watch": testClosedWatch,
	} {
		t.Run(name, func(t *testing.T) {
			s := site{t, testContext(t), address, options}
			s.create(s.connect(), "/"+name)
			s.address += "/" + name
			test(s, s.connect())
		})
	}
}

func testNodes(s site, c *client.Client) {
	created := s.create(c, "/a")
	equal(s, created.Path, "/a")
	wantError(s, errOf(c.Create(s.ctx, "/a", nil)), client.ErrNodeExists)
	node, err := c.Get(s.ctx, "/a")
	check(s, err)
	equal(s, node, client.Node{Path: "/a", Data: []byte("/a"), Stat: created.Stat})
	for version, data := range [][]byte{nil, {}, make([]byte, 900<<10)} {
		stat, err := c.Set(s.ctx, "/a", data, int32(version))
		check(s, err)
		node, err = c.Get(s.ctx, "/a")
		check(s, err)
		equal(s, node, client.Node{Path: "/a", Data: data, Stat: stat})
	}
	wantError(s, c.Delete(s.ctx, "/a", 0), client.ErrBadVersion)
	node, err = c.List(s.ctx, "/")
	check(s, err)
	equal(s, node.Children, []string{"a"})
	equal(s, node.Stat.NumChildren, 1)
	check(s, c.Sync(s.ctx))
	check(s, c.Delete(s.ctx, "/a", 3))
	stat, err := c.Exists(s.ctx, "/a")
	check(s, err)
	equal(s, stat, nil)
	check(s, errOf(c.Membership(s.ctx)))
}

func testModes(s site, c *client.Client) {
	equal(s, s.create(c, "/", client.Sequential()).Path, "/0000000000")
	node := s.create(c, "/e-", client.Sequential(), client.Ephemeral())
	equal(s, node.Stat.EphemeralOwner, c.Session().ID)
	s.create(c, "/container", client.Container())
	equal(s, s.create(c, "/t-", client.TTL(time.Hour), client.Sequential()).Path, "/t-0000000003")
	paths, err := c.Ephemerals(s.ctx, "")
	check(s, err)
	equal(s, paths, []string{"/e-0000000001"})
	check(s, c.Close())
	wantError(s, errOf(s.connect().Get(s.ctx, node.Path)), client.ErrNoNode)
}

func testMulti(s site, c *client.Client) {
	results, err := c.Multi(s.ctx, client.CreateOp("/a", nil), client.CreateOp("/a/n-", nil, client.Sequential()),
		client.SetOp("/a", []byte("x"), 0), client.CheckOp("/a", 1))
	check(s, err)
	equal(s, results[1].Path, "/a/n-0000000000")
	equal(s, results[2].Stat.Version, 1)
	_, err = c.Multi(s.ctx, client.SetOp("/a", nil, 1), client.DeleteOp("/a", 2), client.CreateOp("/b", nil))
	wantError(s, err, client.ErrNotEmpty)
	failure, _ := errors.AsType[*client.Error](err)
	equal(s, failure.Index, 1)
	results, err = c.MultiRead(s.ctx, client.GetOp("/b"), client.GetOp("/a"), client.ChildrenOp("/a"))
	check(s, err)
	wantError(s, results[0].Err, client.ErrNoNode)
	equal(s, string(results[1].Data), "x")
	equal(s, results[2].Children, []string{"n-0000000000"})
}

func testACL(s site, stranger *client.Client) {
	owner := s.connect(client.WithDigest("ann", "pw"))
	s.create(owner, "/a", client.WithACL(client.CreatorACL(client.PermAll)))
	node, err := owner.GetACL(s.ctx, "/a")
	check(s, err)
	equal(s, node.ACL, []client.ACL{client.DigestACL(client.PermAll, "ann", "pw")})
	wantError(s, errOf(owner.SetACL(s.ctx, "/a", nil, 0)), client.ErrInvalidACL)

	before := stranger.GetAsync(s.ctx, "/a")
	stranger.AddAuthAsync(s.ctx, "digest", []byte("ann:pw"))
	check(s, errOf(stranger.Get(s.ctx, "/a")))
	wantError(s, before.Err(s.ctx), client.ErrNoAuth)
	identities, err := stranger.WhoAmI(s.ctx)
	check(s, err)
	equal(s, slices.Contains(identities, client.Identity{Scheme: "digest", ID: "ann"}), true)
	stat, err := stranger.SetACL(s.ctx, "/a", []client.ACL{client.WorldACL(client.PermRead)}, 0)
	check(s, err)
	equal(s, stat.Aversion, 1)
	wantError(s, errOf(client.Connect(s.ctx, s.address, client.WithAuth("unknown", nil))), client.ErrAuthFailed)
}

func testTree(s site, c *client.Client) {
	check(s, c.EnsurePath(s.ctx, "/t/a/b"))
	check(s, c.EnsurePath(s.ctx, "/t/a"))
	want := []string{"a"}
	for i := range 300 {
		want = append(want, fmt.Sprintf("n%03d", i))
		c.CreateAsync(s.ctx, "/t/"+want[i+1], nil)
	}
	var names []string
	for name, err := range c.AllChildren(s.ctx, "/t") {
		check(s, err)
		names = append(names, name)
	}
	equal(s, names, want)
	var paths []string
	for node, err := range c.Walk(s.ctx, "/t/a") {
		check(s, err)
		paths = append(paths, node.Path)
	}
	equal(s, paths, []string{"/t/a", "/t/a/b"})
	wantError(s, errOf(c.DeleteTree(s.ctx, "/t", client.AnyVersion, 302)), client.ErrLimitReached)
	wantError(s, errOf(c.DeleteTree(s.ctx, "/t", 5, 0)), client.ErrBadVersion)
	count, err := c.CountDescendants(s.ctx, "/t")
	check(s, err)
	equal(s, count, 302)
	count, err = c.DeleteTree(s.ctx, "/t", 0, 303)
	check(s, err)
	equal(s, count, 303)
	wantError(s, errOf(c.DeleteTree(s.ctx, "/t", 0, 0)), client.ErrNoNode)
}

func testWatches(s site, c *client.Client) {
	_, absent, err := c.ExistsW(s.ctx, "/a")
	check(s, err)
	_, children, err := c.ChildrenW(s.ctx, "/")
	check(s, err)
	tree, err := c.WatchTree(s.ctx, "/t")
	check(s, err)
	node, err := c.Watch(s.ctx, "/n")
	check(s, err)
	s.create(c, "/a")
	equal(s, len(absent.Events()), 1) // the event precedes the reply
	equal(s, nextEvent(s.T, absent), "created /a")
	equal(s, nextEvent(s.T, children), "children /")
	check(s, c.EnsurePath(s.ctx, "/t/x"))
	check(s, c.EnsurePath(s.ctx, "/n/x"))
	equal(s, nextEvent(s.T, tree)+nextEvent(s.T, tree), "created /tcreated /t/x")
	equal(s, nextEvent(s.T, node)+nextEvent(s.T, node), "created /nchildren /n")

	check(s, c.CheckWatches(s.ctx, "/t", wire.WatchAny))
	tree.Close()
	wantError(s, c.CheckWatches(s.ctx, "/t", wire.WatchAny), client.ErrNoWatcher)
	check(s, c.RemoveWatches(s.ctx, "/n", wire.WatchAny))
	wantError(s, errOf(node.Next(s.ctx)), client.ErrClosed)
}

func testReconnect(s site, other *client.Client) {
	var link cable
	c := s.connect(client.WithDialer(link.dial), client.WithDigest("ann", "pw"))
	s.create(c, "/mine", client.Ephemeral(), client.WithACL(client.CreatorACL(client.PermAll)))
	s.create(c, "/a")
	_, missed, err := c.GetW(s.ctx, "/a")
	check(s, err)
	tree, err := c.WatchTree(s.ctx, "/t")
	check(s, err)

	link.held.Lock()
	link.cut()
	check(s, errOf(other.Set(s.ctx, "/a", nil, 0)))
	link.held.Unlock()
	equal(s, nextEvent(s.T, missed), "changed /a")
	equal(s, nextEvent(s.T, tree), "reconnected /t")
	s.create(other, "/t")
	equal(s, nextEvent(s.T, tree), "created /t")
	check(s, errOf(c.Get(s.ctx, "/mine")))
}

func testResume(s site, c *client.Client) {
	s.create(c, "/mine", client.Ephemeral())
	session := c.Detach()
	heir := s.connect(client.WithSession(session))
	s.create(heir, "/too", client.Ephemeral())
	paths, err := heir.Ephemerals(s.ctx, "/")
	check(s, err)
	equal(s, paths, []string{"/mine", "/too"})
	check(s, heir.Close())
	wantError(s, errOf(client.Connect(s.ctx, s.address, client.WithSession(session))), client.ErrSessionExpired)
}

func testLease(s site, c *client.Client) {
	held, release, err := c.Lease(s.ctx)
	check(s, err)
	check(s, held.Err())
	release()
	wantError(s, held.Err(), context.Canceled)
}
