package shell

import (
	"context"
	"path"
	"strings"
)

// maxCompletions bounds what a Tab under a very wide parent offers.
const maxCompletions = 1000

// CompletePath returns paths that start with prefix. Those with children end in
// a slash. Names that a terminal cannot show as they are, are left out.
func (s *Session) CompletePath(ctx context.Context, prefix string) (paths []string) {
	if prefix == "" {
		prefix = "/"
	}
	dir, start := path.Split(prefix)
	parent := path.Clean(dir)
	// A failure leaves fewer completions; the command itself will report it.
	_ = s.on(ctx, parent, func(c *call) error {
		var names []string
		for name, err := range c.AllChildren(c.ctx, parent) {
			if err != nil || len(names) == maxCompletions {
				break
			}
			if strings.HasPrefix(name, start) && Escape(name) == name {
				names = append(names, name)
			}
		}
		return c.statEach(parent, names, func(child entry) error {
			if !child.leaf() {
				child.path += "/"
			}
			paths = append(paths, child.path)
			return nil
		})
	})
	return paths
}
