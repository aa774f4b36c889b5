package client

import (
	"context"
	"slices"
	"strings"

	"github.com/paddock/paddock/wire"
)

const membershipPath = "/zookeeper/config"

// AddAuth presents a credential, now and on every later connection.
func (c *Client) AddAuth(ctx context.Context, scheme string, secret []byte) error {
	return c.AddAuthAsync(ctx, scheme, secret).Err(ctx)
}

// AddAuthAsync starts [Client.AddAuth].
func (c *Client) AddAuthAsync(ctx context.Context, scheme string, secret []byte) *Future[struct{}] {
	cred := credential{scheme, string(secret)}
	return start(ctx, c, Op{request: *cred.request(), pathless: true}, func(*wire.Reply) struct{} {
		if !slices.Contains(c.credentials, cred) {
			c.credentials = append(c.credentials, cred)
			c.streams.identityAdded()
		}
		return struct{}{}
	})
}

// WhoAmI returns the identities that the server knows this client by.
func (c *Client) WhoAmI(ctx context.Context) ([]Identity, error) { return c.WhoAmIAsync(ctx).Wait(ctx) }

// WhoAmIAsync starts [Client.WhoAmI].
func (c *Client) WhoAmIAsync(ctx context.Context) *Future[[]Identity] {
	return start(ctx, c, Op{request: wire.Request{Op: wire.OpWhoAmI}, pathless: true},
		func(r *wire.Reply) []Identity { return slices.Clone(r.Identities) })
}

// Ephemerals returns the paths of this session's ephemeral nodes that start
// with the text prefix, in order.
func (c *Client) Ephemerals(ctx context.Context, prefix string, options ...CallOption) ([]string, error) {
	return block(ctx, c, c.ephemeralsOp(prefix, options), c.ephemeralPaths)
}

// EphemeralsAsync starts [Client.Ephemerals].
func (c *Client) EphemeralsAsync(ctx context.Context, prefix string, options ...CallOption) *Future[[]string] {
	return start(ctx, c, c.ephemeralsOp(prefix, options), c.ephemeralPaths)
}

func (c *Client) ephemeralsOp(prefix string, options []CallOption) Op {
	if prefix == "" {
		prefix = "/"
	}
	o := newOp(prefix, wire.Request{Op: wire.OpGetEphemerals, Path: []byte(c.chroot + prefix)}, options)
	o.pathless = true
	if prefix[0] != '/' {
		o.fault = "a prefix starts with a slash"
	}
	return o
}

func (c *Client) ephemeralPaths(r *wire.Reply) []string {
	paths := sortedNames(r)
	for i, path := range paths {
		paths[i] = strings.TrimPrefix(path, c.chroot)
	}
	return paths
}

// Membership returns the ensemble's server lines as Data, whatever the chroot.
// Stat.Mzxid is their version.
func (c *Client) Membership(ctx context.Context, options ...CallOption) (Node, error) {
	return block(ctx, c, membershipOp(options), c.nodeAt(membershipPath))
}

// MembershipAsync starts [Client.Membership].
func (c *Client) MembershipAsync(ctx context.Context, options ...CallOption) *Future[Node] {
	return start(ctx, c, membershipOp(options), c.nodeAt(membershipPath))
}

func membershipOp(options []CallOption) Op {
	o := GetOp(membershipPath, options...)
	o.ignoreChroot()
	return o
}

// Reconfiguration is a change of membership: either Members, or Joining and Leaving.
type Reconfiguration struct {
	Members, Joining []string // as "server.4=host:2888:3888;2181"
	Leaving          []string // server ids
	FromVersion      int64    // the version to change; 0 or -1 is any
}

// Reconfig changes the membership, and returns it as [Client.Membership] does.
func (c *Client) Reconfig(ctx context.Context, change Reconfiguration) (Node, error) {
	return block(ctx, c, reconfigOp(change), c.nodeAt(membershipPath))
}

// ReconfigAsync starts [Client.Reconfig].
func (c *Client) ReconfigAsync(ctx context.Context, change Reconfiguration) *Future[Node] {
	return start(ctx, c, reconfigOp(change), c.nodeAt(membershipPath))
}

func reconfigOp(change Reconfiguration) Op {
	list := func(items []string) []byte {
		if len(items) == 0 {
			return nil
		}
		return []byte(strings.Join(items, ","))
	}
	members := &wire.MembershipChange{
		Joining:     list(change.Joining),
		Leaving:     list(change.Leaving),
		Members:     list(change.Members),
		FromVersion: change.FromVersion,
	}
	if members.FromVersion == 0 {
		members.FromVersion = -1
	}
	request := wire.Request{Op: wire.OpReconfig, Flags: wire.FlagStat, Members: members}
	return Op{path: membershipPath, request: request, pathless: true}
}
