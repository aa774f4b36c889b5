package zkdata

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"

	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/internal/znode/txn"
)

const configPath = member.ConfigPath

// Loaded is the content of a ZooKeeper folder.
type Loaded struct {
	// State names no members, and the caller closes it. Its Zxid is the server's
	// rank in an election: the last zxid, or the start of a later current epoch.
	State         *state.State
	AcceptedEpoch uint32
	Snapshot      string // the one used
	Transactions  int    // replayed over it
}

// loader builds a state from one snapshot and the log after it.
type loader struct {
	builder      *state.Builder
	zxid         int64
	transactions int
	snapshotEnd  int64               // the last zxid that the snapshot may show, if it says
	lackingACL   map[string]struct{} // by path
	damaged      map[int64]error     // skipped snapshots by zxid, until the replay reaches that zxid
}

func newLoader(zxid int64) *loader {
	return &loader{builder: state.NewBuilder(), zxid: zxid, lackingACL: map[string]struct{}{}}
}

// Load reads the newest sound snapshot and the logs after it. It passes over a
// damaged snapshot only if the log holds all that the snapshot did.
func (f Folders) Load(logger *slog.Logger) (Loaded, error) {
	snapshots, logs, err := f.files()
	current, currentErr := f.epoch("currentEpoch")
	accepted, acceptedErr := f.epoch("acceptedEpoch")
	if err := errors.Join(err, currentErr, acceptedErr, f.CheckLayout()); err != nil {
		return Loaded{}, err
	}
	if len(snapshots) == 0 {
		return Loaded{}, fmt.Errorf("%s holds no snapshot for the logs in %s to start from",
			filepath.Join(f.DataDir, Subfolder), filepath.Join(f.LogDir, Subfolder))
	}
	l, used, err := f.loadNewest(snapshots, logger)
	if err != nil {
		return Loaded{}, err
	}
	defer l.builder.Close()
	if err := f.replayLogs(l, logs); err != nil || len(l.damaged) > 0 {
		if err == nil {
			lacking := slices.Max(slices.Collect(maps.Keys(l.damaged)))
			err = fmt.Errorf("the log cannot take the place of a damaged snapshot: it lacks zxid %#x", lacking)
		}
		return Loaded{}, errors.Join(append(slices.Collect(maps.Values(l.damaged)), err)...)
	}
	st, err := l.finish(max(l.zxid, txn.FirstZxid(current)), logger)
	if err != nil {
		return Loaded{}, fmt.Errorf("%s and its log: %w", used, err)
	}
	return Loaded{st, max(accepted, txn.Epoch(st.Zxid)), used, l.transactions}, nil
}

func (f Folders) loadNewest(snapshots []dataFile, logger *slog.Logger) (_ *loader, used string, faults error) {
	damaged := map[int64]error{}
	for _, s := range slices.Backward(snapshots) {
		l := newLoader(s.zxid)
		err := f.read(s.path, func(file *io.SectionReader) error { return l.readSnapshot(s.path, file) })
		if err == nil {
			delete(damaged, s.zxid)
			l.damaged = damaged
			return l, s.path, nil
		}
		l.builder.Close()
		if damage := (*DamageError)(nil); !errors.As(err, &damage) {
			return nil, "", err
		}
		logger.Warn("passing over a damaged ZooKeeper snapshot", "reason", err)
		// The zxid that starts an epoch is in no log.
		faults = errors.Join(faults, err)
		if s.zxid != txn.FirstZxid(txn.Epoch(s.zxid)) {
			damaged[s.zxid] = err
		}
	}
	return nil, "", faults
}

func (f Folders) replayLogs(l *loader, logs []dataFile) error {
	for len(logs) > 1 && logs[1].zxid <= l.zxid+1 {
		logs = logs[1:]
	}
	for _, log := range logs {
		replay := func(file *io.SectionReader) error { return readLog(log.path, file, file.Size(), l.replay) }
		if err := f.read(log.path, replay); err != nil {
			return err
		}
	}
	return nil
}

func (f Folders) read(path string, use func(*io.SectionReader) error) error {
	file, err := f.FS.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	size, err := file.Size()
	if err != nil {
		return err
	}
	source := &errorRecorder{ReaderAt: file}
	err = use(io.NewSectionReader(source, 0, size))
	if source.failure != nil {
		return source.failure
	}
	return err
}

// errorRecorder remembers a failed read, which the decoders above it take for damage.
type errorRecorder struct {
	io.ReaderAt
	failure error
}

func (r *errorRecorder) ReadAt(p []byte, offset int64) (int, error) {
	n, err := r.ReaderAt.ReadAt(p, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		r.failure = err
	}
	return n, err
}

func (l *loader) finish(zxid int64, logger *slog.Logger) (*state.State, error) {
	st := l.builder.State()
	for _, owner := range st.EphemeralOwners() {
		if st.Session(owner) == nil {
			l.closeSession(owner)
		}
	}
	if l.snapshotEnd > l.zxid {
		logger.Warn("ZooKeeper's log ends before its snapshot was finished, "+
			"so the last changes may be there in part: is a log missing?",
			"log", txn.Hex(l.zxid), "snapshot", txn.Hex(l.snapshotEnd))
	}
	for _, path := range slices.Sorted(maps.Keys(l.lackingACL)) {
		if st.Tree.Find([]byte(path)) != 0 {
			logger.Warn("ZooKeeper has lost the ACL of a node, which only the super user can now use", "path", path)
		}
	}
	// The membership comes from the configuration, and a leader publishes it.
	config := st.Tree.Find([]byte(configPath))
	if err := l.builder.PutNode([]byte(configPath), []byte{}, st.Tree.ACL(config), st.Tree.Meta(config)); err != nil {
		return nil, err
	}
	return l.builder.Finish(zxid)
}
