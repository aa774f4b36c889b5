package shell

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/paddock/paddock/client"
)

// requestsAtOnce is how many reads or deletes of siblings are pipelined.
const requestsAtOnce = 2048

// entry is a node met on a walk. stat is nil if the caller may not read it.
type entry struct {
	path string
	stat *client.Stat
}

func (e entry) leaf() bool { return e.stat != nil && e.stat.NumChildren == 0 }

func (c *call) stat(node string) (*client.Stat, error) {
	stat, err := c.Exists(c.ctx, node)
	if err == nil && stat == nil {
		err = fmt.Errorf("%q: %w", node, client.ErrNoNode)
	}
	return stat, err
}

func (c *call) names(parent string) ([]string, error) {
	names := []string{}
	for name, err := range c.AllChildren(c.ctx, parent) {
		if err != nil {
			return nil, err
		}
		names = append(names, name)
		if len(names)%requestsAtOnce == 1 {
			c.progress()
		}
	}
	return names, nil
}

// statEach visits in order those of the named children that still exist.
func (c *call) statEach(parent string, names []string, visit func(entry) error) error {
	for batch := range slices.Chunk(names, requestsAtOnce) {
		reads := make([]*client.Future[*client.Stat], len(batch))
		for i, name := range batch {
			reads[i] = c.ExistsAsync(c.ctx, path.Join(parent, name), client.Repeatable())
		}
		for i, read := range reads {
			stat, err := read.Wait(c.ctx)
			c.progress()
			if stat != nil || errors.Is(err, client.ErrNoAuth) {
				err = visit(entry{path.Join(parent, batch[i]), stat})
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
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

func ignoreMissing(err error) error {
	if errors.Is(err, client.ErrNoNode) {
		return nil
	}
	return err
}
