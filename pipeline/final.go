package pipeline

import (
	"fmt"
	"time"

	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

// finisher is the fourth stage's own state.
type finisher struct {
	bySession  map[int64]*Conn
	touched    []*Conn
	inFlight   []logged
	hasStreams bool

	result wire.Reply
	event  wire.Reply
	work   scratch
}

// final applies a committed batch, fires its watches and answers its requests.
func (r *Replica) final(b txn.Batch) {
	started := r.opts.Clock()
	r.mu.Lock()
	var c *Conn
	err := r.state.EachTxn(b, func(t *txn.Txn) {
		if c == nil || c.session != t.Session {
			c = r.bySession[t.Session]
		}
		if t.Seq != 0 && c != nil && c.generation == t.Generation {
			r.applyAndAnswer(t, c)
		} else {
			r.apply(t, nil)
		}
		if t.Kind != txn.Write {
			r.finishSessionChange(t)
			c = nil
		}
	})
	r.hasStreams = r.streams.Len() > 0
	r.mu.Unlock()
	if err != nil {
		r.failure = fmt.Errorf("apply %w", err)
	}
	if r.work.oversized() || cap(r.result.Results) > wire.WindowRequests {
		r.work, r.result = scratch{}, wire.Reply{}
	}
	r.wakeTouched()
	r.recordDigest()
	r.countTowardsSnapshot(b)
	r.metrics.stages[finalStage].record(b.Count(), r.opts.Clock().Sub(started))
}

func (r *Replica) apply(t *txn.Txn, result *wire.Reply) {
	previous := r.state.Zxid
	r.state.Apply(t, result)
	if r.watches.Len() > 0 {
		r.fireWatches(t)
	}
	if r.streams.Len() > 0 {
		r.feedStreams(t, previous)
	}
}

// applyAndAnswer applies a write between the requests that its connection sent before and after it.
func (r *Replica) applyAndAnswer(t *txn.Txn, c *Conn) {
	r.touch(c)
	c.mu.Lock()
	c.answerQueued(&r.work, true)
	if r.watches.Len()+r.streams.Len() == 0 {
		r.state.Apply(t, &r.result)
	} else {
		c.mu.Unlock() // it may be among the watchers
		r.apply(t, &r.result)
		c.mu.Lock()
	}
	if r.opts.Audit != nil {
		c.audit(t)
	}
	if c.phase == open {
		e, _ := c.queue.pop()
		if e.seq != t.Seq {
			panic(fmt.Sprintf("pipeline: session %#x awaits write %d, but %d was applied", t.Session, e.seq, t.Seq))
		}
		r.result.ID = e.id
		c.send(&r.result)
		c.stats.recordWrite(&r.result, r.now.Sub(c.opened)-time.Duration(e.at))
		c.answerQueued(&r.work, false)
	}
	c.mu.Unlock()
}

func (r *Replica) finishSessionChange(t *txn.Txn) {
	switch {
	case t.Kind.IsHandshake():
		r.finishHandshake(t)
	case t.Kind == txn.CloseSession:
		r.endSessionConn(t.Session)
	case t.Kind == txn.ClosingSession:
		// An expiring session must not go on reading while its ephemerals vanish.
		if c := r.bySession[t.Session]; c != nil && !c.awaitsClose() {
			r.endSessionConn(t.Session)
		}
	case t.Kind == txn.SetMembers:
		r.nextBeat = r.now // which publishes the change
	}
}

func (c *Conn) awaitsClose() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.queue.len() > 0 && c.queue.first().op == wire.OpCloseSession
}

// touch notes that the Core changed c, whose transport must then be woken.
func (r *Replica) touch(c *Conn) {
	if !c.touched {
		c.touched = true
		r.touched = append(r.touched, c)
	}
}

func (r *Replica) wakeTouched() {
	for _, c := range r.touched {
		c.touched = false
		c.mu.Lock()
		c.recharge()
		c.mu.Unlock()
		c.client.Wake()
	}
	clear(r.touched)
	r.touched = r.touched[:0]
}
