package shell

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/paddock/paddock/client"
)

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
