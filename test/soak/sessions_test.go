package soak

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/wire"
)

// visit is a short session that tidies up nothing. It is closed, abandoned, or
// moved to another server and closed there.
func (c *churn) visit(ctx context.Context, server int, native bool) error {
	options := []client.Option{client.WithSessionTimeout(4 * time.Second), client.WithDigest(c.fresh("user"), "password")}
	s, err := c.connect(ctx, server, native, options...)
	if err != nil {
		return err
	}
	defer s.Close()
	path := c.fresh("/visits/")
	if _, err := s.Multi(ctx,
		client.CreateOp(path, nil, client.Container()),
		client.CreateOp(path+"/own-", c.value(), client.Ephemeral(), client.Sequential(), client.WithACL(client.CreatorACL(client.PermAll))),
		client.CreateOp(path+"/brief", c.value(), client.TTL(time.Second)),
	); err != nil {
		return err
	}
	if _, err := c.watchInVain(ctx, s); err != nil {
		return err
	}
	switch rand.N(3) {
	case 0:
		s.Detach()
	case 1:
		moved, err := c.connect(ctx, (server+1)%len(c.servers), native, append(options, client.WithSession(s.Detach()))...)
		if err != nil {
			return err
		}
		moved.Close()
	}
	return nil
}

// watchInVain sets every kind of watch on paths that will never exist.
func (c *churn) watchInVain(ctx context.Context, s *client.Client) (remove func() error, err error) {
	path := c.fresh("/never/")
	_, _, err = s.ExistsW(ctx, path)
	if err == nil {
		_, err = s.Watch(ctx, path+"/node")
	}
	if err == nil {
		_, err = s.WatchTree(ctx, path+"/tree")
	}
	var stream *client.Stream
	if err == nil && s.Protocol() == wire.Native {
		stream, err = s.OpenStream(ctx, path, client.Subtree())
	}
	return func() (err error) {
		if stream != nil {
			stream.Close()
		}
		for _, watched := range []string{path, path + "/node", path + "/tree"} {
			if err = s.RemoveWatches(ctx, watched, wire.WatchAny); err != nil && !errors.Is(err, client.ErrNoWatcher) {
				return err
			}
		}
		return nil
	}, err
}

// resident is a session that lasts, so that no end of a connection clears up after it.
type resident struct {
	*churn
	server int
	native bool

	session *client.Client
	home    string
	watcher *client.Watcher
	stream  *client.Stream
}

func (r *resident) arrive(ctx context.Context) (err error) {
	if r.session, err = r.connect(ctx, r.server, r.native); err != nil {
		return err
	}
	r.home = r.fresh("/residents/")
	if _, err := r.session.Multi(ctx, client.CreateOp(r.home, nil, client.Container()), client.CreateOp(r.home+"/here", nil, client.Ephemeral())); err != nil {
		return err
	}
	if r.watcher, err = r.session.WatchTree(ctx, r.home); err == nil && r.native {
		r.stream, err = r.session.OpenStream(ctx, r.home, client.Subtree())
	}
	return err
}

// round takes a node through its life, and hears of it in every way.
func (r *resident) round(ctx context.Context) (err error) {
	if r.session == nil {
		if err := r.arrive(ctx); err != nil {
			return err
		}
	}
	s, path := r.session, r.fresh(r.home+"/")
	acl := []client.ACL{client.WorldACL(client.PermAll), client.DigestACL(client.PermRead, r.fresh("user"), "password")}
	var data, children *client.Watcher
	var unwatch func() error
	return inOrder(
		func() error { _, children, err = s.ChildrenW(ctx, r.home); return err },
		func() error { _, err = s.Create(ctx, path, r.value(), client.Ephemeral()); return err },
		func() error { _, data, err = s.GetW(ctx, path); return err },
		func() error { _, err = s.SetACL(ctx, path, acl, client.AnyVersion); return err },
		func() error { _, err = s.Set(ctx, path, r.value(), client.AnyVersion); return err },
		func() error { return s.Delete(ctx, path, client.AnyVersion) },
		func() error { _, err = children.Next(ctx); return err },
		func() error { _, err = data.Next(ctx); return err },
		func() error { return r.hearOfDeletion(ctx) },
		func() error { unwatch, err = r.watchInVain(ctx, s); return err },
		func() error { return unwatch() },
	)
}

func (r *resident) hearOfDeletion(ctx context.Context) (err error) {
	for event := (client.Event{}); err == nil && event.Type != client.NodeDeleted; {
		event, err = r.watcher.Next(ctx)
	}
	for heard := !r.native; err == nil && !heard; {
		var update client.Update
		update, err = r.stream.Next(ctx)
		heard = len(update.Changes) > 0 && update.Changes[0].Type == client.NodeDeleted
	}
	return err
}

func (r *resident) leave() {
	if r.session != nil {
		r.session.Close()
		r.session = nil
	}
}
