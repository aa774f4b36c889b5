package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/wire"
)

// maxDataBytes is the largest request that any server can be set to accept.
const maxDataBytes = 31 << 20

// data returns the DATA argument, if there is one and it is not "-", and
// otherwise standard input. It is nil if nothing was offered.
func (s *Session) data(ctx context.Context, argument []string) ([]byte, error) {
	switch {
	case len(argument) > 0 && argument[0] != "-":
		return []byte(argument[0]), nil
	case len(argument) > 0 && s.inShell():
		return nil, Usagef("standard input carries the shell's commands, so it cannot carry data")
	case len(argument) == 0 && (s.inShell() || IsTerminal(s.In)):
		return nil, nil
	}
	data, err := Interruptibly(ctx, func() ([]byte, error) { return io.ReadAll(io.LimitReader(s.In, maxDataBytes+1)) })
	if len(data) > maxDataBytes {
		return nil, fmt.Errorf("standard input is over %d MiB, which no server accepts", maxDataBytes>>20)
	}
	return data, err
}

// Interruptibly abandons work that may block, such as a read of standard input, when ctx ends.
func Interruptibly[T any](ctx context.Context, work func() (T, error)) (T, error) {
	var value, none T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = work()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
}

// CreateOptions are the flags of Create.
type CreateOptions struct {
	Parents, Ephemeral, Sequential, Container bool
	TTL                                       time.Duration
	ACL                                       []string
}

func (o CreateOptions) mode() (mode []client.CallOption, err error) {
	switch {
	case o.TTL != 0 && o.TTL < time.Millisecond:
		return nil, Usagef("--ttl must be at least 1ms")
	case o.Container && (o.Ephemeral || o.Sequential || o.TTL != 0):
		return nil, Usagef("a container cannot be ephemeral or sequential, or have a TTL")
	case o.Ephemeral && o.TTL != 0:
		return nil, Usagef("an ephemeral node cannot have a TTL")
	case o.Container:
		mode = append(mode, client.Container())
	case o.Ephemeral:
		mode = append(mode, client.Ephemeral())
	case o.TTL != 0:
		mode = append(mode, client.TTL(o.TTL))
	}
	if o.Sequential {
		mode = append(mode, client.Sequential())
	}
	return mode, nil
}

// pattern is a valid path with the same parent as the node that will be created.
func (o CreateOptions) pattern(node string) string {
	if o.Sequential && strings.HasSuffix(node, "/") {
		return node + "0" // the sequence number will be the whole name
	}
	return node
}

func (o CreateOptions) check(node string) (mode, protection []client.CallOption, err error) {
	mode, modeErr := o.mode()
	acl, aclErr := parseACL(o.ACL)
	if len(acl) > 0 {
		protection = append(protection, client.WithACL(acl...))
	}
	return mode, protection, errors.Join(checkPath(o.pattern(node)), modeErr, aclErr)
}

// Create makes a node, and prints its path.
func (s *Session) Create(ctx context.Context, node string, argument []string, o CreateOptions) error {
	options, protection, err := o.check(node)
	if err != nil {
		return err
	}
	data, err := s.data(ctx, argument)
	if err != nil {
		return err
	}
	return s.do(ctx, func(c *call) error {
		if o.Parents {
			if err := c.EnsurePath(c.ctx, path.Dir(o.pattern(node)), protection...); err != nil {
				return err
			}
		}
		created, err := c.Create(c.ctx, node, data, append(options, protection...)...)
		if errors.Is(err, client.ErrNoNode) && !o.Parents {
			return fmt.Errorf("create %q: its parent %w; --parents makes it", node, client.ErrNoNode)
		} else if err != nil {
			return err
		}
		if o.Ephemeral && !s.inShell() {
			s.remark("an ephemeral node goes when this command ends; in paddock shell it lasts as long as the shell")
		}
		if s.JSON {
			return WriteJSON(c.out, newJSONNode(created.Path, &created.Stat))
		}
		_, err = fmt.Fprintln(c.out, Escape(created.Path))
		return err
	})
}

// Set replaces a node's data.
func (s *Session) Set(ctx context.Context, node string, argument []string, version int32) error {
	if err := checkPath(node); err != nil {
		return err
	}
	data, err := s.data(ctx, argument)
	if err != nil {
		return err
	}
	// A forgotten argument, or a failed command before the pipe, must not erase a node.
	if len(argument) == 0 && len(data) == 0 {
		return Usagef("no data: give it as an argument or on standard input; '' empties the node")
	}
	return s.do(ctx, func(c *call) error {
		stat, err := c.Set(c.ctx, node, data, version)
		if err != nil || !s.JSON {
			return err
		}
		return WriteJSON(c.out, newJSONNode(node, &stat))
	})
}

// RemoveOptions are the flags of Remove.
type RemoveOptions struct {
	Recursive, Force bool
	Version          int32
}

// Remove deletes nodes in turn, and stops at the first that it cannot.
func (s *Session) Remove(ctx context.Context, nodes []string, o RemoveOptions) error {
	for _, node := range nodes {
		if err := checkPath(node); err != nil {
			return err
		}
	}
	return s.do(ctx, func(c *call) error {
		deleted := 0
		for _, node := range nodes {
			err := c.remove(node, o, &deleted)
			if o.Force {
				err = ignoreMissing(err)
			}
			if err != nil {
				if deleted > 0 {
					s.remark("nodes deleted before the failure: %d", deleted)
				}
				return err
			}
			c.progress()
		}
		if !s.JSON {
			return nil
		}
		return WriteJSON(c.out, map[string]int{"deleted": deleted})
	})
}

func (c *call) remove(node string, o RemoveOptions, deleted *int) error {
	if node == "/" || state.IsReserved([]byte(c.ServerPath(node))) {
		return Usagef("%s cannot be deleted", node)
	}
	if o.Recursive && c.Protocol() == wire.Native {
		count, err := c.DeleteTree(c.ctx, node, o.Version, 0)
		if !errors.Is(err, client.ErrLimitReached) && !errors.Is(err, client.ErrTooLarge) {
			*deleted += count
			return err
		}
	}
	if o.Recursive {
		if o.Version != client.AnyVersion {
			if _, err := c.Multi(c.ctx, client.CheckOp(node, o.Version)); err != nil {
				return err
			}
		}
		if err := c.deleteBelow(node, deleted); err != nil {
			return err
		}
	}
	err := c.Delete(c.ctx, node, o.Version)
	if err == nil {
		*deleted++
	} else if errors.Is(err, client.ErrNotEmpty) && !o.Recursive {
		err = fmt.Errorf("%w; --recursive deletes them too", err)
	}
	return err
}
