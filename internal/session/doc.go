// Package session serves client connections. A [Lane] owns some of them for
// life, with their watches and streams. It answers reads from the shared state,
// and exchanges batches with the Core for everything else:
//
//	Socket ⇄ Lane ── Submission ──→ Core
//	          ↑ └─ reads → state ←── │
//	          └────── Applied ───────┘
//
// A request is first settled, which fixes its answer as of one zxid. It is then
// finished: it sets its watch or opens its stream, and its reply is queued.
//
// A lane has a cursor, the last zxid whose notifications it has queued. The rules of order are:
//
//  1. A connection's requests are settled, and finished, in the order sent.
//  2. A write is settled by its outcome. Until then it stays in the connection's
//     queue, so that it can go to a new leader.
//  3. A read is settled after the write ahead of it and before the write behind
//     it. If that later write is applied first, the Core vouches for an answer
//     that the lane has kept, or reads again.
//  4. On a connection that holds or sets a watch or a stream, a request is
//     finished exactly when the cursor is at its zxid. So a notification comes
//     before any reply that shows its change, and a watch misses nothing.
//  5. Any other connection's replies go out at once, however far behind the cursor is.
//
// Every loop in a step has a bound, and so has every queue. A client that
// reaches one is paused. It is closed only if it does not read.
//
// The package starts no goroutine. The caller's duties:
//
//  1. Call a lane and its endpoints from one goroutine.
//  2. Run [Lane.Step] after each WakeLane for it, and again while it returns true.
//  3. Run [Hub.WriteAudit] likewise after each WakeAuditor, on another goroutine.
//  4. As the Core, post an [Applied] to every lane for each batch, in order, and one with Beat at each beat.
package session
