package store

import (
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"

	"github.com/paddock/paddock/internal/ensemble/zab"
	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/snapshot"
	"github.com/paddock/paddock/txnlog"
)

// Empty reports whether the folders hold no history. What an interrupted Seed left counts as none.
func (f Folders) Empty() (bool, error) {
	r, _, err := f.loadRecord()
	switch {
	case errors.Is(err, errDamagedRecord):
		return false, nil
	case err != nil:
		return false, err
	case r.intent == seeding:
		return true, nil
	case r.AcceptedEpoch > 0:
		return false, nil
	}
	if hasSnapshot, err := f.holdsSnapshot(f.DataDir); err != nil || hasSnapshot {
		return false, err
	}
	hasLog, err := txnlog.Exists(f.FS, f.LogDir)
	if err != nil {
		return false, err
	}
	return !hasLog || f.logIsEmpty(), nil
}

// logIsEmpty reports whether the log can be read to its end and has no batch.
func (f Folders) logIsEmpty() bool {
	errLogged := errors.New("a batch is logged")
	err := txnlog.Scan(f.FS, f.LogDir, func(string, int64, txn.Batch) error { return errLogged })
	return err == nil
}

// PromiseFile is the name of the file that Promise reads.
const PromiseFile = recordName

// Promise returns the stored promise, if there is one, having checked its file.
func (f Folders) Promise() (p zab.Promise, found bool, err error) {
	r, found, err := f.loadRecord()
	return r.Promise, found, err
}

// Load returns the state at the very end of a stopped server's log, and its
// promise. That holds every write the server acknowledged, and perhaps a few
// that were still in flight. It changes nothing on disk.
func (f Folders) Load() (*state.State, zab.Promise, error) {
	empty, err := f.Empty()
	if err != nil {
		return nil, zab.Promise{}, err
	}
	if empty {
		return nil, zab.Promise{}, fmt.Errorf("%s holds no Paddock data", f.DataDir)
	}
	s := &Store{Options: Options{Folders: f}}
	defer s.Close()
	if err := s.lock(); err != nil {
		return nil, zab.Promise{}, err
	}
	r, _, err := f.loadRecord()
	if err == nil && r.intent != steady {
		err = fmt.Errorf("%s was being replaced from a leader: start the server to finish that", f.DataDir)
	}
	if err == nil {
		err = s.checkLayout(r, true)
	}
	if err != nil {
		return nil, zab.Promise{}, err
	}
	st, err := f.loadSnapshot()
	if err != nil {
		return nil, zab.Promise{}, err
	}
	if err := txnlog.Replay(f.FS, f.LogDir, st.Zxid, st.ApplyBatch); err != nil {
		st.Close()
		return nil, zab.Promise{}, err
	}
	return st, r.Promise, nil
}

// loadSnapshot is snapshot.LoadNewest without its renaming of damaged files.
func (f Folders) loadSnapshot() (*state.State, error) {
	all, err := snapshot.List(f.FS, f.DataDir)
	for _, info := range all {
		st, loadErr := snapshot.Load(f.FS, f.path(info.Name))
		if !errors.Is(loadErr, snapshot.ErrDamaged) {
			return st, loadErr
		}
		err = errors.Join(err, loadErr)
	}
	if err != nil {
		return nil, err
	}
	return state.New(), nil
}

// Seed replaces whatever the folders hold with st, which must name no members.
// The result is provisional: servers seeded so rank by st.Zxid, and all take the
// state of the first that they elect.
func (f Folders) Seed(st *state.State, acceptedEpoch uint32, logger *slog.Logger) (err error) {
	salts := rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64()))
	s := &Store{Options: Options{Folders: f, Logger: logger, Rand: salts}}
	defer func() { err = errors.Join(err, s.Close()) }()
	promise := zab.Promise{AcceptedEpoch: max(acceptedEpoch, txn.Epoch(st.Zxid)), Trusted: true}
	for _, step := range []func() error{
		s.lock,
		func() error { return s.saveRecord(record{promise, seeding}) },
		s.erase,
		func() error {
			_, err := snapshot.Write(f.FS, f.DataDir, st)
			return err
		},
		func() error { return s.startLog(st.Zxid) },
		func() error { return s.saveRecord(record{promise, steady}) },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}
