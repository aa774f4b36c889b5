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
	config  Config // of the nodes that start from now on
	trace   func(format string, args ...any)
}

type envelope struct {
	from, to uint64
	Message
}

func zxid(epoch uint32, counter int64) int64 { return txn.FirstZxid(epoch) + counter }

func newCluster(t *testing.T, voters uint64) *cluster {
	c := &cluster{t: t, now: time.Unix(1000, 0), hosts: map[uint64]*host{}, members: member.Set{Ensemble: 7}}
	c.trace = func(string, ...any) {}
	c.config = Config{
		Timeout:      time.Second,
		DiskDeadline: time.Hour,
		WindowBytes:  1 << 10,
		CacheBytes:   1 << 10,
		CounterLimit: 1 << 30,
		Logger:       slog.New(slog.DiscardHandler),
	}
	for id := range voters {
		c.members.Members = append(c.members.Members, member.Member{ID: id + 1, Host: "h"})
	}
	return c
}

// start adds a trusted node with a snapshot at base, and an uncommitted batch for each zxid.
func (c *cluster) start(id uint64, epoch uint32, base int64, zxids ...int64) *host {
	h := &host{c: c, id: id, base: base}
	log := NewHistory(base, c.members)
	for _, z := range zxids {
		b := txn.NewBatch(txn.Header{Prev: log.last, First: z, Count: 1}, new(txn.Txn).Append(nil))
		if err := log.Recover(b, nil); err != nil {
			c.t.Fatal(err)
		}
		h.batches = append(h.batches, b)
	}
	config := c.config
	config.ID = id
	config.Listed = c.members
	config.Rand = rand.New(rand.NewPCG(id, 0))
	h.Node = New(config, Promise{AcceptedEpoch: epoch, Trusted: true}, log, c.now)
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
			c.queue = c.queue[1:]
			c.seen = append(c.seen, e)
			idle = 0
			if e.Kind != KindStatus {
				c.trace("%d -> %d %s", e.from, e.to, e.describe())
			}
			if h := c.hosts[e.to]; h != nil {
				h.Step(e.from, &e.Message)
			}
		}
		if len(c.seen) > 10_000 {
			c.t.Fatal("the nodes never come to rest")
		}
	}
}

func (c *cluster) settle() { c.runUntil(func() bool { return false }) }

// pass lets time go by, in steps short enough for the heartbeats.
func (c *cluster) pass(d time.Duration) {
	for end := c.now.Add(d); c.now.Before(end); {
		c.now = c.now.Add(c.config.Timeout / 4)
		for _, h := range c.hosts {
			h.Tick(c.now)
		}
		c.settle()
	}
}

func (c *cluster) first(to uint64, kind Kind) *Message {
	for _, e := range c.seen {
		if e.to == to && e.Kind == kind {
			return &e.Message
		}
	}
	return nil
}
