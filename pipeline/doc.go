// Package pipeline is one replica: it takes the bytes of client connections and
// the messages of peers, and carries each write through four stages.
//
//	Conn.Receive ─ a read, with nothing of its session in flight ─────────→ Conn.Output
//	     └ a write → prep ──→ propose ─────────→ commit ─────────→ final ─→ Conn.Output
//	               (leader)   log + followers    quorum durable    apply, watches
//
// Invariants:
//
//  1. The state holds only transactions that are committed and in this server's
//     own log, applied in zxid order. Nothing else is ever shown to a client.
//  2. A connection's requests take effect, and are answered, in the order sent.
//     Every request ahead of a write is answered before that write is applied.
//  3. A notification is queued before any reply that shows its change.
//  4. Prep accepts only a session's next sequence number in its current
//     generation, so forwarding a write twice is harmless.
//  5. Every queue has a bound, and reaching it stalls only its own connection.
//
// The package starts no goroutine. Its logic is four step functions, one per
// [Worker], and it is given its clock, randomness and file system. A server runs
// each worker on a goroutine; a simulator runs them all on one, in any order.
//
// The four stages share the Core worker, and wait for nothing there: the disk
// and the peers answer through its inbox. One goroutine for prep and final lets
// prep read the tree with no lock, and spares two wake-ups per batch.
//
// The caller's duties:
//
//  1. Run a worker's [Replica.Step] after each Wake for it, again while it
//     returns true, and the Core's at least every [Replica.Beat].
//  2. Call LinkUp, LinkDown and Deliver between steps of the Core, on its goroutine.
//  3. Treat an error from Step as the end of the replica. After a failed write
//     or fsync nothing about the disk can be trusted until it is read again.
//  4. Stop all workers and close all connections before [Replica.Close].
//
// Locks are taken in the order Replica.mu, Conn.mu, then any other.
//
// The package takes internal types, so only this module can call it, and its
// names may change in any release. Programs embed a replica with package server.
package pipeline
