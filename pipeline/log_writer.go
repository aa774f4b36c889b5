package pipeline

import (
	"fmt"
	"sync/atomic"
	"time"

	"github.com/paddock/paddock/internal/ensemble/store"
	"github.com/paddock/paddock/internal/ensemble/zab"
	"github.com/paddock/paddock/internal/mailbox"
	"github.com/paddock/paddock/internal/znode/state"
)

// logWriter is the worker that carries out Zab's disk operations, in order.
// The leader's window of uncommitted bytes bounds its queue.
type logWriter struct {
	environment
	store *store.Store
	ops   *mailbox.Mailbox[zab.DiskOp]
	done  *mailbox.Mailbox[storedOps] // the Core's
	// releasedZxid is where the state was when the Core last freed it for a snapshot.
	releasedZxid atomic.Int64
}

// storedOps says that more operations are durable.
type storedOps struct {
	count     int
	installed *state.State // by the last of them, if that ended a snapshot
	reloaded  bool         // the snapshot did not load, so installed is the server's own state again
	noRoom    bool         // a piece did not fit on the disk, and its snapshot was dropped
}

func newLogWriter(env environment, files *store.Store, onDone func()) *logWriter {
	return &logWriter{
		environment: env,
		store:       files,
		ops:         mailbox.New[zab.DiskOp](func() { env.opts.Wake(LogWriter) }),
		done:        mailbox.New[storedOps](onDone),
	}
}

// step is group commit: it takes all that has gathered, and makes it durable with one fsync.
func (w *logWriter) step() error {
	ops := w.ops.Take()
	stored := storedOps{count: len(ops)}
	for rest := ops; len(rest) > 0; {
		var err error
		done := 1
		switch op := &rest[0]; op.Kind {
		case zab.OpAppend:
			done, err = w.appendAll(rest)
		case zab.OpTruncate:
			err = w.store.Log().Truncate(op.Zxid)
		case zab.OpPromise:
			err = w.store.SavePromise(op.Promise)
		case zab.OpPiece:
			err = w.receive(op, &stored)
		}
		if err != nil {
			return fmt.Errorf("stopping, since the disk failed: %w", err)
		}
		rest = rest[done:]
	}
	if stored.count > 0 {
		w.done.Put(stored)
	}
	return nil
}

// appendAll logs and syncs the appends at the start of ops, and returns their number.
func (w *logWriter) appendAll(ops []zab.DiskOp) (done int, err error) {
	if err := w.store.DropIncoming(); err != nil {
		return 0, err
	}
	log := w.store.Log()
	started := w.opts.Clock()
	txns := 0
	for ; done < len(ops) && ops[done].Kind == zab.OpAppend; done++ {
		if err := log.Append(ops[done].Batch); err != nil {
			return 0, err
		}
		txns += ops[done].Batch.Count()
	}
	err = log.Sync()
	took := w.opts.Clock().Sub(started)
	w.metrics.stages[proposeStage].record(txns, took)
	if took > w.opts.SlowSync {
		w.warnings.Warn("the log's fsync was slow: give dataLogDir a disk of its own", "took", took.Round(time.Millisecond))
	}
	return done, err
}

// close frees a state that the Core never took.
func (w *logWriter) close() {
	for _, stored := range w.done.Take() {
		if stored.installed != nil {
			stored.installed.Close()
		}
	}
}
