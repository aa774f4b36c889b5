package shell

import (
	"errors"
	"fmt"
	"path"

	"github.com/paddock/paddock/client"
)

// namesAtOnce is about how many nodes one round of a descent takes in.
const namesAtOnce = 4096

// descent visits a subtree, parents first and otherwise in no order. It lists
// many parents at once, so its round trips follow the depth, and not the number of parents.
type descent struct {
	*call
	visit   func(entry)
	parents []entry // visited, and not yet listed
	denied  []string
}

// descend goes on past nodes that it may not read, and then returns their paths.
func (c *call) descend(root string, visit func(entry)) (denied []string, err error) {
	stat, err := c.stat(root)
	if err != nil {
		return nil, err
	}
	d := descent{call: c, visit: visit}
	d.take(entry{root, stat})
	for err == nil && len(d.parents) > 0 {
		err = d.round()
	}
	return d.denied, err
}

func (d *descent) take(e entry) {
	d.visit(e)
	if e.stat == nil {
		d.denied = append(d.denied, e.path)
	} else if !e.leaf() {
		d.parents = append(d.parents, e)
	}
}

func (d *descent) pop() entry {
	last := d.parents[len(d.parents)-1]
	d.parents = d.parents[:len(d.parents)-1]
	return last
}

func (d *descent) round() error {
	var found, listed []string
	var listings []*client.Future[[]string]
	for expected := 0; expected < namesAtOnce && len(d.parents) > 0; {
		parent := d.pop()
		expected += int(parent.stat.NumChildren)
		if parent.stat.NumChildren <= namesAtOnce {
			listed = append(listed, parent.path)
			listings = append(listings, d.ChildrenAsync(d.ctx, parent.path, client.Repeatable()))
			continue
		}
		names, err := d.names(parent.path) // in pages
		err = d.skipUnlistable(parent.path, err)
		if err != nil {
			return err
		}
		found = appendPaths(found, parent.path, names)
	}
	for i, listing := range listings {
		names, err := listing.Wait(d.ctx)
		d.progress()
		err = d.skipUnlistable(listed[i], err)
		if err != nil {
			return err
		}
		found = appendPaths(found, listed[i], names)
	}
	return d.statEach("/", found, func(e entry) error {
		d.take(e)
		return nil
	})
}

// skipUnlistable drops the error of a parent that has gone, or that may not be listed.
func (d *descent) skipUnlistable(parent string, err error) error {
	if errors.Is(err, client.ErrNoAuth) {
		d.denied = append(d.denied, parent)
		return nil
	}
	return ignoreMissing(err)
}

func appendPaths(paths []string, parent string, names []string) []string {
	for _, name := range names {
		paths = append(paths, path.Join(parent, name))
	}
	return paths
}

// incomplete is the failure of a command whose descent met nodes that it may not read.
func incomplete(denied []string) error {
	if len(denied) == 0 {
		return nil
	}
	return fmt.Errorf("the result is incomplete: %w; nodes that could not be read: %d", client.ErrNoAuth, len(denied))
}
