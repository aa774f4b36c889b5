package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/wire"
)

// RemoveOptions are the flags of Remove.
type RemoveOptions struct {
	Recursive, Force bool
	Version          int32
}

// Remove deletes nodes in turn, and stops at the first that it cannot.
func (s *Session) Remove(ctx context.Context, nodes []string, o RemoveOptions) error {
	for _, node := range nodes {
		if err := checkPath(node); err != nil {
			return err
		}
	}
	return s.do(ctx, func(c *call) error {
		deleted := 0
		for _, node := range nodes {
			err := c.remove(node, o, &deleted)
			if o.Force {
				err = ignoreMissing(err)
			}
			if err != nil {
				if deleted > 0 {
					s.remark("nodes deleted before the failure: %d", deleted)
				}
				return err
			}
			c.progress()
		}
		if !s.JSON {
			return nil
		}
		return WriteJSON(c.out, map[string]int{"deleted": deleted})
	})
}

func (c *call) remove(node string, o RemoveOptions, deleted *int) error {
	if node == "/" || state.IsReserved([]byte(c.ServerPath(node))) {
		return Usagef("%s cannot be deleted", node)
	}
	if o.Recursive && c.Protocol() == wire.Native {
		count, err := c.DeleteTree(c.ctx, node, o.Version, 0)
		if !errors.Is(err, client.ErrLimitReached) && !errors.Is(err, client.ErrTooLarge) {
			*deleted += count
			return err
		}
	}
	if o.Recursive {
		if o.Version != client.AnyVersion {
			if _, err := c.Multi(c.ctx, client.CheckOp(node, o.Version)); err != nil {
				return err
			}
		}
		if err := c.deleteBelow(node, deleted); err != nil {
			return err
		}
	}
	err := c.Delete(c.ctx, node, o.Version)
	if err == nil {
		*deleted++
	} else if errors.Is(err, client.ErrNotEmpty) && !o.Recursive {
		err = fmt.Errorf("%w; --recursive deletes them too", err)
	}
	return err
}

// deleteBelow deletes a node's descendants, leaves first, and adds them to deleted.
func (c *call) deleteBelow(parent string, deleted *int) error {
	names, err := c.names(parent)
	if err != nil {
		return ignoreMissing(err)
	}
	for batch := range slices.Chunk(names, requestsAtOnce) {
		refusedListings := map[string]error{}
		err := c.statEach(parent, batch, func(child entry) error {
			if child.leaf() {
				return nil
			}
			err := c.deleteBelow(child.path, deleted)
			// A node that cannot be listed may still be an empty one that can be deleted.
			if child.stat == nil && errors.Is(err, client.ErrNoAuth) {
				refusedListings[child.path] = err
				return nil
			}
			return err
		})
		if err != nil {
			return err
		}
		deletes := make([]*client.Future[struct{}], len(batch))
		for i, name := range batch {
			deletes[i] = c.DeleteAsync(c.ctx, path.Join(parent, name), client.AnyVersion)
		}
		for i, pending := range deletes {
			failure := pending.Err(c.ctx)
			if errors.Is(failure, client.ErrNotEmpty) {
				failure = cmp.Or(refusedListings[path.Join(parent, batch[i])], failure)
			}
			if failure == nil {
				*deleted++
				c.progress()
			} else if err == nil {
				err = ignoreMissing(failure)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
