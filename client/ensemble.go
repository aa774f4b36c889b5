package client

import (
	"context"
	"strings"

	"github.com/paddock/paddock/wire"
)

const membershipPath = "/zookeeper/config"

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
