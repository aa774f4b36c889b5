package offline

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/paddock/paddock/internal/ensemble/store"
	"github.com/paddock/paddock/internal/zkdata"
	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/internal/znode/txn"
)

// defaultMaxBuffer is ZooKeeper's jute.maxbuffer.
const defaultMaxBuffer = 1<<20 - 1

// Export writes a stopped server's whole log as a ZooKeeper data folder in dir.
// The folder gets its name only once it is durable and has been read back.
func Export(f store.Folders, dir string, logger *slog.Logger) (Result, error) {
	target := filepath.Join(dir, zkdata.Subfolder)
	if err := mustNotExist(target, "move it away, or export to another folder"); err != nil {
		return Result{}, err
	}
	st, promise, err := f.Load()
	if err != nil {
		return Result{}, err
	}
	result := resultOf(target, st)
	result.Notes = exportNotes(f, dir, st)
	if !promise.Trusted {
		const note = "This member began empty and had not caught up, so it counts towards no quorum of exports."
		result.Notes = append(result.Notes, note)
	}
	staging := filepath.Join(dir, "export-unfinished")
	staged := filepath.Join(staging, zkdata.Subfolder)
	defer os.RemoveAll(staging)
	err = os.RemoveAll(staging)
	if err == nil {
		err = writeFolder(f, staged, st)
	}
	st.Close() // before the copy is loaded, so that memory holds one at a time
	if err != nil {
		return Result{}, err
	}
	loaded, err := zkdata.Folders{FS: f.FS, DataDir: staging, LogDir: staging}.Load(logger)
	if err != nil {
		return Result{}, fmt.Errorf("reading the export back: %w", err)
	}
	defer loaded.State.Close()
	if n := loaded.State.Tree.Len(); n != result.Znodes {
		return Result{}, fmt.Errorf("the export reads back as %d znodes, not %d", n, result.Znodes)
	}
	if err := os.Rename(staged, target); err != nil {
		return Result{}, err
	}
	return result, f.FS.SyncDir(dir)
}

func writeFolder(f store.Folders, dir string, st *state.State) error {
	if err := f.FS.MkdirAll(dir); err != nil {
		return err
	}
	file, err := f.FS.Create(filepath.Join(dir, zkdata.SnapshotName(st.Zxid)))
	if err != nil {
		return err
	}
	err = zkdata.WriteSnapshot(io.NewOffsetWriter(file, 0), st)
	return errors.Join(err, file.Sync(), file.Close(), f.FS.SyncDir(dir))
}

func exportNotes(f store.Folders, dir string, st *state.State) (notes []string) {
	var ttlNodes, largest int
	for path, r := range st.Tree.Walk([]byte("/"), nil) {
		largest = max(largest, len(path), st.Tree.DataLen(r))
		if st.Tree.Meta(r).Lifetime == txn.TTL {
			ttlNodes++
		}
	}
	notef := func(format string, arguments ...any) { notes = append(notes, fmt.Sprintf(format, arguments...)) }
	if !st.Members.Standalone() {
		notef("This member's rank is %s. Use the export with the highest rank on every member.", txn.Hex(st.Zxid))
		notef("Each member of an ensemble needs its own myid beside %s; the export writes none.", zkdata.Subfolder)
	}
	if ttlNodes > 0 {
		const flag = "-Dzookeeper.extendedTypesEnabled=true"
		notef("The data has TTL nodes (%d): start ZooKeeper with %s, or it will delete them.", ttlNodes, flag)
	}
	if largest > defaultMaxBuffer {
		notef("A node holds %d bytes: start ZooKeeper and its clients with -Djute.maxbuffer above that.", largest)
	}
	if old := filepath.Join(f.LogDir, zkdata.Subfolder); f.LogDir != f.DataDir && mustNotExist(old, "") != nil {
		notef("Move the old logs in %s away before ZooKeeper starts on %s.", old, dir)
	}
	return notes
}

func mustNotExist(path, remedy string) error {
	_, err := os.Lstat(path)
	if err == nil {
		return fmt.Errorf("%s exists: %s", path, remedy)
	} else if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
