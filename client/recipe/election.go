package recipe

import (
	"context"
	"errors"
	"iter"

	"github.com/paddock/paddock/client"
)

// Election chooses the candidate that has waited longest. It has the names of Curator's LeaderLatch.
type Election struct{ place place }

// Leader is the first candidate in line. The zero Leader is nobody.
type Leader struct {
	ID    string
	Token int64 // that of its [Hold]
}

// NewElection returns the election at path.
func NewElection(c *client.Client, path string, options ...Option) *Election {
	return &Election{newPlace(c, path, options)}
}

// Campaign waits to become the leader, under an id that others can read. Release resigns.
func (e *Election) Campaign(ctx context.Context, id string) (*Hold, error) {
	return e.place.lock(ctx, "election", latchMarker, []byte(id))
}

// Lead campaigns, and calls lead with a context that ends with the leadership or with ctx.
// If the leadership was lost, whatever lead returned, it campaigns again. Otherwise it
// resigns and returns what lead did. It ends with the session; [Supervised.Lead] does not.
func (e *Election) Lead(ctx context.Context, id string, lead Work) error {
	_, err := contend(ctx, e.place.client, func() (*Hold, error) { return e.Campaign(ctx, id) }, lead)
	return err
}

// Leader returns the present leader, which may have changed by the time the call
// returns. Act as the leader only under a [Hold].
func (e *Election) Leader(ctx context.Context) (Leader, error) {
	return first(e.Watch(ctx))
}

// Watch yields the present leader and then each new one, and ends after any
// error. A slow consumer skips to the latest.
func (e *Election) Watch(ctx context.Context) iter.Seq2[Leader, error] {
	return func(yield func(Leader, error) bool) {
		err := e.place.sync(ctx)
		for last := (Leader{Token: -1}); err == nil; {
			var leader Leader
			var w *client.Watcher
			leader, w, err = e.look(ctx)
			if err != nil {
				break
			}
			if leader != last && !yield(leader, nil) {
				w.Close()
				return
			}
			last = leader
			_, err = await(ctx, w)
		}
		yield(Leader{}, e.place.failed(ctx, "election", err))
	}
}

// look finds the leader, and watches only what can replace it: while there is
// one, candidates that come and go wake no observer.
func (e *Election) look(ctx context.Context) (Leader, *client.Watcher, error) {
	p := &e.place
	for {
		names, w, err := p.childrenW(ctx, p.path)
		if errors.Is(err, client.ErrNoNode) {
			stat, w, err := p.existsW(ctx, p.path)
			if stat == nil {
				return Leader{}, w, err
			}
			w.Close()
			continue
		}
		line := inLine(names)
		if len(line) == 0 {
			return Leader{}, w, err
		}
		w.Close()
		node, w, err := p.getW(ctx, child(p.path, line[0].name))
		if !errors.Is(err, client.ErrNoNode) {
			return Leader{string(node.Data), node.Stat.Czxid}, w, err
		}
	}
}

// first returns what a watch yields at once.
func first[T any](watch iter.Seq2[T, error]) (value T, err error) {
	for value, err = range watch {
		break
	}
	return value, err
}
