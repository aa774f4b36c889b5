// Package recipe builds locks, elections, barriers, queues and the like on
// package client. Each works against Paddock and Apache ZooKeeper 3.6 or later.
//
// The contract with callers:
//
//  1. A recipe is a client and a path, which it creates and owns: put nothing
//     else below it. Recipes are safe for use by many goroutines.
//  2. Whatever is acquired is a [Hold]. Work under its Context, put its Fence in
//     the multis that write, and always call Release.
//  3. A context passed to a call bounds that call, not what it returns. An
//     acquisition that fails or is cancelled leaves no node behind.
//  4. Recipes wait out lost connections. They end with the client's session,
//     except for those of [Supervised].
//  5. A release wakes only those whom it lets in. Nothing polls, except a [Cache]
//     whose server does not report changes of ACLs.
package recipe

import (
	"errors"

	"github.com/paddock/paddock/client"
)

var (
	// ErrLocked is why [Mutex.TryLock] did not get the lock.
	ErrLocked = errors.New("lock is taken")
	// ErrNodeDeleted says that someone else deleted the node of a holder or a waiter.
	ErrNodeDeleted = errors.New("node was deleted")
	// ErrReleased is the cause of the context of a [Hold] that was released.
	ErrReleased = errors.New("released")
	// ErrStale says that a [Cache] may lack changes.
	ErrStale = errors.New("cache may be stale")
)

// Option configures a recipe.
type Option func(*place)

// WithACL creates the recipe's nodes, and any missing parents, with this ACL
// instead of one that is open to all.
func WithACL(acl ...client.ACL) Option {
	return func(p *place) { p.acl = []client.CallOption{client.WithACL(acl...)} }
}

// WithOwner puts a name in the nodes that wait and hold, for operators to read.
func WithOwner(name string) Option {
	return func(p *place) { p.owner = []byte(name) }
}
