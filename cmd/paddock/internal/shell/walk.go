package shell

import (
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

func ignoreMissing(err error) error {
	if errors.Is(err, client.ErrNoNode) {
		return nil
	}
	return err
}
