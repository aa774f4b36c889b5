package recipe

import (
	"context"
	"errors"
	"slices"

	"github.com/paddock/paddock/client"
)

// checkOwn takes a read of the node's name, and fails with ErrNoNode if that found a later node.
func (t *ticket) checkOwn(node client.Node, err error) error {
	if err == nil && !t.hasUniqueName() && node.Stat.Czxid != t.czxid {
		return client.ErrNoNode
	}
	return err
}

// watchOwn reads and watches the node. It fails with ErrNoNode once that has gone.
func (t *ticket) watchOwn(ctx context.Context) (client.Node, *client.Watcher, error) {
	node, w, err := t.getW(ctx, t.node)
	if err != nil {
		return node, nil, err
	}
	if err := t.checkOwn(node, nil); err != nil {
		w.Close()
		return node, nil, err
	}
	return node, w, nil
}

// awaitLoss starts from a watch of watchOwn. It returns ErrNoNode once the node has gone, or what else ended the wait.
func (t *ticket) awaitLoss(ctx context.Context, w *client.Watcher) error {
	for {
		_, err := await(ctx, w)
		if err == nil {
			_, w, err = t.watchOwn(ctx)
		}
		if err != nil {
			return err
		}
	}
}

// writeOwn applies op to a member's node, and fails with ErrNoNode rather than touch a later one of its name.
func (t *ticket) writeOwn(ctx context.Context, op client.Op) error {
	ops := []client.Op{op}
	err := t.checkOwn(t.client.Get(ctx, t.node)) // ZooKeeper's protocol has no other way to tell
	if err == nil {
		ops = []client.Op{t.stillThere(t.node, t.czxid), op}
	} else if errors.Is(err, client.ErrNoAuth) { // a node that may not be read may still be deleted
		err = t.checkOwnSession(ctx)
	}
	if err != nil {
		return err
	}
	_, err = t.client.Multi(ctx, ops...)
	if errors.Is(err, client.ErrFenced) {
		return client.ErrNoNode
	}
	return err
}

// checkOwnSession fails with ErrNoNode unless the node belongs to this session. It needs no permission.
func (t *ticket) checkOwnSession(ctx context.Context) error {
	own, err := t.client.Ephemerals(ctx, t.node)
	if err == nil && !slices.Contains(own, t.node) {
		return client.ErrNoNode
	}
	return err
}
