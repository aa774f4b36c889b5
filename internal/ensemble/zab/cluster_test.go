package zab

import (
	"log/slog"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/znode/txn"
)

// cluster connects nodes by one queue, over disks that are slices.
type cluster struct {
	t       *testing.T
	now     time.Time
	members member.Set
	hosts   map[uint64]*host
	queue   []envelope
	seen    []envelope
}

type envelope struct {
	from, to uint64
	Message
}

type host struct {
	*Node
	c       *cluster
	id      uint64
	batches []txn.Batch // after base
	base    int64       // the snapshot's zxid
	slow    bool        // its disk reports nothing
	pending int
	install bool
	fetches []Fetch
	synced  []int64
}

func zxid(epoch uint32, counter int64) int64 { return txn.FirstZxid(epoch) + counter }

func newCluster(t *testing.T, voters uint64) *cluster {
	c := &cluster{t: t, now: time.Unix(1000, 0), hosts: map[uint64]*host{}, members: member.Set{Ensemble: 7}}
	for id := range voters {
		c.members.Members = append(c.members.Members, member.Member{ID: id + 1, Host: "h"})
	}
	return c
}

// start adds a trusted node with a snapshot at base, and an uncommitted batch for each zxid.
func (c *cluster) start(id uint64, epoch uint32, base int64, zxids ...int64) *host {
	h, log := &host{c: c, id: id, base: base}, NewHistory(base, c.members)
	for _, z := range zxids {
		b := txn.NewBatch(txn.Header{Prev: log.last, First: z, Count: 1}, new(txn.Txn).Append(nil))
		if err := log.Recover(b, nil); err != nil {
			c.t.Fatal(err)
		}
		h.batches = append(h.batches, b)
	}
	h.Node = New(Config{
		ID: id, Listed: c.members, Timeout: time.Second, DiskDeadline: time.Hour, WindowBytes: 1 << 10, CacheBytes: 1 << 10,
		CounterLimit: 1 << 30, Rand: rand.New(rand.NewPCG(id, 0)), Logger: slog.New(slog.DiscardHandler),
	}, Promise{epoch, true}, log, c.now)
	c.hosts[id] = h
	return h
}

func (c *cluster) link(ids ...uint64) {
	for i, a := range ids {
		for _, b := range ids[:i] {
			c.hosts[a].LinkUp(b)
			c.hosts[b].LinkUp(a)
		}
	}
}

func (c *cluster) kill(id uint64) {
	delete(c.hosts, id)
	c.queue = slices.DeleteFunc(c.queue, func(e envelope) bool { return e.from == id || e.to == id })
	for _, h := range c.hosts {
		h.LinkDown(id)
	}
}

// runUntil delivers one message at a time until done holds, or nothing is left to do.
func (c *cluster) runUntil(done func() bool) {
	for idle := 0; idle < 5 && !done(); idle++ {
		for _, m := range c.members.Members {
			if h := c.hosts[m.ID]; h != nil {
				h.work()
			}
		}
		if len(c.queue) > 0 {
			e := c.queue[0]
			c.queue, c.seen, idle = c.queue[1:], append(c.seen, e), 0
			c.hosts[e.to].Step(e.from, &e.Message)
		}
		if len(c.seen) > 10_000 {
			c.t.Fatal("the nodes never come to rest")
		}
	}
}

func (c *cluster) settle() { c.runUntil(func() bool { return false }) }

func (c *cluster) first(to uint64, kind Kind) *Message {
	for _, e := range c.seen {
		if e.to == to && e.Kind == kind {
			return &e.Message
		}
	}
	return nil
}

func (h *host) work() {
	h.collect()
	if !h.slow {
		if h.install {
			h.install = false
			h.Installed(h.base, h.c.members)
		}
		stored := h.pending
		h.pending = 0
		h.Stored(stored)
	}
	fetches := h.fetches
	h.fetches = nil
	for _, f := range fetches {
		got := Fetched{Fetch: f}
		if f.Snapshot {
			got.Zxid, got.Piece, got.Last = h.base, appendUvarints(nil, uint64(txn.Epoch(h.base)), uint64(uint32(h.base))), true
		} else if f.After >= h.base {
			got.Batches = slices.DeleteFunc(slices.Clone(h.batches), func(b txn.Batch) bool { return b.Last() <= f.After })
		}
		h.Fetched(&got)
	}
	for h.Flush(); h.NextCommitted(true) != nil; {
	}
	h.collect()
}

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

// collect does the node's work, up to reporting it.
func (h *host) collect() {
	work := h.TakeWork()
	for _, send := range work.Sends {
		e := envelope{from: h.id, to: send.To}
		if err := e.Decode(slices.Concat(send.Head, send.Body)); err != nil {
			h.c.t.Fatal(err)
		}
		h.c.queue = append(h.c.queue, e)
	}
	for _, op := range work.Disk {
		h.pending++
		switch op.Kind {
		case OpAppend:
			h.batches = append(h.batches, op.Batch)
		case OpTruncate:
			h.batches = slices.DeleteFunc(h.batches, func(b txn.Batch) bool { return b.Last() > op.Zxid })
		case OpPiece:
			h.base = zxid(uint32(op.Piece[0]), int64(op.Piece[1]))
			h.batches = nil
			h.install = true
		}
	}
	h.fetches = append(h.fetches, work.Fetches...)
	for _, confirmed := range work.Syncs {
		h.synced = append(h.synced, confirmed.Zxid)
	}
}
