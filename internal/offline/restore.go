package offline

import (
	"fmt"
	"log/slog"
	"math"
	"path/filepath"
	"strings"

	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/ensemble/store"
	"github.com/paddock/paddock/internal/vfs"
	"github.com/paddock/paddock/internal/zkdata"
	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/snapshot"
	"github.com/paddock/paddock/wire"
)

const (
	// restoreEpochGap is more elections than an ensemble will have held since its backup.
	// Its clients have then seen no zxid above the restored one, and as a session's
	// id is a zxid, none of their ids is given out again.
	restoreEpochGap = 1 << 16
	// maxEpoch leaves room for elections before a zxid turns negative.
	maxEpoch = math.MaxInt32 - restoreEpochGap

	recoveredFolder = "recovered"
	seedsNote       = "This member now seeds a new ensemble. Copy that file to every other member, " +
		"run `paddock restore --force --from FILE` there, and then start them all."
)

// RestoreOptions say what to restore.
type RestoreOptions struct {
	From  string
	Force bool // replace data that the folders hold
	// AfterEpoch is an epoch that the new ensemble's first must exceed.
	AfterEpoch uint32
}

// Restore seeds the folders from a backup. One file gives every member the same
// state and zxid.
func Restore(f store.Folders, o RestoreOptions, logger *slog.Logger) (Result, error) {
	if strings.HasPrefix(filepath.Base(o.From), "snapshot-") && inFolder(o.From, f.DataDir) {
		return Result{}, fmt.Errorf("a restore removes the snapshots in %s: move %s out of it first", f.DataDir, o.From)
	}
	if err := o.checkTarget(f); err != nil {
		return Result{}, err
	}
	// The data being replaced may come from a restore too, and so have epochs past the gap.
	// If it is damaged, its epoch is unknown and cannot be taken into account.
	if old, promise, err := f.Load(); err == nil {
		old.Close()
		o.AfterEpoch = max(o.AfterEpoch, promise.AcceptedEpoch)
	}
	st, err := snapshot.Load(f.FS, o.From)
	if err != nil {
		return Result{}, err
	}
	defer st.Close()
	if err := reseed(f, st, o.AfterEpoch, logger); err != nil {
		return Result{}, err
	}
	return resultOf(f.DataDir, st), nil
}

func (o RestoreOptions) checkTarget(f store.Folders) error {
	empty, err := f.Empty()
	if err != nil {
		return err
	}
	source, err := zkdata.Folders(f).Fingerprint()
	if err != nil {
		return err
	}
	if (!empty || !source.Empty()) && !o.Force {
		return fmt.Errorf("%s already holds data: give --force to replace it", f.DataDir)
	}
	return nil
}

// saveRecovered writes st as a backup file, where a restore leaves it alone.
func saveRecovered(f store.Folders, st *state.State) (Result, error) {
	dir := filepath.Join(f.DataDir, recoveredFolder)
	if err := f.FS.MkdirAll(dir); err != nil {
		return Result{}, err
	}
	info, err := snapshot.Write(f.FS, dir, st)
	return resultOf(filepath.Join(dir, info.Name), st), err
}

func unfinished(err error, saved Result) error {
	return fmt.Errorf("%w; the data is safe in %s, from which `paddock restore --force` can finish", err, saved.Path)
}

func inFolder(path, dir string) bool { return vfs.SameDir(vfs.OS{}, filepath.Dir(path), dir) }

func reseed(f store.Folders, st *state.State, acceptedEpoch uint32, logger *slog.Logger) error {
	epoch := txn.Epoch(st.Zxid) + restoreEpochGap
	if highest := max(epoch, acceptedEpoch); highest > maxEpoch || st.Zxid < 0 {
		return fmt.Errorf("the epoch %d is over the limit of %d", highest, maxEpoch)
	}
	dropEnsembleState(st, txn.FirstZxid(epoch))
	// ZooKeeper's files, if they are still here, are superseded and must never be imported over this.
	source, err := zkdata.Folders(f).Fingerprint()
	if err == nil && !source.Empty() {
		err = marker{Source: source}.save(f)
	}
	if err != nil {
		return err
	}
	return f.Seed(st, acceptedEpoch, logger)
}

// dropEnsembleState removes, at zxid, the membership and the sessions. The sessions go
// because their clients may have seen writes that the state lacks, such as the
// release of a lock.
func dropEnsembleState(st *state.State, zxid int64) {
	for _, session := range st.Sessions() {
		for path := range st.EphemeralPaths(session.ID) {
			changes := []txn.Change{{Op: wire.OpDelete, Path: path}}
			st.Apply(&txn.Txn{Kind: txn.ClosingSession, Session: session.ID, Zxid: zxid, Changes: changes}, nil)
		}
		st.Apply(&txn.Txn{Kind: txn.CloseSession, Session: session.ID, Zxid: zxid}, nil)
	}
	path := []byte(member.ConfigPath)
	if config := st.Tree.Find(path); st.Tree.DataLen(config) > 0 {
		m := st.Tree.Meta(config)
		changes := []txn.Change{{Op: wire.OpSetData, Path: path, Data: []byte{}, Version: m.Version}}
		st.Apply(&txn.Txn{Zxid: zxid, Time: m.Mtime, Changes: changes}, nil)
	}
	st.Members = member.Set{}
	st.Zxid = zxid
}
