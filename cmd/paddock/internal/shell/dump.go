package shell

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/cmd/paddock/internal/dump"
	"github.com/paddock/paddock/internal/history"
	"github.com/paddock/paddock/internal/znode/txn"
)

// dumpWriter holds the header back until there is a node, so that a missing root prints nothing.
type dumpWriter struct {
	out    io.Writer
	header dump.Header
	nodes  int
}

func (w *dumpWriter) write(n dump.Node) error {
	if w.nodes == 0 {
		if err := WriteJSON(w.out, w.header); err != nil {
			return err
		}
	}
	w.nodes++
	return WriteJSON(w.out, n)
}

func (w *dumpWriter) finish() error {
	return WriteJSON(w.out, dump.Trailer{End: true, Nodes: &w.nodes})
}

// Dump prints a subtree as the session reads it, node by node.
func (s *Session) Dump(ctx context.Context, root string) error {
	return s.on(ctx, root, func(c *call) error {
		w := dumpWriter{out: c.out, header: dump.NewHeader(root)}
		err := dump.Walk(c.ctx, dump.Conn{Client: c.Client, Answered: c.progress}, root, w.write)
		if errors.Is(err, client.ErrNoAuth) {
			return fmt.Errorf("%w; a dump needs the read and admin permissions on every node, or the super user", err)
		} else if err != nil {
			return err
		}
		return w.finish()
	})
}

// DumpAt prints a subtree exactly as it was at one moment.
func (s *Session) DumpAt(ctx context.Context, root string, at history.Point, admin AdminPort) error {
	port, err := s.pastPort(root, admin)
	if err != nil {
		return err
	}
	subtree, err := port.subtree(ctx, history.SubtreeQuery{Path: port.serverPath(root), At: at})
	if err != nil {
		return err
	}
	defer subtree.Close()
	if subtree.Then.Find([]byte(subtree.Root)) == 0 {
		return fmt.Errorf("%q at %v: %w", root, subtree.At, client.ErrNoNode)
	}
	out := bufio.NewWriter(s.Out)
	w := dumpWriter{out: out, header: dump.NewHeader(root)}
	w.header.Zxid = txn.Hex(subtree.At.Zxid)
	w.header.Time = timestamp(subtree.At.Time)
	if err := w.writeSubtree(ctx, subtree, port); err != nil {
		return err
	}
	return out.Flush()
}

func (w *dumpWriter) writeSubtree(ctx context.Context, subtree *history.Subtree, port *pastPort) error {
	t, root := subtree.Then, []byte(subtree.Root)
	for path, r := range t.Walk(root, nil) {
		if dump.IsLeftOut(path, root) {
			continue
		}
		node, err := dump.NewNode(port.clientPath(string(path)), t.Data(r), t.ACL(r).Decode())
		if err := errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		m := t.Meta(r)
		node.Kind = history.KindOf(m.Lifetime)
		node.Counter = m.Counter
		switch m.Lifetime {
		case txn.Ephemeral:
			node.Owner = txn.Hex(m.Owner)
		case txn.TTL:
			node.TTL = m.Owner
		}
		if err := w.write(node); err != nil {
			return err
		}
	}
	return w.finish()
}
