package zkdata

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/internal/znode/txn"
)

// Reader builds the state that ZooKeeper would start from: the newest sound snapshot and the
// logs after it. ZooKeeper may be running. Each call then reads only what is new, unless the
// files have stopped continuing what was read. The caller must call Close.
type Reader struct {
	Folders
	TrustEmptySnapshot bool // logs with no snapshot start from an empty tree
	Logger             *slog.Logger

	pass *pass
}

// Progress says how far a Reader has come.
type Progress struct {
	// Zxid is the server's rank in an election: the last zxid, or the start of a later current epoch.
	Zxid             int64
	Znodes, Sessions int
	SnapshotBytes    int64 // about what the state would take in a snapshot of Paddock's, before compression
}

// Loaded is the content of a ZooKeeper folder.
type Loaded struct {
	State         *state.State // names no members, and has the rank as its Zxid; the caller closes it
	AcceptedEpoch uint32
	Snapshot      string // the one used, if any
	Transactions  int    // replayed over it
}

// Load reads the folders once.
func (f Folders) Load(logger *slog.Logger) (Loaded, error) {
	return (&Reader{Folders: f, Logger: logger}).Finish()
}

// Advance reads what ZooKeeper has written so far. It may be called again after an error.
func (r *Reader) Advance() (Progress, error) {
	if err := r.catchUp(false); err != nil {
		return Progress{}, err
	}
	rank, err := r.rank()
	st := r.pass.loader.builder.State()
	nodeBytes, sessionBytes := st.SnapshotBytes()
	return Progress{rank, st.Tree.Len(), st.SessionCount(), nodeBytes + sessionBytes}, err
}

// Finish reads the rest, and hands the state over. It leaves the Reader closed.
func (r *Reader) Finish() (Loaded, error) {
	defer r.Close()
	if err := r.catchUp(true); err != nil {
		return Loaded{}, err
	}
	rank, rankErr := r.rank()
	accepted, acceptedErr := r.epoch("acceptedEpoch")
	if err := errors.Join(rankErr, acceptedErr); err != nil {
		return Loaded{}, err
	}
	st, err := r.pass.loader.finish(rank, r.Logger)
	if err != nil {
		return Loaded{}, fmt.Errorf("the data in %s: %w: delete that node in ZooKeeper", r.snapshotDir(), err)
	}
	return Loaded{st, max(accepted, txn.Epoch(rank)), r.pass.snapshot, r.pass.loader.transactions}, nil
}

// Close frees what has been read. A later call of Advance or Finish starts again.
func (r *Reader) Close() {
	if r.pass != nil {
		r.pass.close()
		r.pass = nil
	}
}

func (r *Reader) rank() (int64, error) {
	current, err := r.epoch("currentEpoch")
	return max(r.pass.loader.zxid, txn.FirstZxid(current)), err
}

func (r *Reader) catchUp(toEnd bool) error {
	if r.pass != nil {
		err := r.pass.resume(toEnd)
		if err == nil {
			return nil
		}
		r.Logger.Info("reading ZooKeeper's files again", "reason", err)
		r.Close()
	}
	return r.load()
}

// load tries again if it fails while ZooKeeper adds or removes files.
func (r *Reader) load() (failure error) {
	const maxAttempts = 3
	var tried []dataFile
	for range maxAttempts {
		snapshots, logs, err := r.files()
		if err != nil {
			return err
		}
		listed := slices.Concat(snapshots, logs)
		if failure != nil && slices.Equal(listed, tried) {
			break
		}
		tried = listed
		failure = r.loadFrom(snapshots, logs)
		if failure == nil {
			break
		}
	}
	return failure
}

func (r *Reader) loadFrom(snapshots, logs []dataFile) error {
	if err := r.CheckLayout(); err != nil {
		return err
	}
	if len(snapshots)+len(logs) == 0 {
		return fmt.Errorf("%s holds no snapshot or log of ZooKeeper's", r.snapshotDir())
	}
	if len(logs) == 0 {
		r.Logger.Warn("ZooKeeper's snapshot comes with no log: if ZooKeeper had a dataLogDir, give the same one",
			"searched", r.logDir())
	}
	p := &pass{Folders: r.Folders, logger: r.Logger}
	if err := p.begin(snapshots, logs, r.TrustEmptySnapshot); err != nil {
		p.close()
		return err
	}
	r.pass = p
	return nil
}
