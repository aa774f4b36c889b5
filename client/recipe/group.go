package recipe

import (
	"bytes"
	"context"
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/paddock/paddock/client"
)

// memberMarker starts a member's name in Twitter's ServerSet, which leaves no room for a UUID.
const memberMarker = "member_"

// Group is a set of live members, each with some data.
type Group struct {
	place   place
	joining chan struct{} // held during a Join, so that a lost create is not confused with another
}

// Member is a member of a [Group]. Its Data is shared: do not change it.
type Member struct {
	Name string
	Data []byte
}

// NewGroup returns the group at path.
func NewGroup(c *client.Client, path string, options ...Option) *Group {
	return &Group{newPlace(c, path, options), make(chan struct{}, 1)}
}

// Join adds a member until it is released or the session ends. To change its
// data, set that of [Hold.Path]. Goroutines that join with equal data through
// one client must share a Group.
func (g *Group) Join(ctx context.Context, data []byte) (*Hold, error) {
	t, err := g.enter(ctx, data)
	if err != nil {
		return nil, err
	}
	return t.acquire(ctx, "join group", func() error { return nil })
}

// enter creates a member's node.
func (g *Group) enter(ctx context.Context, data []byte) (*ticket, error) {
	p := &g.place
	select {
	case g.joining <- struct{}{}:
	case <-ctx.Done():
		return nil, p.failed(ctx, "join group", ctx.Err())
	}
	data = bytes.Clone(data) // the search for a lost create may outlast the call
	endJoin := func() { <-g.joining }
	t := &ticket{place: p, dir: p.path, prefix: child(p.path, memberMarker)}
	earlier, err := t.candidates(ctx)
	t.isOurs = func(ctx context.Context, path string) (bool, error) {
		if slices.Contains(earlier, path) {
			return false, nil
		}
		node, err := p.get(ctx, path)
		if err != nil || !bytes.Equal(node.Data, data) {
			return false, ignore(err, client.ErrNoNode)
		}
		t.czxid = node.Stat.Czxid
		return true, nil
	}
	if err == nil {
		err = t.create(ctx, data)
	}
	if err != nil {
		t.onAbandoned = endJoin
		t.abandon()
		return nil, p.failed(ctx, "join group", err)
	}
	endJoin()
	return t, nil
}

// Members returns the members, oldest first.
func (g *Group) Members(ctx context.Context) ([]Member, error) { return first(g.Watch(ctx)) }

// Watch yields the members, and again when they or their data change, and ends
// after any error. A slow consumer skips to the latest.
func (g *Group) Watch(ctx context.Context) iter.Seq2[[]Member, error] {
	return watchMembers(ctx, func() (*Cache, error) { return OpenCache(ctx, g.place.client, g.place.path) })
}

func watchMembers(ctx context.Context, open func() (*Cache, error)) iter.Seq2[[]Member, error] {
	return func(yield func([]Member, error) bool) {
		cache, err := open()
		if err != nil {
			yield(nil, err)
			return
		}
		defer cache.Close()
		var last []Member
		for started := false; err == nil; started = true {
			changed := cache.Changed()
			members := membersOf(cache.Children(cache.root))
			isNew := !started || !slices.EqualFunc(members, last, Member.equal)
			if isNew && !yield(slices.Clone(members), nil) {
				return
			}
			last = members
			select {
			case <-changed:
				err = cache.Err()
			case <-ctx.Done():
				err = failedAt(ctx, "group", cache.root, ctx.Err())
			}
		}
		yield(nil, err)
	}
}

func membersOf(entries []Entry) []Member {
	var members []Member
	for _, entry := range entries {
		if name := path.Base(entry.Path); strings.HasPrefix(name, memberMarker) {
			members = append(members, Member{name, entry.Data})
		}
	}
	return members
}

func (m Member) equal(other Member) bool {
	return m.Name == other.Name && bytes.Equal(m.Data, other.Data)
}
