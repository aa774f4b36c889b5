// Package pipeline is one replica. Its lanes (package session) own the client
// connections, and its Core carries each write through four stages:
//
//	Lane ─ Submission → prep ──→ propose ─────────→ commit ─────────→ final ─ Applied → Lane
//	                  (leader)   log + followers    quorum durable    apply
//
// Invariants:
//
//  1. The state holds only transactions that are committed and in this server's
//     own log, applied in zxid order. Nothing else is ever shown to a client.
//  2. Prep accepts only a session's next sequence number in its current
//     generation, so submitting a write twice is harmless.
//  3. The reads that a connection sent ahead of a write are settled before that write is applied.
//  4. The Core's work grows with transactions, never with connections or
//     watchers, and every loop in its step has a bound.
//  5. Every queue has a bound. Reaching it makes writes wait, and ends nothing.
//
// The package starts no goroutine. Its logic is step functions, one for each
// [Worker] and each lane, and it is given its clock, randomness and file system. A
// server runs each on a goroutine; a simulator runs them all on one, in any order.
//
// The four stages share the Core worker, and wait for nothing there: the disk
// and the peers answer through its mail. One goroutine for prep and final lets
// prep read the tree with no lock, and spares two wake-ups per batch.
//
// The caller's duties:
//
//  1. Run a worker's [Replica.Step] after each Wake for it, again while it
//     returns true, and the Core's at least every [Replica.Beat].
//  2. Run each of [Replica.Lanes] as package session describes.
//  3. Call LinkUp, LinkDown and Deliver between steps of the Core. Those may
//     run on any goroutine, but never two at once.
//  4. Treat an error from Step as the end of the replica. After a failed write
//     or fsync nothing about the disk can be trusted until it is read again.
//  5. Stop all workers and lanes before [Replica.Close].
//
// The state's lock is the only one that is held across other work. The rest
// guard one mailbox or one set of figures, and nothing is taken under them.
//
// The package takes internal types, so only this module can call it, and its
// names may change in any release. Programs embed a replica with package server.
package pipeline
