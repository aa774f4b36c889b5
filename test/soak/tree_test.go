package soak

import (
	"context"
	"errors"
	"math/rand/v2"

	"github.com/paddock/paddock/client"
)

const (
	folders        = 1000
	nodesPerFolder = 20
	// Log segments start small, and double. This much brings them to their full size.
	warmLogBytes = 160 << 20
)

// treeChurn keeps the tree at one size, far above what stays on the Go heap,
// while it replaces the oldest folder again and again.
type treeChurn struct {
	*churn
	session *client.Client
	oldest  []string
}

func (c *treeChurn) fill(ctx context.Context) error {
	s, err := c.connect(ctx, 0, true)
	if err != nil {
		return err
	}
	defer s.Close()
	for _, path := range []string{"/tree", "/visits", "/residents", "/large"} {
		if _, err := s.Create(ctx, path, nil); err != nil {
			return err
		}
	}
	for written := 0; err == nil && written < warmLogBytes; written += len(c.randomBytes) {
		_, err = s.Set(ctx, "/large", c.randomBytes, client.AnyVersion)
	}
	for err == nil && len(c.oldest) < folders {
		err = c.addFolder(ctx, s)
	}
	return err
}

func (c *treeChurn) addFolder(ctx context.Context, s *client.Client) error {
	folder := c.uniqueName("/tree/")
	acl := client.WithACL(c.uniqueACL()...)
	ops := []client.Op{client.CreateOp(folder, nil)}
	for range nodesPerFolder / 2 {
		ops = append(ops, client.CreateOp(c.uniqueName(folder+"/"), c.value(), acl))
		ops = append(ops, client.CreateOp(c.uniqueName(folder+"/"), c.driftingValue(), acl))
	}
	c.oldest = append(c.oldest, folder) // a multi that returns an error may still have made it
	_, err := s.Multi(ctx, ops...)
	return err
}

func (c *treeChurn) replaceOldest(ctx context.Context) (err error) {
	if c.session == nil {
		c.session, err = c.connect(ctx, rand.N(len(c.servers)), true)
		if err != nil {
			return err
		}
	}
	for ; len(c.oldest) >= folders; c.oldest = c.oldest[1:] {
		_, err := c.session.DeleteTree(ctx, c.oldest[0], client.AnyVersion, 0)
		if err != nil && !errors.Is(err, client.ErrNoNode) {
			return err
		}
	}
	if _, err := c.session.Set(ctx, "/large", c.randomBytes[:rand.N(64<<10)], client.AnyVersion); err != nil {
		return err
	}
	return c.addFolder(ctx, c.session)
}

func (c *treeChurn) disconnect() {
	if c.session != nil {
		c.session.Close()
		c.session = nil
	}
}
