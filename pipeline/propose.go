package pipeline

// proposal is the second stage: the batch being filled. It is encoded once, and
// the same bytes go to the log and to every follower. It never waits for more:
// each step of prep ends by proposing what it has.
type proposal struct {
	encoded []byte
	count   int
	budget  int // bytes that this step may still make, or work worth as much
}

// refill sets the budget of a step, and holds prep back while the disk or the
// quorum is behind. Requests then wait in their connections, whose limits stall
// the clients that sent them.
func (p *prep) refill() (hasRoom bool) {
	r := p.r
	p.budget = min(4*r.opts.BatchBytes, r.opts.UncommittedBytes-r.node.Log().UnappliedBytes())
	return p.budget > 0 && r.node.CanPropose()
}

func (p *prep) nextZxid() int64 { return p.r.node.Log().Last() + int64(p.count) + 1 }

// emit adds the finished transaction to the batch.
func (p *prep) emit() {
	p.pending.proposed(p.nextZxid())
	before := len(p.encoded)
	p.encoded = p.txn.Append(p.encoded)
	p.budget -= len(p.encoded) - before
	if p.count++; len(p.encoded) >= p.r.opts.BatchBytes {
		p.propose()
		p.r.dispatch() // it is synced while the next is prepared
	}
}

func (p *prep) propose() {
	if p.count == 0 {
		return
	}
	r := p.r
	r.node.Propose(p.encoded, p.count, false)
	r.metrics.recordProposal(p.count, len(p.encoded))
	if cap(p.encoded) > r.opts.BatchBytes+2*r.opts.MaxRequestBytes {
		p.encoded = nil
	}
	p.encoded, p.count = p.encoded[:0], 0
}
