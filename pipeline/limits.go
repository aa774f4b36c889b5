package pipeline

import (
	"time"

	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

// Limits that are not settings.
const (
	maxPathDepth       = 4096
	maxTreeDeleteNodes = 100_000
	maxTxnBytes        = 32 << 20
	maxStreamsPerConn  = 1024
	maxStreamBytes     = 128 << 20 // of all connections
	maxErrorPathBytes  = 1024
	maxPageBytes       = 1 << 20
	maxListedPathBytes = 16 << 20 // of all sessions; a report of them takes several times as much
	// A connection's watched paths may average this length at its limit of watches.
	watchPathBytes = 64

	// A connection is not read while it is past one of these.
	maxQueuedRequests = 2 * wire.WindowRequests
	maxQueuedBytes    = wire.WindowBytes
	maxUnsentBytes    = 256 << 10
	// readAheadBytes of input are held for a stalled connection, so that short stalls need no pause.
	readAheadBytes = 128 << 10
	// floorBytes are a connection's own, however full the shared budget is.
	floorBytes = 16 << 10
	// overflowBytes of unsent output close a connection. Only notifications, and
	// reads that must precede a write, can add to output past maxUnsentBytes.
	overflowBytes = 2 * wire.MaxReplyBytes

	// maxForwardedBytes is what a leader holds of one follower's requests.
	maxForwardedBytes = 256 << 20

	handshakeTimeout = 10 * time.Second
)

const _ = uint(txn.MaxBatchBytes - maxTxnBytes - 16<<20 - txn.HeaderBytes) // the largest transaction fits behind the largest batch setting
