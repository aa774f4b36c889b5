package pipeline

import (
	"errors"
	"sync"

	"github.com/paddock/paddock/internal/ensemble/store"
	"github.com/paddock/paddock/internal/ensemble/zab"
	"github.com/paddock/paddock/txnlog"
)

// fetchBytes is how much history one read brings.
const fetchBytes = 1 << 20

// fetchJob reads history for a follower, or for a stream if that is set.
type fetchJob struct {
	zab.Fetch
	stream *stream
	upTo   int64
}

// fetchQueue holds at most one job for each follower, and one for all streams.
type fetchQueue struct {
	mu   sync.Mutex
	jobs []fetchJob
}

func (r *Replica) fetch(job fetchJob) {
	r.fetches.mu.Lock()
	r.fetches.jobs = append(r.fetches.jobs, job)
	r.fetches.mu.Unlock()
	r.opts.Wake(LogReader)
}

// readLog is the LogReader's step. A failed read is reported as history that is gone.
func (r *Replica) readLog() (more bool) {
	q := &r.fetches
	q.mu.Lock()
	if len(q.jobs) == 0 {
		q.mu.Unlock()
		return false
	}
	job := q.jobs[0]
	q.jobs = q.jobs[1:]
	more = len(q.jobs) > 0
	q.mu.Unlock()

	got, limit := &zab.Fetched{Fetch: job.Fetch}, min(fetchBytes, r.opts.Zab.WindowBytes)
	var err error
	if job.Snapshot {
		got.Zxid, got.Piece, got.Last, err = r.store.ReadSnapshot(job.After, job.Offset, limit)
	} else {
		got.Batches, err = r.store.Log().Read(job.After, limit)
	}
	switch {
	case errors.Is(err, store.ErrNoSnapshot):
		r.requestSnapshot()
	case err != nil && !errors.Is(err, txnlog.ErrPurged):
		r.alarm("cannot read history", "reason", err)
	}
	if job.stream != nil {
		r.onCore(func() { r.streamFetched(job, got.Batches) })
	} else {
		r.post(func(in *inbox) { in.fetched = append(in.fetched, got) })
	}
	return more
}
