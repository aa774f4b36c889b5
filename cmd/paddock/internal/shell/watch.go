package shell

import (
	"context"
	"errors"
	"fmt"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

// watchBufferEvents is how far the reader of a watch's output may fall behind.
const watchBufferEvents = 1 << 16

// WatchOptions are the flags of Watch.
type WatchOptions struct {
	Recursive, Data bool
	Count           int // events after which to stop; 0 is none
}

type change struct {
	client.Event
	data    []byte
	hasData bool
}

// changeSource waits for the next changes.
type changeSource func(context.Context) ([]change, error)

// Watch prints a line for each event until ctx ends, which is no failure.
func (s *Session) Watch(ctx context.Context, path string, o WatchOptions) error {
	if o.Count < 0 {
		return Usagef("--count must not be negative")
	}
	var next changeSource
	var stop func()
	err := s.on(ctx, path, func(c *call) (err error) {
		if o.Data && c.Protocol() == wire.Native {
			next, stop, err = c.streamChanges(path, o)
		} else {
			next, stop, err = c.watchChanges(path, o)
		}
		return err
	})
	if err != nil {
		return err
	}
	defer stop()
	s.remark("watching %s", path)
	for printed := 0; ; {
		changes, err := next(ctx)
		if ctx.Err() != nil {
			return nil
		} else if err != nil {
			return err
		}
		for _, c := range changes {
			if err := s.printChange(c); err != nil {
				return err
			}
			printed++
			if printed == o.Count {
				return nil
			}
		}
	}
}

func (c *call) streamChanges(path string, o WatchOptions) (changeSource, func(), error) {
	var options []client.StreamOption
	if o.Recursive {
		options = append(options, client.Subtree())
	}
	stream, err := c.OpenStream(c.ctx, path, options...)
	if err != nil {
		return nil, nil, err
	}
	return func(ctx context.Context) (changes []change, err error) {
		update, err := stream.Next(ctx)
		for _, u := range update.Changes {
			event := client.Event{Type: u.Type, Path: u.Path, Zxid: update.Zxid}
			changes = append(changes, change{Event: event, data: u.Data, hasData: u.Type != client.NodeDeleted})
		}
		return changes, err
	}, stream.Close, nil
}

func (c *call) watchChanges(path string, o WatchOptions) (changeSource, func(), error) {
	watch := c.Watch
	if o.Recursive {
		watch = c.WatchTree
	}
	watcher, err := watch(c.ctx, path)
	if err != nil {
		return nil, nil, err
	}
	return func(ctx context.Context) ([]change, error) {
		event, err := watcher.Next(ctx)
		switch {
		case err != nil || o.Data && event.Type == client.NodeChildrenChanged:
			return nil, err
		case o.Data && (event.Type == client.NodeCreated || event.Type == client.NodeDataChanged):
			node, err := c.Get(ctx, event.Path)
			if err == nil {
				return []change{{event, node.Data, true}}, nil
			}
			unreadable := errors.Is(err, client.ErrNoNode) || errors.Is(err, client.ErrNoAuth)
			if !unreadable && !errors.Is(err, client.ErrConnectionLost) {
				return nil, err
			}
		}
		return []change{{Event: event}}, nil
	}, watcher.Close, nil
}

func (s *Session) printChange(c change) error {
	line := struct {
		Event string `json:"event"`
		Path  string `json:"path"`
		Zxid  string `json:"zxid,omitempty"`
		jsonData
	}{Event: eventName(c.Type), Path: c.Path}
	if !s.JSON {
		text := line.Event + "\t" + Escape(c.Path)
		if c.hasData {
			text += "\t" + Escape(string(c.data))
		}
		_, err := fmt.Fprintln(s.Out, text)
		return err
	}
	if c.Zxid > 0 {
		line.Zxid = txn.Hex(c.Zxid)
	}
	if c.hasData {
		line.jsonData = newJSONData(c.data)
	}
	return WriteJSON(s.Out, line)
}

func eventName(t client.EventType) string {
	switch t {
	case client.NodeCreated:
		return "created"
	case client.NodeDeleted:
		return "deleted"
	case client.NodeDataChanged:
		return "changed"
	case client.NodeChildrenChanged:
		return "children"
	case client.Reconnected:
		return "reconnected"
	}
	return t.String()
}
