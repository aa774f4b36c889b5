package pipeline

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/paddock/paddock/internal/binread"
	"github.com/paddock/paddock/internal/ensemble/zab"
	"github.com/paddock/paddock/internal/znode/txn"
)

// Requests reach prep as records in a message, from this server and from followers alike:
//
//	hello:  | 1 | token 8 | session 8 | secret 16 | timeout | last zxid |
//	writes: | 2 | session 8 | generation | acked | identities | (seq, request id, body)… | 0 |
const (
	helloRecord = iota + 1
	writesRecord
	reportRecord
)

// turnBytes is what one connection may forward before the next has its turn.
const turnBytes = 64 << 10

// forwarder takes writes, syncs and hellos from connections to the leader.
type forwarder struct {
	ready   []*Conn
	message []byte

	byToken   map[uint64]*Conn
	nextToken uint64

	ticket      uint64 // of the newest sync request
	syncWaiters []syncWaiter
	answered    []zab.Confirmed
	active      []int64 // sessions to report as alive

	remote map[uint64]*remoteQueue // the leader's: what followers forwarded
}

type syncWaiter struct {
	ticket uint64
	conn   *Conn
}

func (c *Conn) hasForwardable() bool {
	return c.phase == attaching && !c.helloForwarded || c.queue.unforwarded > 0
}

// forward moves waiting requests on, and reports whether more could move.
func (r *Replica) forward() (more bool) {
	switch {
	case r.term == 0:
		return false
	case r.prep != nil:
		return r.prep.step()
	}
	if message := r.collect(r.opts.BatchBytes); len(message) > 0 {
		r.node.Forward(bytes.Clone(message))
	}
	r.requestSync()
	return len(r.ready) > 0
}

// collect gathers about limit bytes from the ready connections. The result is valid until the next call.
func (r *Replica) collect(limit int) []byte {
	if cap(r.message) > limit+2*r.opts.MaxRequestBytes {
		r.message = nil
	}
	r.message = r.message[:0]
	taken := 0
	for ; taken < len(r.ready) && len(r.message) < limit; taken++ {
		c := r.ready[taken]
		c.mu.Lock()
		if c.phase == attaching && !c.helloForwarded {
			r.collectHello(c)
		} else if c.queue.unforwarded > 0 {
			r.collectWrites(c, len(r.message)+min(limit, turnBytes))
		}
		if c.listed = c.hasForwardable(); c.listed {
			r.ready = append(r.ready, c)
		}
		c.mu.Unlock()
	}
	r.ready = slices.Delete(r.ready, 0, taken)
	return r.message
}

func (r *Replica) collectHello(c *Conn) {
	if c.helloForwarded = true; c.token == 0 {
		r.nextToken++
		c.token = r.nextToken
		r.byToken[c.token] = c
	}
	secret := txn.SecretOf(c.password[:])
	b := binary.LittleEndian.AppendUint64(append(r.message, helloRecord), c.token)
	b = append(binary.LittleEndian.AppendUint64(b, uint64(c.hello.Session)), secret[:]...)
	r.message = binary.AppendVarint(binary.AppendVarint(b, c.timeout.Milliseconds()), c.hello.LastZxid)
}

func (r *Replica) collectWrites(c *Conn, limit int) {
	b := binary.LittleEndian.AppendUint64(append(r.message, writesRecord), uint64(c.session))
	b = binary.AppendVarint(binary.AppendUvarint(b, uint64(c.generation)), c.codec.Acked)
	b = binread.AppendBytes(b, c.who)
	empty, syncs := len(b), false
	for c.queue.unforwarded > 0 && (len(b) < limit || len(b) == empty) {
		e, body := c.queue.nextToForward()
		if e.kind == syncEntry {
			e.seq, syncs = r.ticket+1, true
			continue
		}
		var id int64
		if c.exactlyOnce {
			id = e.id
		}
		b = binread.AppendBytes(binary.AppendVarint(binary.AppendUvarint(b, e.seq), id), body)
	}
	if len(b) > empty {
		r.message = append(b, 0)
	}
	if syncs {
		r.syncWaiters = append(r.syncWaiters, syncWaiter{r.ticket + 1, c})
		r.active = append(r.active, c.session)
	}
}

// requestSync asks the leader once for all the syncs just collected. Their
// sessions are renewed first, which is what lets a sync serve as a lease.
func (r *Replica) requestSync() {
	if n := len(r.syncWaiters); n > 0 && r.syncWaiters[n-1].ticket > r.ticket {
		r.ticket++
		r.report()
		r.node.RequestSync(r.ticket)
	}
}

// forwardAgain starts over with a new leader. All that the old one committed has been answered by now.
func (r *Replica) forwardAgain() {
	for _, c := range r.allConns() {
		c.mu.Lock()
		if c.readOnly {
			c.hangUp()
		}
		c.queue.rewind()
		if c.helloForwarded = false; !c.listed && c.hasForwardable() {
			c.listed = true
			r.ready = append(r.ready, c)
		}
		c.mu.Unlock()
		r.touch(c)
	}
}
