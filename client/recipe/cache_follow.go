package recipe

import (
	"context"
	"errors"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/wire"
)

// mustReload reports whether err is a gap that a new listing closes.
func (c *Cache) mustReload(ctx context.Context, err error) bool {
	serversReplaced := errors.Is(err, client.ErrNotSupported) && c.place.client.Protocol() == wire.ZooKeeper
	return c.place.interrupted(ctx, err) || serversReplaced ||
		errors.Is(err, client.ErrHistoryLost) || errors.Is(err, client.ErrSlowConsumer)
}

func (c *Cache) followStream(ctx context.Context) error {
	if err := c.place.sync(ctx); err != nil {
		return err
	}
	stream, err := c.place.client.OpenStream(ctx, c.place.path, client.Subtree(), client.WithListing())
	if err != nil {
		return err
	}
	defer stream.Close()
	for {
		update, err := stream.Next(ctx)
		if err != nil {
			return err
		}
		c.apply(update)
	}
}

// followWatch reads each node that an event names. It returns nil after a reconnect, which may have hidden events.
func (c *Cache) followWatch(ctx context.Context) error {
	if err := c.place.sync(ctx); err != nil {
		return err
	}
	w, err := c.place.client.WatchTree(ctx, c.place.path)
	if err != nil {
		return err
	}
	defer w.Close()
	listing := client.Update{Listing: true}
	for node, err := range c.place.client.Walk(ctx, c.place.path) {
		if err == nil {
			listing.Changes = append(listing.Changes, changeTo(node))
		} else if !errors.Is(err, client.ErrNoNode) {
			return err
		}
	}
	c.apply(listing)
	for {
		paths, err := nextPaths(ctx, w)
		if len(paths) == 0 {
			return err
		}
		if err := c.refresh(ctx, paths); err != nil {
			return err
		}
	}
}

// nextPaths waits for an event, and takes those behind it too. It returns no paths after a gap.
func nextPaths(ctx context.Context, w *client.Watcher) (map[string]bool, error) {
	paths := map[string]bool{}
	for taken := 0; taken == 0 || taken < client.DefaultWatchBuffer && len(w.Events()) > 0; taken++ {
		event, err := w.Next(ctx)
		if err != nil || event.Type == client.Reconnected {
			return nil, err
		}
		paths[event.Path] = true
	}
	return paths, nil
}

func (c *Cache) refresh(ctx context.Context, paths map[string]bool) error {
	reads := make(map[string]*client.Future[client.Node], len(paths))
	for path := range paths {
		reads[path] = c.place.client.GetAsync(ctx, path)
	}
	var update client.Update
	for path, read := range reads {
		switch node, err := read.Wait(ctx); {
		case err == nil:
			update.Changes = append(update.Changes, changeTo(node))
		case errors.Is(err, client.ErrNoNode), errors.Is(err, client.ErrNoAuth):
			update.Changes = append(update.Changes, client.Change{Type: client.NodeDeleted, Path: path})
		default:
			return err
		}
	}
	c.apply(update)
	return nil
}

func changeTo(node client.Node) client.Change {
	return client.Change{
		Type:    client.NodeDataChanged,
		Path:    node.Path,
		Data:    node.Data,
		Version: node.Stat.Version,
		Mzxid:   node.Stat.Mzxid,
	}
}
