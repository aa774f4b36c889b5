package recipe

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/paddock/paddock/client"
)

// followWatch fills a cache in ZooKeeper's protocol, by reading each node that an event names.
func (f *follower) followWatch(ctx context.Context) error {
	conn, err := f.connect(ctx)
	if err != nil {
		return err
	}
	defer conn.release()
	w, err := f.client.WatchTree(ctx, f.path)
	if err != nil {
		return err
	}
	defer w.Close()
	var listing []client.Change
	for node, err := range f.client.Walk(ctx, f.path) {
		if err == nil {
			listing = append(listing, changeTo(node))
		} else if !errors.Is(err, client.ErrNoNode) {
			return err
		}
	}
	f.cache.replace(listing, conn.Err() == nil)
	audit := newAudit(f)
	repair := func(ctx context.Context, found findings) error { return f.refresh(ctx, found.paths) }
	step := func(wait context.Context) error {
		paths, err := nextPaths(wait, w)
		if err != nil {
			return err
		}
		return f.refresh(conn, paths)
	}
	for err == nil {
		err = audit.runAfter(conn, step, repair)
	}
	return reloadAfterDisconnect(ctx, err)
}

// reloadAfterDisconnect turns the cancellation of a connection's context into errReload, unless ctx has ended too.
func reloadAfterDisconnect(ctx context.Context, err error) error {
	if errors.Is(err, context.Canceled) && ctx.Err() == nil {
		return errReload
	}
	return err
}

// nextPaths waits for an event, and takes those behind it too.
func nextPaths(ctx context.Context, w *client.Watcher) (map[string]bool, error) {
	paths := map[string]bool{}
	for range client.DefaultWatchBuffer {
		event, err := w.Next(ctx)
		if err != nil {
			return nil, err
		}
		if event.Type == client.Reconnected {
			return nil, errReload
		}
		paths[event.Path] = true
		if len(w.Events()) == 0 {
			break
		}
		ctx = context.WithoutCancel(ctx) // the rest are there already, and none may be dropped
	}
	return paths, nil
}

// refresh reads nodes again, and the subtree of one that is new to the cache, whose events it may have ignored.
func (f *follower) refresh(ctx context.Context, paths map[string]bool) error {
	sorted := slices.Sorted(maps.Keys(paths)) // parents first
	reads := make([]*client.Future[client.Node], len(sorted))
	for i, path := range sorted {
		reads[i] = f.client.GetAsync(ctx, path)
	}
	var changes []client.Change
	walked := map[string]bool{}
	for i, path := range sorted {
		node, err := reads[i].Wait(ctx)
		switch {
		case f.isLeftOut(path, err):
			changes = append(changes, client.Change{Type: client.NodeDeleted, Path: path})
		case err != nil:
			return err
		case walked[path]: // the walk of an ancestor has read it since
		case !f.cache.tree.hasPlaceFor(f.path, path): // its parent is unreadable, or is new and was walked
		case node.Stat.NumChildren == 0 || f.cache.tree.has(path):
			changes = append(changes, changeTo(node))
		default:
			for node, err := range f.client.Walk(ctx, path) {
				if err == nil {
					walked[node.Path] = true
					changes = append(changes, changeTo(node))
				} else if !isAbsent(err) {
					return err
				}
			}
		}
	}
	f.cache.apply(changes)
	return nil
}

// isLeftOut reports whether a failed read only keeps its node out of the cache. An unreadable root ends the cache.
func (f *follower) isLeftOut(path string, err error) bool {
	if path == f.path {
		return errors.Is(err, client.ErrNoNode)
	}
	return isAbsent(err)
}

func isAbsent(err error) bool {
	return errors.Is(err, client.ErrNoNode) || errors.Is(err, client.ErrNoAuth)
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
