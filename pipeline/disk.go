package pipeline

import (
	"fmt"
	"sync"
	"time"

	"github.com/paddock/paddock/internal/ensemble/zab"
	"github.com/paddock/paddock/internal/znode/state"
)

// diskQueue carries Zab's disk operations to the LogWriter, in order. Its size
// is bounded by the leader's window of uncommitted bytes.
type diskQueue struct {
	mu      sync.Mutex
	waiting []zab.DiskOp

	running []zab.DiskOp // the LogWriter's own
}

func (q *diskQueue) submit(r *Replica, ops []zab.DiskOp) {
	if len(ops) == 0 {
		return
	}
	q.mu.Lock()
	q.waiting = append(q.waiting, ops...)
	q.mu.Unlock()
	r.opts.Wake(LogWriter)
}

// writeLog is group commit: it takes all that has gathered, and makes it durable with one fsync.
func (r *Replica) writeLog() error {
	q := &r.disk
	clear(q.running)
	q.mu.Lock()
	q.running, q.waiting = q.waiting, q.running[:0]
	q.mu.Unlock()
	if len(q.running) == 0 {
		return nil
	}
	var installed *state.State
	for i := 0; i < len(q.running); {
		var err error
		job, done := &q.running[i], 1
		switch job.Kind {
		case zab.OpAppend:
			done, err = r.appendAll(q.running[i:])
		case zab.OpTruncate:
			err = r.store.Log().Truncate(job.Zxid)
		case zab.OpPromise:
			err = r.store.SavePromise(job.Promise)
		case zab.OpPiece:
			installed, err = r.store.Receive(job.Offset, job.Piece, job.Last)
		}
		if err != nil {
			return fmt.Errorf("stopping, since the disk failed: %w", err)
		}
		i += done
	}
	r.post(func(in *inbox) {
		if in.stored += len(q.running); installed != nil {
			in.installed = installed
		}
	})
	return nil
}

// appendAll logs and syncs the appends at the start of jobs, and returns their number.
func (r *Replica) appendAll(jobs []zab.DiskOp) (done int, err error) {
	log, txns, started := r.store.Log(), 0, r.opts.Clock()
	for ; done < len(jobs) && jobs[done].Kind == zab.OpAppend; done++ {
		if err := log.Append(jobs[done].Batch); err != nil {
			return 0, err
		}
		txns += jobs[done].Batch.Count()
	}
	err = log.Sync()
	took := r.opts.Clock().Sub(started)
	r.metrics.stages[proposeStage].record(txns, took)
	if took > r.opts.SlowSync {
		r.warn("the log's fsync was slow: give dataLogDir a disk of its own", "took", took.Round(time.Millisecond))
	}
	return done, err
}
