package shell

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/paddock/paddock/client"
)

// List prints the names of a node's children; with long, each one's size,
// children, version and time too.
func (s *Session) List(ctx context.Context, parent string, long bool) error {
	return s.on(ctx, parent, func(c *call) error {
		names, err := c.names(parent)
		switch {
		case err != nil:
			return err
		case long:
			return s.listLong(c, parent, names)
		}
		return s.printNames(c, names)
	})
}

func (s *Session) printNames(c *call, names []string) error {
	if s.JSON {
		return WriteJSON(c.out, names)
	}
	for _, name := range names {
		fmt.Fprintln(c.out, Escape(name))
	}
	return nil
}

func printLong(c *call, stat *client.Stat, name string) {
	if stat == nil {
		fmt.Fprintf(c.out, "%8s %8s %8s  %-24s  %s\n", "?", "?", "?", "?", Escape(name))
		return
	}
	modified := timestamp(stat.Mtime)
	fmt.Fprintf(c.out, "%8d %8d %8d  %s  %s\n", stat.DataLength, stat.NumChildren, stat.Version, modified, Escape(name))
}

func (s *Session) listLong(c *call, parent string, names []string) error {
	nodes := []jsonNode{}
	err := c.statEach(parent, names, func(child entry) error {
		if s.JSON {
			nodes = append(nodes, newJSONNode(child.path, child.stat))
		} else {
			printLong(c, child.stat, path.Base(child.path))
		}
		return nil
	})
	if err != nil || !s.JSON {
		return err
	}
	return WriteJSON(c.out, nodes)
}

// Tree prints a node and those below it, down to depth levels, or all with 0.
// It goes on past nodes that it may not list, and then fails.
func (s *Session) Tree(ctx context.Context, root string, depth int) error {
	if depth < 0 {
		return Usagef("--depth must not be negative")
	}
	return s.on(ctx, root, func(c *call) error {
		stat, err := c.stat(root)
		if err != nil {
			return err
		}
		nodes := []jsonNode{}
		var denied error
		var visit func(e entry, label, indent string, level int) error
		visit = func(e entry, label, indent string, level int) error {
			if s.JSON {
				nodes = append(nodes, newJSONNode(e.path, e.stat))
			} else if _, err := fmt.Fprintln(c.out, Escape(label)); err != nil {
				return err
			}
			if e.leaf() || level == depth && depth > 0 {
				return nil
			}
			names, err := c.names(e.path)
			if errors.Is(err, client.ErrNoAuth) {
				denied = err
			} else if err != nil && !errors.Is(err, client.ErrNoNode) {
				return err
			}
			return c.statEach(e.path, names, func(child entry) error {
				name := path.Base(child.path)
				if name == names[len(names)-1] {
					return visit(child, indent+"└── "+name, indent+"    ", level+1)
				}
				return visit(child, indent+"├── "+name, indent+"│   ", level+1)
			})
		}
		err = visit(entry{root, stat}, root, "", 0)
		if err == nil && s.JSON {
			err = WriteJSON(c.out, nodes)
		}
		if err == nil && denied != nil {
			err = fmt.Errorf("the tree is incomplete: %w", denied)
		}
		return err
	})
}

// Get prints a node's data: byte for byte, except on a terminal.
func (s *Session) Get(ctx context.Context, path string) error {
	return s.on(ctx, path, func(c *call) error {
		node, err := c.Get(c.ctx, path)
		switch {
		case err != nil:
		case s.JSON:
			result := newJSONNode(path, &node.Stat)
			result.jsonData = newJSONData(node.Data)
			err = WriteJSON(c.out, result)
		case IsTerminal(s.Out):
			_, err = fmt.Fprintln(c.out, EscapeLines(strings.TrimSuffix(string(node.Data), "\n")))
		case s.inShell(): // in a script of commands, the next result needs a line of its own
			_, err = fmt.Fprintln(c.out, strings.TrimSuffix(string(node.Data), "\n"))
		default:
			_, err = c.out.Write(node.Data)
		}
		return err
	})
}

// Stat prints a node's metadata.
func (s *Session) Stat(ctx context.Context, path string) error {
	return s.on(ctx, path, func(c *call) error {
		stat, err := c.stat(path)
		if err != nil {
			return err
		}
		node := newJSONNode(path, stat)
		if s.JSON {
			return WriteJSON(c.out, node)
		}
		t := node.Stat
		_, err = fmt.Fprintf(c.out, statFormat, t.Czxid, t.Mzxid, t.Pzxid, t.Ctime, t.Mtime,
			t.Version, t.Cversion, t.Aversion, t.EphemeralOwner, t.DataLength, t.NumChildren)
		return err
	})
}

const statFormat = `czxid           %s
mzxid           %s
pzxid           %s
ctime           %s
mtime           %s
version         %d
cversion        %d
aversion        %d
ephemeralOwner  %s
dataLength      %d
numChildren     %d
`

// Sync waits until the server has every write that finished before now.
func (s *Session) Sync(ctx context.Context, path string) error {
	return s.on(ctx, path, func(c *call) error { return c.Sync(c.ctx) })
}
