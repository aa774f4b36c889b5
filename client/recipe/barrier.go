package recipe

import (
	"context"
	"path"

	"github.com/paddock/paddock/client"
)

// Barrier holds up all who wait while its node exists, as Curator's
// DistributedBarrier does. It outlives the session that raised it.
type Barrier struct{ place place }

// NewBarrier returns the barrier at path.
func NewBarrier(c *client.Client, path string, options ...Option) *Barrier {
	return &Barrier{newPlace(c, path, options)}
}

// Raise puts the barrier up, unless it is up.
func (b *Barrier) Raise(ctx context.Context) error {
	p := &b.place
	if err := p.ensure(ctx, path.Dir(p.path)); err != nil {
		return p.failed(ctx, "raise barrier", err)
	}
	return p.failed(ctx, "raise barrier", p.createOnce(ctx, p.path))
}

// Lower lets all who wait go on.
func (b *Barrier) Lower(ctx context.Context) error {
	p := &b.place
	var raised int64
	err := p.retry(ctx, func() error {
		// A delete of unknown outcome must not be repeated on a barrier that was raised again.
		if err := p.client.Sync(ctx); err != nil {
			return err
		}
		stat, err := p.client.Exists(ctx, p.path)
		if err != nil || stat == nil || raised != 0 && stat.Czxid != raised {
			return err
		}
		raised = stat.Czxid
		return p.client.Delete(ctx, p.path, client.AnyVersion)
	})
	return p.failed(ctx, "lower barrier", ignore(err, client.ErrNoNode))
}

// Wait returns once the barrier has been down, even if it is up again by then.
func (b *Barrier) Wait(ctx context.Context) error {
	p := &b.place
	err := p.sync(ctx) // this server may not have applied a recent Raise yet
	for raised := int64(0); err == nil; {
		var node client.Node
		var w *client.Watcher
		node, w, err = p.getW(ctx, p.path)
		if err != nil {
			break
		}
		if raised != 0 && node.Stat.Czxid != raised {
			w.Close()
			break
		}
		raised = node.Stat.Czxid
		var event client.EventType
		event, err = await(ctx, w)
		if event == client.NodeDeleted {
			break
		}
	}
	return p.failed(ctx, "barrier", ignore(err, client.ErrNoNode))
}
