package pipeline

import (
	"github.com/paddock/paddock/internal/ensemble/zab"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/internal/znode/write"
)

// The largest transaction fits behind the largest batch setting.
const _ = uint(txn.MaxBatchBytes - write.MaxTxnBytes - 16<<20 - txn.HeaderBytes)

// draft is a batch that prep has made and that has no header yet.
type draft struct {
	encoded     []byte
	count       int
	setsMembers bool
}

// propose is the second stage. It says how much prep may make, and gives that
// to Zab as one batch, whose same bytes go to the log and to every follower.
// It never waits for more: a batch is whatever one step has gathered.
type propose struct {
	node    *zab.Node
	opts    *Options
	metrics *metrics
	// laneRoom returns what the lanes' undelivered bytes leave of a limit.
	laneRoom func(limit int) int
	// If isRationed, ration is what may still be proposed before the next beat.
	isRationed bool
	ration     int
}

// room holds prep back while the disk, the quorum or a lane is behind. Requests then wait in their connections.
func (p *propose) room() int {
	if !p.node.CanPropose() {
		return 0
	}
	window := p.opts.UncommittedBytes - p.node.Log().UnappliedBytes()
	if p.isRationed {
		window = min(window, p.ration)
	}
	if window <= 0 {
		return 0
	}
	return min(p.opts.BatchBytes, p.laneRoom(window))
}

func (p *propose) nextZxid() int64 { return p.node.Log().Last() + 1 }

// submit proposes a draft, unless it is empty.
func (p *propose) submit(d *draft) {
	if d.count > 0 {
		p.node.Propose(d.encoded, d.count, d.setsMembers)
		p.ration -= len(d.encoded)
		p.metrics.recordProposal(d.count, len(d.encoded))
	}
}
