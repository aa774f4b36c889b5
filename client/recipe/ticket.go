package recipe

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path"
	"time"

	"github.com/paddock/paddock/client"
)

// cleanupGrace is how long a failed call waits for its node's deletion before leaving that to a goroutine.
const cleanupGrace = time.Second

// ticket is an ephemeral node that can be found, and removed, even when the
// reply to its creation was lost.
type ticket struct {
	*place
	dir     string
	prefix  string // of its path
	node    string // its path, once known
	inDoubt bool   // a create may have applied

	// The rest is for a group's member, whose prefix has no UUID. Its very name
	// can go to another member, once the group has been deleted and made again.
	isOurs      func(ctx context.Context, node string) (bool, error) // picks among the session's nodes
	czxid       int64                                                // tells the node from a later one of its name
	onAbandoned func()                                               // is called once abandon has finished
}

// newTicket names a node as Curator does: "_c_", a UUID, "-" and the marker.
func (p *place) newTicket(dir, marker string) *ticket {
	var id [16]byte
	rand.Read(id[:])
	id[6] = id[6]&0x0f | 0x40 // version 4
	id[8] = id[8]&0x3f | 0x80 // the standard variant
	name := fmt.Sprintf("_c_%x-%x-%x-%x-%x-%s", id[:4], id[4:6], id[6:8], id[8:10], id[10:], marker)
	return &ticket{place: p, dir: dir, prefix: child(dir, name)}
}

func (t *ticket) name() string { return path.Base(t.node) }

func (t *ticket) hasUniqueName() bool { return t.isOurs == nil }

// create makes the sequential node once, and its missing parents with dirOptions.
func (t *ticket) create(ctx context.Context, data []byte, dirOptions ...client.CallOption) error {
	for {
		err := t.createBy(ctx, func() (string, error) {
			options := t.with(client.Ephemeral(), client.Sequential())
			if t.hasUniqueName() {
				options = append(options, client.WithoutStat())
			}
			node, err := t.client.Create(ctx, t.prefix, data, options...)
			t.czxid = node.Stat.Czxid
			return node.Path, err
		})
		if !errors.Is(err, client.ErrNoNode) {
			return err
		}
		if err := t.ensure(ctx, t.dir, dirOptions...); err != nil {
			return err
		}
	}
}

// createBy repeats request until it is answered or is found to have applied.
func (t *ticket) createBy(ctx context.Context, request func() (node string, err error)) error {
	for t.node == "" {
		node, err := request()
		if err == nil {
			t.node = node
			break
		}
		t.inDoubt = errors.Is(err, client.ErrOutcomeUnknown)
		if !t.interrupted(ctx, err) {
			return err
		}
		if err := t.find(ctx); err != nil {
			return err
		}
	}
	return nil
}

// find settles whether an unanswered create applied.
func (t *ticket) find(ctx context.Context) error {
	if !t.inDoubt {
		return nil
	}
	if err := t.sync(ctx); err != nil {
		return err
	}
	nodes, err := t.candidates(ctx)
	if err != nil {
		return err
	}
	for _, node := range nodes {
		ours := t.hasUniqueName()
		if !ours {
			ours, err = t.isOurs(ctx, node)
			if err != nil {
				return err
			}
		}
		if ours {
			t.node = node
			break
		}
	}
	t.inDoubt = false
	return nil
}

// candidates lists the session's nodes that have the prefix.
func (t *ticket) candidates(ctx context.Context) ([]string, error) {
	return read(ctx, t.place, func() ([]string, error) { return t.client.Ephemerals(ctx, t.prefix) })
}

func (t *ticket) delete(ctx context.Context) error {
	if t.hasUniqueName() {
		return t.client.Delete(ctx, t.node, client.AnyVersion)
	}
	return t.writeOwn(ctx, client.DeleteOp(t.node, client.AnyVersion))
}

// remove deletes the node, however long that takes. The end of the session does it too.
func (t *ticket) remove() error {
	ctx := context.Background()
	for {
		err := t.find(ctx)
		if err == nil && t.node != "" {
			err = t.retry(ctx, func() error { return t.delete(ctx) })
		}
		if !errors.Is(err, client.ErrReadOnly) {
			return ignore(ignore(err, client.ErrNoNode), client.ErrSessionExpired)
		}
		awaitQuorum(ctx, t.client)
	}
}

func awaitQuorum(ctx context.Context, c *client.Client) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for state := range c.States(ctx) {
		if state == client.StateConnected {
			return
		}
	}
}

// abandon removes the node of a call that is about to return. The ticket must not be used afterwards.
func (t *ticket) abandon() {
	done := make(chan struct{})
	go func() {
		defer close(done)
		_ = t.remove() // refused only by an ACL or a closed client, and the node goes with the session
		if t.onAbandoned != nil {
			t.onAbandoned()
		}
	}()
	select {
	case <-done:
	case <-time.After(cleanupGrace):
	}
}

// acquire runs steps, which create the node and wait, and then holds it.
func (t *ticket) acquire(ctx context.Context, what string, steps func() error) (hold *Hold, err error) {
	err = steps()
	if err == nil {
		hold, err = t.hold(ctx)
	}
	if err != nil {
		t.abandon()
		return nil, t.failed(ctx, what, err)
	}
	return hold, nil
}
