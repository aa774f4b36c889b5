//go:build chaos && linux

package chaos

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/paddock/paddock/client"
)

// watched has one child, which is named after its version.
const watched = "/watched"

func changeWatched(*worker) step {
	return func(ctx context.Context, c *client.Client) error {
		node, err := c.Get(ctx, watched)
		if err != nil {
			return err
		}
		version := node.Stat.Version
		_, err = c.Multi(ctx, client.SetOp(watched, nil, version),
			client.DeleteOp(fmt.Sprint(watched, "/", version), 0), client.CreateOp(fmt.Sprint(watched, "/", version+1), nil))
		return err
	}
}

// watchOnce sets a data or a child watch, and reads the node until its event has come.
func (l *workload) watchOnce(w *worker) step {
	var watcher *client.Watcher
	var owner *client.Client
	var record *oneShot
	return func(ctx context.Context, c *client.Client) (err error) {
		if c != owner {
			record = new(oneShot)
			if w.rng.IntN(2) == 0 {
				var node client.Node
				node, watcher, err = c.GetW(ctx, watched)
				record.armed = int(node.Stat.Version)
			} else {
				var names []string
				names, watcher, err = c.ChildrenW(ctx, watched)
				record.armed = number(strings.Join(names, ","))
			}
			if err == nil {
				owner = c
				l.oneShots.add(record)
			}
			return err
		}
		before := len(watcher.Events())
		node, err := c.Get(ctx, watched)
		if err != nil {
			return err
		}
		record.reads = append(record.reads, watchedRead{before, int(node.Stat.Version), len(watcher.Events())})
		if before > 0 {
			owner = nil
		}
		return nil
	}
}

// watchAlways counts a persistent watch's events around reads. Such a watch
// replays nothing, so each connection has a record of its own.
func (l *workload) watchAlways(*worker) step {
	var watcher *client.Watcher
	var record *[]watchedRead
	var events int
	drain := func() int {
		for len(watcher.Events()) > 0 {
			switch (<-watcher.Events()).Type {
			case client.NodeDataChanged:
				events++
			case client.Reconnected:
				record = nil
			}
		}
		return events
	}
	return func(ctx context.Context, c *client.Client) (err error) {
		if watcher == nil || watcher.Err() != nil {
			record = nil
			watcher, err = c.Watch(ctx, watched)
			return err
		}
		before := drain()
		if record == nil {
			record = new([]watchedRead)
			l.persistents.add(record)
		}
		node, err := c.Get(ctx, watched)
		if after := drain(); err == nil && record != nil && watcher.Err() == nil {
			*record = append(*record, watchedRead{before, int(node.Stat.Version), after})
		}
		return err
	}
}

// followStream starts a new record only when a stream has ended, with its session or for want of history.
func (l *workload) followStream(*worker) step {
	var stream *client.Stream
	var record *[]int32
	return func(ctx context.Context, c *client.Client) (err error) {
		if stream == nil {
			stream, err = c.OpenStream(ctx, watched)
			if err != nil {
				return err
			}
			record = new([]int32)
			l.streams.add(record)
		}
		update, err := stream.Next(ctx)
		for _, change := range update.Changes {
			*record = append(*record, change.Version)
		}
		if errors.Is(err, client.ErrHistoryLost) || c.Err() != nil {
			stream = nil
		}
		return err
	}
}
