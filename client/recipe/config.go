package recipe

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"path"
	"strings"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/wire"
)

// Config is a set of named values that readers see whole or not at all, however
// many there are. A writer deletes the node ready, pipelines its changes to the
// children of settings, and creates ready again.
type Config struct {
	place           place
	ready, settings string
}

// Settings is one whole configuration.
type Settings struct {
	Values  map[string][]byte
	Version int64 // rises with each publication
}

// NewConfig returns the configuration at path.
func NewConfig(c *client.Client, path string, options ...Option) *Config {
	return &Config{newPlace(c, path, options), child(path, readyName), child(path, "settings")}
}

// Publish replaces the configuration, writing only what differs. Publishers take
// turns. If one fails or dies midway, readers wait until another has finished.
func (c *Config) Publish(ctx context.Context, values map[string][]byte) error {
	p := &c.place
	for name := range values {
		if name == "" || strings.Contains(name, "/") || !wire.ValidPath([]byte("/"+name)) {
			return p.failed(ctx, "publish", fmt.Errorf("%w: %q cannot be the name of a node", client.ErrBadArguments, name))
		}
	}
	turn := p.newTicket(child(p.path, "publishers"), lockMarker)
	defer turn.abandon()
	err := p.ensure(ctx, c.settings)
	if err == nil {
		err = turn.takeTurn(ctx, p.owner)
	}
	if err == nil {
		// The name is unique, so no write of a deposed publisher applies.
		fence := client.CheckOp(turn.node, client.AnyVersion)
		err = p.retry(ctx, func() error { return c.publish(ctx, fence, values) })
	}
	if failure, ok := errors.AsType[*client.Error](err); ok && failure.Path == turn.node {
		err = asDeleted(err)
	}
	return p.failed(ctx, "publish", err)
}

// publish starts from whatever an earlier attempt left.
func (c *Config) publish(ctx context.Context, fence client.Op, values map[string][]byte) error {
	p := &c.place
	if err := p.sync(ctx); err != nil {
		return err
	}
	if err := c.checkSize(ctx, fence, values); err != nil {
		return err
	}
	old, err := c.load(ctx)
	if err != nil {
		return err
	}
	ready, err := p.client.Exists(ctx, c.ready)
	if err != nil {
		return err
	}
	if ready != nil {
		if _, err := p.client.Multi(ctx, fence, client.DeleteOp(c.ready, client.AnyVersion)); err != nil {
			return err
		}
	}
	var writes []*client.Future[[]client.Result]
	for change := range c.changes(old, values) {
		writes = append(writes, p.client.MultiAsync(ctx, fence, change))
	}
	for _, write := range writes { // ready is not pipelined, since it would apply after a failed write too
		if err := write.Err(ctx); err != nil {
			return err
		}
	}
	_, err = p.client.Multi(ctx, fence, client.CreateOp(c.ready, nil, p.acl...))
	return err
}

// checkSize refuses a value that cannot be written while the old configuration
// is still whole, by trying the largest in a multi that cannot succeed.
func (c *Config) checkSize(ctx context.Context, fence client.Op, values map[string][]byte) error {
	largest := ""
	for name, value := range values {
		if len(name)+len(value) > len(largest)+len(values[largest]) {
			largest = name
		}
	}
	if largest == "" {
		return nil
	}
	failing := client.CheckOp(c.settings, math.MaxInt32)
	_, err := c.place.client.Multi(ctx, failing, fence, c.createOp(largest, values[largest]))
	if errors.Is(err, client.ErrTooLarge) {
		return fmt.Errorf("setting %q: %w", largest, err)
	}
	return ignore(err, client.ErrBadVersion)
}

func (c *Config) createOp(name string, value []byte) client.Op {
	return client.CreateOp(child(c.settings, name), value, c.place.with(client.WithoutStat())...)
}

func (c *Config) changes(old, values map[string][]byte) iter.Seq[client.Op] {
	return func(yield func(client.Op) bool) {
		for name := range old {
			if _, kept := values[name]; kept {
				continue
			}
			if !yield(client.DeleteOp(child(c.settings, name), client.AnyVersion)) {
				return
			}
		}
		for name, value := range values {
			var op client.Op
			switch was, exists := old[name]; {
			case !exists:
				op = c.createOp(name, value)
			case !bytes.Equal(was, value):
				op = client.SetOp(child(c.settings, name), value, client.AnyVersion, client.WithoutStat())
			default:
				continue
			}
			if !yield(op) {
				return
			}
		}
	}
}

// load reads the values. Unless they changed meanwhile, ErrNoAuth means that an ACL hides some.
func (c *Config) load(ctx context.Context) (map[string][]byte, error) {
	values := map[string][]byte{}
	count := -1
	for node, err := range c.place.client.Walk(ctx, c.settings) {
		switch {
		case err != nil:
			return nil, err
		case node.Path == c.settings:
			count = int(node.Stat.NumChildren)
		case path.Dir(node.Path) == c.settings:
			values[path.Base(node.Path)] = node.Data
		}
	}
	if len(values) != count {
		return nil, fmt.Errorf("%w: some settings cannot be read", client.ErrNoAuth)
	}
	return values, nil
}

// Read returns the configuration, and waits while there is no whole one.
func (c *Config) Read(ctx context.Context) (Settings, error) { return first(c.Watch(ctx)) }

// Watch yields the configuration and then each new one, and ends after any
// error. A slow consumer skips to the latest.
func (c *Config) Watch(ctx context.Context) iter.Seq2[Settings, error] {
	return func(yield func(Settings, error) bool) {
		err := c.place.sync(ctx)
		for settings := (Settings{}); err == nil; {
			settings, err = c.next(ctx, settings.Version)
			if err == nil && !yield(settings, nil) {
				return
			}
		}
		yield(Settings{}, c.place.failed(ctx, "configuration", err))
	}
}

// next waits for a whole configuration of another version than seen.
func (c *Config) next(ctx context.Context, seen int64) (Settings, error) {
	p := &c.place
	for {
		before, w, err := p.existsW(ctx, c.ready)
		if err != nil {
			return Settings{}, err
		}
		if before == nil || before.Czxid == seen {
			if _, err := await(ctx, w); err != nil {
				return Settings{}, err
			}
			continue
		}
		w.Close()
		values, loadErr := read(ctx, p, func() (map[string][]byte, error) { return c.load(ctx) })
		after, err := p.get(ctx, c.ready)
		if ignore(err, client.ErrNoNode) != nil {
			return Settings{}, err
		}
		if after.Stat.Czxid == before.Czxid { // the same ready node stood throughout
			return Settings{values, before.Czxid}, loadErr
		}
	}
}
