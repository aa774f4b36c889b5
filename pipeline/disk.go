package pipeline

import (
	"fmt"
	"sync"
	"time"

	"github.com/paddock/paddock/internal/ensemble/zab"
	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/internal/znode/txn"
)

type diskJobKind uint8

const (
	appendJob diskJobKind = iota
	truncateJob
	promiseJob
	pieceJob
)

type diskJob struct {
	kind    diskJobKind
	last    bool
	at      int64 // the zxid to cut at, or a piece's offset
	batch   txn.Batch
	piece   []byte
	promise zab.Promise
}

// diskQueue carries Zab's disk operations to the LogWriter, in order. Its size
// is bounded by the leader's window of uncommitted bytes.
type diskQueue struct {
	gathered []diskJob // the Core's own

	mu      sync.Mutex
	waiting []diskJob

	running []diskJob // the LogWriter's own
}

func (q *diskQueue) add(job diskJob) { q.gathered = append(q.gathered, job) }

func (q *diskQueue) submit(r *Replica) {
	if len(q.gathered) == 0 {
		return
	}
	q.mu.Lock()
	q.waiting = append(q.waiting, q.gathered...)
	q.mu.Unlock()
	clear(q.gathered)
	q.gathered = q.gathered[:0]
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
		switch job.kind {
		case appendJob:
			done, err = r.appendAll(q.running[i:])
		case truncateJob:
			err = r.store.Log().Truncate(job.at)
		case promiseJob:
			err = r.store.SavePromise(job.promise)
		case pieceJob:
			installed, err = r.store.Receive(job.at, job.piece, job.last)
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
func (r *Replica) appendAll(jobs []diskJob) (done int, err error) {
	log, txns, started := r.store.Log(), 0, r.opts.Clock()
	for ; done < len(jobs) && jobs[done].kind == appendJob; done++ {
		if err := log.Append(jobs[done].batch); err != nil {
			return 0, err
		}
		txns += jobs[done].batch.Count()
	}
	err = log.Sync()
	took := r.opts.Clock().Sub(started)
	r.metrics.stages[proposeStage].record(txns, took)
	if took > r.opts.SlowSync {
		r.warn("the log's fsync was slow: give dataLogDir a disk of its own", "took", took.Round(time.Millisecond))
	}
	return done, err
}
