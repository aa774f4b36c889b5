package client_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit/servertest"
	"github.com/paddock/paddock/wire"
)

func private() client.ACL { return client.DigestACL(client.PermAll, "owner", "secret") }
func public() client.ACL  { return client.WorldACL(client.PermAll) }

func (s site) owner() *client.Client { return s.connect(client.WithDigest("owner", "secret")) }

func (s site) setACL(c *client.Client, path string, acl client.ACL) {
	s.Helper()
	check(s, errOf(c.SetACL(s.ctx, path, []client.ACL{acl}, client.AnyVersion)))
}

func (s site) stream(c *client.Client, path string, options ...client.StreamOption) *client.Stream {
	s.Helper()
	stream, err := c.OpenStream(s.ctx, path, options...)
	check(s, err)
	return stream
}

func expectChanges(t *testing.T, s *client.Stream, want ...string) {
	t.Helper()
	for _, change := range want {
		_, got, _ := strings.Cut(nextUpdate(t, s), ", ")
		equal(t, got, change)
	}
}

func TestStreamOfAnUnreadableNodeFails(t *testing.T) {
	s := startPaddock(t)
	owner, c := s.owner(), s.connect()
	s.create(owner, "/locked later")
	running := []*client.Stream{s.stream(c, "/locked later"), s.stream(c, "/a", client.Subtree())}
	created := s.create(owner, "/a", client.WithACL(private())).Stat.Czxid
	s.setACL(owner, "/locked later", private())
	for _, stream := range running {
		wantError(t, errOf(stream.Next(s.ctx)), client.ErrNoAuth)
	}
	for _, options := range [][]client.StreamOption{nil, {client.Subtree()}, {client.WithListing()}, {client.After(created)}} {
		wantError(t, errOf(c.OpenStream(s.ctx, "/a", options...)), client.ErrNoAuth)
	}
	s.stream(owner, "/a")
}

func TestStreamsAndListingsFollowOneRule(t *testing.T) {
	s := startPaddock(t)
	owner, c := s.owner(), s.connect()
	start := s.create(owner, "/t").Stat.Czxid
	live := s.stream(c, "/t", client.Subtree())
	s.create(owner, "/t/closed", client.WithACL(private()))
	s.create(owner, "/t/closed/child")
	s.create(owner, "/t/closed/child/grandchild")
	s.setACL(owner, "/t/closed/child", private())
	s.create(owner, "/t/open")
	expectChanges(t, live, "created /t/open=/t/open")
	expectChanges(t, s.stream(c, "/t", client.Subtree(), client.After(start), client.WithACLChanges()), "created /t/open=/t/open")
	expectChanges(t, s.stream(c, "/t", client.Subtree(), client.WithListing()), "created /t=/t, created /t/open=/t/open")
}

func TestOnlyAStreamThatAsksHearsOfACLs(t *testing.T) {
	s := startPaddock(t)
	owner, c := s.owner(), s.connect()
	s.create(owner, "/a")
	plain, asking := s.stream(c, "/", client.Subtree()), s.stream(c, "/", client.Subtree(), client.WithACLChanges())
	s.setACL(owner, "/a", private())
	s.setACL(owner, "/a", public())
	s.create(owner, "/b")
	expectChanges(t, plain, "created /b=/b")
	expectChanges(t, asking, "hidden /a=", "shown /a=", "created /b=/b")
	check(t, c.AddAuth(s.ctx, "digest", []byte("owner:secret")))
	wantError(t, errOf(asking.Next(s.ctx)), client.ErrHistoryLost)
	s.create(owner, "/c")
	expectChanges(t, plain, "created /c=/c")
}

func TestHistoryDoesNotNameWhatADeletedNodeHid(t *testing.T) {
	s := startPaddock(t)
	owner := s.owner()
	start := s.create(owner, "/closed", client.WithACL(private())).Stat.Czxid
	s.create(owner, "/closed/secret name", client.WithACL(private()))
	s.setACL(owner, "/closed/secret name", private())
	check(t, errOf(owner.DeleteTree(s.ctx, "/closed", client.AnyVersion, 0)))
	s.create(owner, "/closed")
	stream := s.stream(s.connect(), "/", client.Subtree(), client.After(start), client.WithACLChanges())
	expectChanges(t, stream, "hidden /closed=", "created /closed=/closed")
}

func TestHistoryDoesNotNameWhatWasDeletedBeforeItsParentOpened(t *testing.T) {
	s := startPaddock(t)
	owner := s.owner()
	start := s.create(owner, "/t", client.WithACL(private())).Stat.Czxid
	lockAndDelete := func(path string) {
		s.setACL(owner, path, private())
		check(t, owner.Delete(s.ctx, path, client.AnyVersion))
	}
	s.create(owner, "/t/secret name", client.WithACL(private()))
	lockAndDelete("/t/secret name")
	s.setACL(owner, "/t", public())
	s.create(owner, "/t/listed", client.WithACL(private()))
	lockAndDelete("/t/listed")
	stream := s.stream(s.connect(), "/t", client.Subtree(), client.After(start), client.WithACLChanges())
	expectChanges(t, stream, "shown /t=", "hidden /t/listed=")
}

func TestClientWithoutTheFeatureKeepsTheReleasedRule(t *testing.T) {
	s := startPaddock(t)
	owner := s.owner()
	s.create(owner, "/t", client.WithACL(private()))
	old := servertest.DialRaw(t, s.address, wire.Hello{Protocol: wire.Native})
	equal(t, old.Welcome.Features, wire.FeatureExactlyOnce)
	old.Expect(wire.OK, wire.Request{Op: wire.OpOpenStream, Path: []byte("/t"), Flags: wire.FlagRecursive, Zxid: -1})
	s.create(owner, "/t/a")
	s.setACL(owner, "/t/a", public())
	old.Expect(wire.OK, wire.Request{Op: wire.OpSync, Path: []byte("/")})
	var seen []string
	for _, event := range old.Events {
		for _, e := range event.Entries {
			seen = append(seen, fmt.Sprintf("%v %s", e.Event, e.Path))
		}
	}
	equal(t, seen, []string{"created /t/a"})
}

func TestListingFollowsACLsThatChangeBetweenItsPages(t *testing.T) {
	c, p := newFake(t, wire.Native).connect()
	opened := openStream(t, c, client.Subtree(), client.WithListing())
	pages := func(zxid int64) *wire.Request {
		p.serve(wire.OpTreePage, wire.Reply{Zxid: zxid, More: true, Path: []byte("/s/a/b"),
			Entries: []wire.Entry{entry(0, "/s", ""), entry(0, "/s/a", ""), entry(0, "/s/a/b", "")}})
		p.serve(wire.OpTreePage, wire.Reply{Zxid: zxid + 2, Entries: []wire.Entry{entry(0, "/s/c", "")}})
		return p.serve(wire.OpOpenStream, wire.Reply{Zxid: zxid + 2})
	}
	p.stream(pages(10), 11, entry(wire.NodeShown, "/s/a/a", ""))
	p.serve(wire.OpCloseStream, wire.Reply{})
	open := pages(20)
	p.stream(open, 21, entry(wire.NodeHidden, "/s/a", ""))
	p.stream(open, 22, entry(wire.NodeShown, "/s/c", ""))
	equal(t, nextUpdate(t, opened()), "22 listing, created /s=, created /s/c=")
}
