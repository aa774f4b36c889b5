package shell

import (
	"context"
	"path"
	"strings"
)

// maxCompletions bounds what a Tab under a very wide parent offers.
const maxCompletions = 1000

// CompletePath returns paths that start with prefix, each valid as it is. If prefix
// is the only one, its children are offered too. isFinal says that there is one
// path, with nothing below it. Names that a terminal cannot show as they are, are left out.
func (s *Session) CompletePath(ctx context.Context, prefix string) (paths []string, isFinal bool) {
	if prefix == "" {
		prefix = "/"
	}
	dir, start := path.Split(prefix)
	parent := path.Clean(dir)
	// A failure leaves fewer completions; the command itself will report it.
	_ = s.on(ctx, parent, func(c *call) error {
		paths = c.childrenStartingWith(parent, start)
		if len(paths) != 1 {
			return nil
		}
		below := c.childrenStartingWith(paths[0], "")
		isFinal = len(below) == 0
		if paths[0] == prefix {
			paths = append(paths, below...)
		}
		return nil
	})
	return paths, isFinal
}

func (c *call) childrenStartingWith(parent, start string) (paths []string) {
	for name, err := range c.AllChildren(c.ctx, parent) {
		if err != nil || len(paths) == maxCompletions {
			break
		}
		if strings.HasPrefix(name, start) && Escape(name) == name {
			paths = append(paths, path.Join(parent, name))
		}
	}
	return paths
}
