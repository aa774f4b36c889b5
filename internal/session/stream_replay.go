package session

import (
	"cmp"
	"slices"

	"github.com/paddock/paddock/internal/fifo"
	"github.com/paddock/paddock/internal/znode/txn"
)

// historyPieceBytes is how much of the recent batches one piece holds.
const historyPieceBytes = 1 << 20

// replay serves the streams that are behind. It reads a piece of history once,
// and feeds it to every stream whose position is in that piece.
type replay struct {
	lane     *Lane
	behind   []*stream // longest waiting first
	turns    int
	fetching bool
	pastACLs pastACLs

	// recent are the latest batches, without which a stream could never catch up with a moving cursor.
	recent      fifo.Queue[txn.Batch]
	recentBytes int

	// The piece that is being replayed, and its streams.
	streams []*stream
	feed    feed
	piece   piece
	fed     int64 // the last zxid that has been fed
	inBatch bool
	txns    txn.Cursor
	inTxn   bool
	txn     txn.Txn
}

// piece holds every transaction after from, as far as end.
type piece struct {
	batches   []txn.Batch
	from, end int64
}

// position returns the zxid after which s next needs history.
func (s *stream) position() int64 {
	if s.isScanningACLs() {
		return s.scanned
	}
	return s.cursor
}

// keepRecent notes the batch that the cursor is entering.
func (r *replay) keepRecent(batch txn.Batch) {
	limit := 0
	if r.lane.watches.streams > 0 {
		limit = r.lane.opts.Bounds.RecentBytes + len(batch)
		r.recent.Push(batch)
		r.recentBytes += len(batch)
	}
	for r.recentBytes > limit {
		r.recentBytes -= len(r.recent.Pop())
	}
}

func (r *replay) hasWork() bool { return len(r.streams) > 0 || len(r.behind) > 0 && !r.fetching }

func (r *replay) step() {
	l := r.lane
	for l.work > 0 && r.hasWork() {
		switch {
		case r.inTxn:
			done := r.feed.pass(l, &r.txn, r.fed)
			if done {
				r.inTxn = false
				r.fed = r.txn.Zxid
			}
		case len(r.streams) == 0:
			r.choosePiece()
		case r.fed >= r.piece.end || r.feed.table.Len() == 0:
			r.endPiece()
		default:
			r.nextTxn()
		}
	}
}

// choosePiece serves in turn the stream that has waited longest, and the one
// that is furthest back, which the others join as it reaches their positions.
func (r *replay) choosePiece() {
	l := r.lane
	l.work -= turnCost + len(r.behind)*itemCost/4
	r.behind = slices.DeleteFunc(r.behind, func(s *stream) bool { return s.state == ended })
	if len(r.behind) == 0 {
		return
	}
	chosen := r.behind[0]
	r.turns++
	if r.turns%2 == 0 {
		chosen = slices.MinFunc(r.behind, func(a, b *stream) int { return cmp.Compare(a.position(), b.position()) })
	}
	after := chosen.position()
	upTo := l.delivery.cursor
	switch {
	case after >= upTo:
		r.beginPiece(piece{from: upTo, end: upTo})
	case r.recent.Len() > 0 && r.recent.First().Prev() <= after:
		r.beginPiece(newPiece(r.recentAfter(after), after, upTo))
	default:
		r.fetch(after, upTo)
	}
}

func (r *replay) recentAfter(after int64) (batches []txn.Batch) {
	room := historyPieceBytes
	for _, batch := range r.recent.Items() {
		if room <= 0 {
			break
		}
		if batch.Last() > after {
			batches = append(batches, batch)
			room -= len(batch)
		}
	}
	r.lane.work -= r.recent.Len()
	return batches
}

func newPiece(batches []txn.Batch, after, upTo int64) piece {
	return piece{batches: batches, from: min(after, batches[0].Prev()), end: min(upTo, batches[len(batches)-1].Last())}
}

// fetch reads the log, where only what the cursor had passed at the time of asking is certain.
func (r *replay) fetch(after, upTo int64) {
	l := r.lane
	r.fetching = true
	l.opts.ReadHistory(after, func(batches []txn.Batch) {
		l.calls.Put(func() {
			r.fetching = false
			if len(batches) > 0 {
				r.beginPiece(newPiece(batches, after, upTo))
				return
			}
			for _, s := range r.takeBehind(func(s *stream) bool { return s.position() <= after }) {
				s.lose()
			}
		})
	})
}

// takeBehind removes from the list, and returns, as many streams that match as one step can serve.
func (r *replay) takeBehind(matches func(*stream) bool) (taken []*stream) {
	limit := 1 + r.lane.opts.Bounds.StepBytes/turnCost
	r.behind = slices.DeleteFunc(r.behind, func(s *stream) bool {
		if s.state != ended && len(taken) < limit && matches(s) {
			taken = append(taken, s)
			return true
		}
		return s.state == ended
	})
	r.lane.work -= len(taken) * turnCost / 4
	return taken
}

// beginPiece starts to replay p for the streams whose position is in it.
func (r *replay) beginPiece(p piece) {
	l := r.lane
	reachesCursor := p.end >= l.delivery.cursor
	joining := r.takeBehind(func(s *stream) bool {
		return p.from <= s.position() && (s.position() < p.end || reachesCursor)
	})
	if slices.ContainsFunc(joining, (*stream).isScanningACLs) {
		l.work -= r.pastACLs.scan(&p)
	}
	for _, s := range joining {
		switch {
		case r.pastACLs.lacks(s):
			const message = "ending a stream whose history has too many changes of ACLs"
			l.warnings.Warn(message, "client", s.conn.client.Address, "limit", maxPastACLBytes)
			s.lose()
		case s.isScanningACLs():
			s.scanned = p.end
			s.moveTo(behind)
		default:
			s.moveTo(replaying)
			r.streams = append(r.streams, s)
		}
	}
	if len(r.streams) > 0 {
		r.piece = p
		r.fed = p.from
	}
}

func (r *replay) nextTxn() {
	r.lane.work -= itemCost
	r.inTxn = r.inBatch && r.txns.Next(&r.txn)
	if !r.inTxn {
		r.inBatch = true
		r.txns = r.piece.batches[0].Txns()
		r.piece.batches = r.piece.batches[1:]
	}
}

// endPiece makes live the streams that have caught up, and puts the rest back in line.
func (r *replay) endPiece() {
	for _, s := range r.streams {
		if s.state != replaying {
			continue
		}
		s.markProgress(r.fed)
		if s.cursor >= r.lane.delivery.cursor {
			s.moveTo(live)
		} else {
			s.moveTo(behind)
		}
	}
	r.streams = nil
	r.piece = piece{}
	r.inBatch = false
	r.txns = txn.Cursor{}
	r.txn = txn.Txn{}
}

// forgetHistory drops batches that a snapshot has cut off from those to come.
func (r *replay) forgetHistory() {
	r.recent = fifo.Queue[txn.Batch]{}
	r.recentBytes = 0
}

// trim lets go of what no stream needs.
func (r *replay) trim() {
	if r.lane.watches.streams == r.lane.delivery.live.table.Len() {
		r.pastACLs = pastACLs{}
	}
	if r.lane.watches.streams == 0 {
		r.forgetHistory()
	}
}
