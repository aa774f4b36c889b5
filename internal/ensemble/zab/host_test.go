package zab

import (
	"slices"

	"github.com/paddock/paddock/internal/znode/txn"
)

// host is the caller of one node in a cluster.
type host struct {
	*Node
	c          *cluster
	id         uint64
	batches    []txn.Batch // after base
	base       int64       // the snapshot's zxid
	slow       bool        // its disk reports nothing
	slowReads  bool        // its fetches get no answer
	paused     bool        // it applies nothing
	pending    int         // disk operations that are not yet reported
	incoming   []byte      // the leader's snapshot, which is two bytes: its epoch and its counter
	install    bool
	fetches    []Fetch
	confirmed  []Confirmed
	tracedRole Role
}

// work takes one step: it reports what the disk has done, flushes and applies.
func (h *host) work() {
	h.collect()
	if !h.slow && h.pending > 0 {
		h.reportDisk()
	}
	if !h.slowReads {
		for _, f := range h.fetches {
			h.Fetched(h.read(f))
		}
		h.fetches = nil
	}
	h.Flush()
	h.collect()
	for !h.paused && h.NextCommitted() != nil {
		h.c.trace("%d applies %s", h.id, formatZxid(h.log.applied))
	}
}

// collect takes the node's work, and starts it.
func (h *host) collect() {
	if h.role != h.tracedRole {
		h.tracedRole = h.role
		h.c.trace("%d is %s", h.id, formatRole(h.role))
	}
	work := h.TakeWork()
	for _, send := range work.Sends {
		e := envelope{from: h.id, to: send.To}
		if err := e.Decode(slices.Concat(send.Head, send.Body)); err != nil {
			h.c.t.Fatal(err)
		}
		h.c.queue = append(h.c.queue, e)
	}
	for _, op := range work.Disk {
		h.c.trace("%d disk: %s", h.id, formatDiskOp(op))
		h.write(op)
	}
	h.fetches = append(h.fetches, work.Fetches...)
	for _, confirmed := range work.Syncs {
		h.c.trace("%d has ticket %d confirmed at %s", h.id, confirmed.Ticket, formatZxid(confirmed.Zxid))
		h.confirmed = append(h.confirmed, confirmed)
	}
}

func (h *host) write(op DiskOp) {
	h.pending++
	switch op.Kind {
	case OpAppend:
		h.batches = append(h.batches, op.Batch)
	case OpTruncate:
		h.batches = slices.DeleteFunc(h.batches, func(b txn.Batch) bool { return b.Last() > op.Zxid })
	case OpPiece:
		h.incoming = append(h.incoming[:op.Offset], op.Piece...)
		h.install = op.Last
	}
}

func (h *host) reportDisk() {
	if h.install {
		h.install = false
		h.base = zxid(uint32(h.incoming[0]), int64(h.incoming[1]))
		h.batches = nil
		h.c.trace("%d installs the snapshot at %s", h.id, formatZxid(h.base))
		h.Installed(h.base, h.c.members)
	}
	h.c.trace("%d disk: durable", h.id)
	h.Stored(h.pending)
	h.pending = 0
}

// read answers a Fetch. A snapshot comes in pieces of one byte.
func (h *host) read(f Fetch) *Fetched {
	got := &Fetched{Fetch: f}
	if f.Snapshot {
		h.c.trace("%d reads its snapshot at offset %d", h.id, f.Offset)
		file := []byte{byte(txn.Epoch(h.base)), byte(h.base)}
		got.Zxid = h.base
		got.Piece = file[f.Offset : f.Offset+1]
		got.Last = int(f.Offset) == len(file)-1
		return got
	}
	h.c.trace("%d reads its log after %s", h.id, formatZxid(f.After))
	if f.After >= h.base {
		got.Batches = slices.DeleteFunc(slices.Clone(h.batches), func(b txn.Batch) bool { return b.Last() <= f.After })
	}
	return got
}

func (h *host) proposeEmpty() { h.Propose(new(txn.Txn).Append(nil), 1, false) }

// expect requires the node to serve, with exactly these batches in its log and applied.
func (h *host) expect(zxids ...int64) {
	h.c.t.Helper()
	var got []int64
	for _, b := range h.batches {
		got = append(got, b.Last())
	}
	if !slices.Equal(got, zxids) || h.Term() == 0 || h.log.applied != zxids[len(zxids)-1] {
		h.c.t.Errorf("node %d has %#x, applied %#x, term %d; want %#x, all applied", h.id, got, h.log.applied, h.Term(), zxids)
	}
}
