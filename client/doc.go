// Package client talks to Paddock in its native protocol, and to Apache
// ZooKeeper in ZooKeeper's. [Connect] finds out which it has reached.
//
// The contract with callers:
//
//  1. A [Client] is one session, safe for use by many goroutines. Requests take
//     effect, and are answered, in the order in which they were made.
//  2. Each operation blocks, and has an Async form that returns a [Future] as
//     soon as the window has room. Arguments may be reused once either returns.
//  3. A blocking write is not sent, or sent again, once its context has ended.
//     An Async call's context bounds only the wait for room: what was queued goes out.
//  4. The client reconnects by itself, with its identities, watches and streams.
//     In the native protocol unanswered requests are resent and each write
//     applies once. In ZooKeeper's they fail with [ErrOutcomeUnknown].
//  5. When the session ends, every call, [Watcher], [Stream] and lease ends
//     with it. Connect again for a new one, or let a [Supervisor] do that.
//  6. What ZooKeeper's protocol cannot do safely fails with [ErrNotSupported].
//
// [Client.Submit] is the same pipeline without futures or allocation.
package client
