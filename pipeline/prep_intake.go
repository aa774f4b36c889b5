package pipeline

import (
	"math"
	"slices"
	"time"

	"github.com/paddock/paddock/internal/binread"
	"github.com/paddock/paddock/internal/znode/acl"
	"github.com/paddock/paddock/internal/znode/tree"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

// forwarded is a message that prep is part of the way through. A small request
// can make a large transaction, so prep may stop after any of them.
type forwarded struct {
	from uint64
	in   binread.Reader

	// The head of the writes record that in is inside, if inWrites.
	inWrites   bool
	session    int64
	generation uint32
	acked      int64
	who        acl.Identities
}

func (p *prep) enqueue(from uint64, message []byte) {
	p.backlog = append(p.backlog, forwarded{from: from, in: binread.New(message)})
}

func (p *prep) prepBacklog() {
	done := 0
	for done < len(p.backlog) && p.budget > 0 {
		switch m := &p.backlog[done]; {
		case m.in.Len() == 0:
			if done++; m.in.Failed() {
				p.r.dropPeer(m.from, "it forwarded a request that is malformed or out of turn")
			}
		case m.inWrites:
			p.prepWrites(m)
		default:
			p.startRecord(m)
		}
	}
	p.backlog = slices.Delete(p.backlog, 0, done)
}

func (p *prep) startRecord(m *forwarded) {
	switch in := &m.in; in.Byte() {
	case helloRecord:
		token, session, secret := in.Fixed64(), int64(in.Fixed64()), in.Take(len(txn.Secret{}))
		timeout, lastZxid := time.Duration(min(max(in.Varint(), 1), math.MaxInt32))*time.Millisecond, in.Varint()
		if !in.Failed() {
			p.prepHello(token, session, txn.Secret(secret), timeout, lastZxid)
		}
	case writesRecord:
		m.inWrites, m.session, m.generation, m.acked, m.who = true, int64(in.Fixed64()), uint32(in.Uvarint()), in.Varint(), in.Bytes()
	default:
		in.Fail()
	}
}

func (p *prep) prepWrites(m *forwarded) {
	s := p.renew(m.session)
	p.session, p.who = s, m.who
	defer p.pending.ahead.Reset()
	for in, i := &m.in, 0; p.budget > 0; i++ {
		if i%tree.LookaheadPaths == 0 {
			p.lookAhead(*in)
		}
		seq := in.Uvarint()
		if m.inWrites = seq != 0; !m.inWrites {
			return
		}
		requestID, body := in.Varint(), in.Bytes()
		// What is skipped here was either prepared before, or belongs to a
		// connection that a transaction on its way will close.
		if s == nil || s.closing || s.generation != m.generation || seq <= s.seq || in.Failed() {
			continue
		}
		if seq > s.seq+1 {
			in.Fail() // the session would wait for ever; on a new link its server sends all again
			return
		}
		s.seq = seq
		wire.DecodeRequestBody(body, &p.req)
		t := p.begin(txn.Write)
		t.Op, t.Session, t.Generation, t.Seq = p.req.Op, m.session, m.generation, seq
		if requestID > 0 {
			t.RequestID, t.Acked = requestID, m.acked
		}
		p.prepRequest(&p.req)
	}
}

// lookAhead finds the nodes of the next few writes together.
func (p *prep) lookAhead(in binread.Reader) {
	ahead := &p.pending.ahead
	ahead.Reset()
	for i := 0; i < tree.LookaheadPaths && in.Uvarint() != 0; i++ {
		in.Varint()
		ahead.Expect(wire.PathOfRequestBody(in.Bytes()))
	}
	ahead.Resolve(p.r.state.Tree)
}
