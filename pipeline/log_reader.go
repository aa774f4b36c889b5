package pipeline

import (
	"errors"

	"github.com/paddock/paddock/internal/ensemble/store"
	"github.com/paddock/paddock/internal/ensemble/zab"
	"github.com/paddock/paddock/internal/fifo"
	"github.com/paddock/paddock/internal/mailbox"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/txnlog"
)

// fetchBytes is how much history one read brings.
const fetchBytes = 1 << 20

// logReader is the worker that reads history. It has at most one job for each follower, and one for each lane.
type logReader struct {
	environment
	store           *store.Store
	requestSnapshot func()
	mail            *mailbox.Mailbox[fetchJob]
	jobs            fifo.Queue[fetchJob]
}

type fetchJob struct {
	zab.Fetch
	done func(*zab.Fetched)
}

func newLogReader(env environment, files *store.Store, requestSnapshot func()) *logReader {
	mail := mailbox.New[fetchJob](func() { env.opts.Wake(LogReader) })
	return &logReader{environment: env, store: files, requestSnapshot: requestSnapshot, mail: mail}
}

// fetch may be called from any goroutine. done runs on the reader's.
func (r *logReader) fetch(f zab.Fetch, done func(*zab.Fetched)) { r.mail.Put(fetchJob{f, done}) }

func (r *logReader) readHistory(after int64, done func([]txn.Batch)) {
	r.fetch(zab.Fetch{After: after}, func(got *zab.Fetched) { done(got.Batches) })
}

// step does one job. A failed read is reported as history that is gone.
func (r *logReader) step() (more bool) {
	r.jobs.Push(r.mail.Take()...)
	if r.jobs.Len() == 0 {
		return false
	}
	job := r.jobs.Pop()
	got := &zab.Fetched{Fetch: job.Fetch}
	limit := min(fetchBytes, r.opts.Zab.WindowBytes)
	var err error
	if job.Snapshot {
		limit = min(limit, r.opts.Zab.WindowBytes/4) // so that several pieces are on their way at once
		got.Zxid, got.Piece, got.Last, err = r.store.ReadSnapshot(job.After, job.Offset, limit)
	} else {
		got.Batches, err = r.store.Log().Read(job.After, limit)
	}
	switch {
	case errors.Is(err, store.ErrNoSnapshot):
		r.requestSnapshot()
	case err != nil && !errors.Is(err, txnlog.ErrPurged):
		r.warnings.Alarm("cannot read history", "reason", err)
	}
	job.done(got)
	return r.jobs.Len() > 0
}
