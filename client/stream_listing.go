package client

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
)

// startWithListing makes one state out of pages that were read at different
// times. Each change states its result, so replaying all those between the
// first page and the last brings every node to where it was at the last.
func (s *Stream) startWithListing(ctx context.Context) error {
	nodes := map[string]Change{}
	first, last, err := s.readPages(ctx, nodes)
	if err != nil {
		return err
	}
	if err := s.start(ctx, first); err != nil {
		return err
	}
	for {
		update, ok, err := s.nextUpTo(ctx, last)
		if err != nil {
			return err
		}
		if !ok {
			break
		}
		for _, change := range update.Changes {
			if change.Type == NodeDeleted {
				delete(nodes, change.Path)
			} else {
				change.Type = NodeCreated
				nodes[change.Path] = change
			}
		}
	}
	changes := slices.SortedFunc(maps.Values(nodes), func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	s.client.streams.mu.Lock()
	defer s.client.streams.mu.Unlock()
	s.updates = slices.Insert(s.updates, 0, Update{Zxid: last, Listing: true, Changes: changes})
	return nil
}

// readPages fills nodes, and returns the zxids of its first and last reads.
func (s *Stream) readPages(ctx context.Context, nodes map[string]Change) (first, last int64, err error) {
	first = fromNow
	for p := (page[Node]{more: true}); p.more; {
		p, last, err = s.readPage(ctx, p.cursor)
		if errors.Is(err, ErrNoNode) {
			p = page[Node]{} // the node is missing; if it was deleted meanwhile, the replayed changes show that
		} else if err != nil {
			return 0, 0, err
		}
		if first == fromNow {
			first = last
		}
		for _, node := range p.items {
			nodes[node.Path] = newChange(NodeCreated, node.Path, node.Data, &node.Stat)
		}
	}
	return first, last, nil
}

func (s *Stream) readPage(ctx context.Context, cursor []byte) (page[Node], int64, error) {
	if s.config.subtree {
		read := s.client.treePage(ctx, s.path, cursor, nil)
		p, err := read.Wait(ctx)
		return p, read.Zxid(), err
	}
	read := s.client.GetAsync(ctx, s.path, Repeatable())
	node, err := read.Wait(ctx)
	return page[Node]{items: []Node{node}}, read.Zxid(), err
}
