package shell

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
)

// UsageOptions are the flags of DiskUsage.
type UsageOptions struct {
	Depth, Rows int
	Sort        string
}

// Usage is the size of a subtree, with its root.
type Usage struct {
	Path       string `json:"path"`
	Nodes      int64  `json:"nodes"`
	Bytes      int64  `json:"bytes"` // of data
	Ephemerals int64  `json:"ephemerals"`
	Incomplete bool   `json:"incomplete,omitempty"`
}

func (u *Usage) add(e entry) {
	u.Nodes++
	if e.stat == nil {
		return
	}
	u.Bytes += int64(e.stat.DataLength)
	if e.stat.EphemeralOwner != 0 {
		u.Ephemerals++
	}
}

// DiskUsage prints the size of root, and then those of its largest subtrees.
func (s *Session) DiskUsage(ctx context.Context, root string, o UsageOptions) error {
	switch {
	case o.Depth < 0 || o.Rows < 0:
		return Usagef("--depth and --rows must not be negative")
	case o.Sort != "bytes" && o.Sort != "nodes":
		return Usagef("--sort must be bytes or nodes")
	}
	return s.on(ctx, root, func(c *call) error {
		total := &Usage{Path: root}
		below := map[string]*Usage{}
		denied, err := c.descend(root, func(e entry) {
			total.add(e)
			for _, subtree := range subtreesOf(e.path, root, o.Depth) {
				if below[subtree] == nil {
					below[subtree] = &Usage{Path: subtree}
				}
				below[subtree].add(e)
			}
		})
		if err != nil {
			return err
		}
		for _, node := range denied {
			total.Incomplete = true
			for _, subtree := range subtreesOf(node, root, o.Depth) {
				below[subtree].Incomplete = true
			}
		}
		rows := slices.SortedFunc(maps.Values(below), o.largestFirst)
		if o.Rows > 0 && len(rows) > o.Rows {
			// Deferred, so that the remark follows the table.
			defer s.remark("%d smaller subtrees are not shown; --rows 0 shows all", len(rows)-o.Rows)
			rows = rows[:o.Rows]
		}
		if err := s.printUsage(c, append([]*Usage{total}, rows...)); err != nil {
			return err
		}
		return incomplete(denied)
	})
}

// subtreesOf returns the paths from just below root down to node, at most depth of them.
func subtreesOf(node, root string, depth int) (paths []string) {
	for end := len(root); end < len(node) && len(paths) < depth; {
		name, _, _ := strings.Cut(node[end+1:], "/")
		end += 1 + len(name)
		paths = append(paths, node[:end])
	}
	return paths
}

func (o UsageOptions) largestFirst(a, b *Usage) int {
	order := cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(b.Nodes, a.Nodes))
	if o.Sort == "nodes" {
		order = cmp.Or(cmp.Compare(b.Nodes, a.Nodes), order)
	}
	return cmp.Or(order, cmp.Compare(a.Path, b.Path))
}

func (s *Session) printUsage(c *call, rows []*Usage) error {
	if s.JSON {
		return cmp.Or(WriteJSON(c.out, rows), c.out.Flush())
	}
	const format = "%11s  %10s  %10s  %s\n"
	fmt.Fprintf(c.out, format, "NODES", "DATA", "EPHEMERALS", "PATH")
	for _, u := range rows {
		nodes := humanize.Comma(u.Nodes)
		if u.Incomplete {
			nodes += "+"
		}
		fmt.Fprintf(c.out, format, nodes, formatSize(float64(u.Bytes)), humanize.Comma(u.Ephemerals), Escape(u.Path))
	}
	return c.out.Flush()
}
