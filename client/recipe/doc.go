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
