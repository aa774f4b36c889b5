package client

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"
)

// startWithListing makes one state out of pages that were read at different
// times. Each change states its result, so replaying all those between the
// first page and the last brings every node to where it was at the last.
func (s *Stream) startWithListing(ctx context.Context) error {
	for whole := false; !whole; {
		nodes := listing{}
		first, last, err := s.readPages(ctx, nodes)
		if err == nil {
			err = s.start(ctx, first)
		}
		if err == nil {
			whole, err = s.replay(ctx, nodes, last)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// replay applies the changes up to last, and makes the result the stream's first update.
// If a new ACL has shown nodes that the pages may lack, it pauses the stream instead.
func (s *Stream) replay(ctx context.Context, nodes listing, last int64) (whole bool, err error) {
	t := &s.client.streams
	for {
		update, ok, err := s.nextUpTo(ctx, last)
		if err != nil {
			return false, err
		}
		if !ok {
			break
		}
		if !nodes.apply(update.Changes) {
			t.mu.Lock()
			defer t.mu.Unlock()
			t.pause(s)
			return false, s.err
		}
	}
	changes := nodes.below(s.path)
	t.mu.Lock()
	defer t.mu.Unlock()
	s.listing = &Update{Zxid: last, Listing: true, Changes: changes}
	s.complete = max(s.complete, last)
	return true, nil
}

// nextUpTo returns false once it is certain that no update up to zxid is left.
func (s *Stream) nextUpTo(ctx context.Context, zxid int64) (Update, bool, error) {
	s.client.streams.mu.Lock()
	defer s.client.streams.mu.Unlock()
	for len(s.updates) == 0 && s.position < zxid {
		if err := s.wait(ctx); err != nil {
			return Update{}, false, err
		}
	}
	if len(s.updates) == 0 || s.updates[0].Zxid > zxid {
		return Update{}, false, nil
	}
	return s.pop(), true, nil
}

// listing holds nodes by their parent's path and then their own.
type listing map[string]map[string]Change

func parentOf(node string) string {
	if node == "/" {
		return ""
	}
	return path.Dir(node)
}

func (l listing) put(node Change) {
	parent := parentOf(node.Path)
	if l[parent] == nil {
		l[parent] = map[string]Change{}
	}
	node.Type = NodeCreated
	l[parent][node.Path] = node
}

func (l listing) remove(node string) {
	for child := range l[node] {
		l.remove(child)
	}
	delete(l[parentOf(node)], node)
}

// apply reports whether the listing is still whole.
func (l listing) apply(changes []Change) bool {
	for _, change := range changes {
		switch change.Type {
		case NodeDeleted, NodeHidden:
			l.remove(change.Path)
		case NodeShown:
			if _, listed := l[parentOf(change.Path)][change.Path]; !listed {
				return false
			}
		default:
			l.put(change)
		}
	}
	return true
}

// below returns root and the nodes that can be reached from it, in order.
func (l listing) below(root string) (nodes []Change) {
	if node, listed := l[parentOf(root)][root]; listed {
		nodes = append(nodes, node)
	}
	for i := 0; i < len(nodes); i++ {
		for _, child := range l[nodes[i].Path] {
			nodes = append(nodes, child)
		}
	}
	slices.SortFunc(nodes, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	return nodes
}

// readPages fills nodes, and returns the zxids of its first and last reads.
func (s *Stream) readPages(ctx context.Context, nodes listing) (first, last int64, err error) {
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
			nodes.put(newChange(NodeCreated, node.Path, node.Data, &node.Stat))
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
