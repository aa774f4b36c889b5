package shell

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
)

// ListBelow prints the paths of root and of all below it, each node just before its subtree.
func (s *Session) ListBelow(ctx context.Context, root string, long bool) error {
	return s.on(ctx, root, func(c *call) error {
		var entries []entry
		denied, err := c.descend(root, func(e entry) { entries = append(entries, e) })
		if err != nil {
			return err
		}
		slices.SortFunc(entries, func(a, b entry) int { return comparePaths(a.path, b.path) })
		switch {
		case s.JSON && long:
			nodes := make([]jsonNode, len(entries))
			for i, e := range entries {
				nodes[i] = newJSONNode(e.path, e.stat)
			}
			err = WriteJSON(c.out, nodes)
		case long:
			for _, e := range entries {
				printLong(c, e.stat, e.path)
			}
		default:
			paths := make([]string, len(entries))
			for i, e := range entries {
				paths[i] = e.path
			}
			err = s.printNames(c, paths)
		}
		return cmp.Or(err, incomplete(denied))
	})
}

// comparePaths sorts a slash before every other byte, which keeps each subtree together.
func comparePaths(a, b string) int {
	for a != "" && b != "" {
		var nameA, nameB string
		nameA, a, _ = strings.Cut(a, "/")
		nameB, b, _ = strings.Cut(b, "/")
		if nameA != nameB {
			return cmp.Compare(nameA, nameB)
		}
	}
	return cmp.Compare(len(a), len(b))
}

// CountBelow prints how many nodes are below one.
func (s *Session) CountBelow(ctx context.Context, node string) error {
	return s.on(ctx, node, func(c *call) error {
		count, err := c.CountDescendants(c.ctx, node)
		if err == nil {
			_, err = fmt.Fprintln(c.out, count)
		}
		return err
	})
}

// ListEphemerals prints this session's ephemeral nodes whose paths start with prefix.
func (s *Session) ListEphemerals(ctx context.Context, prefix string) error {
	return s.do(ctx, func(c *call) error {
		paths, err := c.Ephemerals(c.ctx, prefix)
		if err != nil {
			return err
		}
		return s.printNames(c, append([]string{}, paths...))
	})
}
