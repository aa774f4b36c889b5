package soak

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/wire"
)

// shortSession leaves its nodes and watches for the server to remove. It is closed,
// abandoned, or moved to another server and closed there.
func (c *churn) shortSession(ctx context.Context, server int, native bool) error {
	options := []client.Option{
		client.WithSessionTimeout(4 * time.Second),
		client.WithDigest(c.uniqueName("user"), "password"),
	}
	s, err := c.connect(ctx, server, native, options...)
	if err != nil {
		return err
	}
	defer s.Close()
	path := c.uniqueName("/visits/")
	private := client.WithACL(client.CreatorACL(client.PermAll))
	if _, err := s.Multi(ctx,
		client.CreateOp(path, nil, client.Container()),
		client.CreateOp(path+"/own-", c.value(), client.Ephemeral(), client.Sequential(), private),
		client.CreateOp(path+"/brief", c.value(), client.TTL(time.Second)),
	); err != nil {
		return err
	}
	if _, err := c.watchMissingPaths(ctx, s); err != nil {
		return err
	}
	switch rand.N(3) {
	case 0:
		s.Detach()
	case 1:
		options = append(options, client.WithSession(s.Detach()))
		moved, err := c.connect(ctx, (server+1)%len(c.servers), native, options...)
		if err != nil {
			return err
		}
		moved.Close()
	}
	return nil
}

// watchMissingPaths sets every kind of watch on paths that will never exist.
func (c *churn) watchMissingPaths(ctx context.Context, s *client.Client) (remove func() error, err error) {
	path := c.uniqueName("/never/")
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
			err = s.RemoveWatches(ctx, watched, wire.WatchAny)
			if err != nil && !errors.Is(err, client.ErrNoWatcher) {
				return err
			}
		}
		return nil
	}, err
}

// longSession stays connected, so that it shows leaks which the end of a connection would clean up.
type longSession struct {
	*churn
	server int
	native bool

	session *client.Client
	home    string
	watcher *client.Watcher
	stream  *client.Stream
}

func (r *longSession) open(ctx context.Context) (err error) {
	r.session, err = r.connect(ctx, r.server, r.native)
	if err != nil {
		return err
	}
	r.home = r.uniqueName("/residents/")
	if _, err := r.session.Multi(ctx,
		client.CreateOp(r.home, nil, client.Container()),
		client.CreateOp(r.home+"/here", nil, client.Ephemeral()),
	); err != nil {
		return err
	}
	r.watcher, err = r.session.WatchTree(ctx, r.home)
	if err == nil && r.native {
		r.stream, err = r.session.OpenStream(ctx, r.home, client.Subtree())
	}
	return err
}

// round creates, changes and deletes a node, under every kind of watch.
func (r *longSession) round(ctx context.Context) (err error) {
	if r.session == nil {
		if err := r.open(ctx); err != nil {
			return err
		}
	}
	s := r.session
	path := r.uniqueName(r.home + "/")
	acl := r.uniqueACL()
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
		func() error { return r.awaitDeletion(ctx) },
		func() error { unwatch, err = r.watchMissingPaths(ctx, s); return err },
		func() error { return unwatch() },
	)
}

func (r *longSession) awaitDeletion(ctx context.Context) (err error) {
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

func (r *longSession) disconnect() {
	if r.session != nil {
		r.session.Close()
		r.session = nil
	}
}
