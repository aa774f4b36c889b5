package offline

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/paddock/paddock/internal/ensemble/store"
	"github.com/paddock/paddock/internal/history"
	"github.com/paddock/paddock/internal/vfs"
	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/snapshot"
)

var errForeignBackup = errors.New("the backup and the log are of different ensembles")

// Rewind saves the state at a point as a backup file, which the result names, and
// restores the folders from it. What they held is saved too. The history is the
// folders' own, or that in the folder o.From, or their log after the backup o.From.
func Rewind(ctx context.Context, f store.Folders, o RestoreOptions, to history.Point,
	log *slog.Logger) (Result, error) {
	if err := o.checkTarget(f); err != nil {
		return Result{}, err
	}
	source := f
	backup := o.From
	if info, err := os.Stat(o.From); err == nil && info.IsDir() {
		backup = ""
		if !vfs.SameDir(f.FS, o.From, f.DataDir) {
			source.DataDir, source.LogDir = o.From, o.From
		}
	}
	st, reached, err := rebuild(ctx, source, backup, to)
	if err != nil {
		return Result{}, err
	}
	ensemble := st.Members.Ensemble
	result, err := saveRecovered(f, st)
	st.Close() // before the next is loaded, so that memory holds one at a time
	if err != nil {
		return Result{}, err
	}
	result.Notes = []string{fmt.Sprintf("Its last transaction is of %v.", reached), seedsNote}
	notes, err := saveLatest(f, func(latest *state.State) error {
		if backup != "" && latest.Members.Ensemble != ensemble {
			return errors.Join(errForeignBackup, f.FS.Remove(result.Path))
		}
		return nil
	})
	if err != nil {
		return Result{}, err
	}
	result.Notes = append(result.Notes, notes...)
	o.From = result.Path
	if _, err := Restore(f, o, log); err != nil {
		return Result{}, unfinished(err, result)
	}
	return result, nil
}

func rebuild(ctx context.Context, f store.Folders, backup string,
	to history.Point) (*state.State, history.Mark, error) {
	past, last, err := f.OpenPast()
	if err != nil {
		return nil, history.Mark{}, err
	}
	defer past.Close()
	archive, err := history.Open(ctx, past, last)
	if err != nil {
		return nil, history.Mark{}, err
	}
	if backup == "" {
		return archive.StateAt(to, time.Now())
	}
	st, err := snapshot.Load(f.FS, backup)
	if err != nil {
		return nil, history.Mark{}, err
	}
	reached, err := rollForward(archive, st, to)
	if err != nil {
		st.Close()
		return nil, history.Mark{}, err
	}
	return st, reached, nil
}

// rollForward catches the state's panic at a transaction that does not fit. In a
// server that is a broken invariant, but here it is the choice of a wrong file.
func rollForward(archive *history.Archive, st *state.State, to history.Point) (_ history.Mark, err error) {
	defer func() {
		cause := recover()
		if text, _ := cause.(string); strings.HasPrefix(text, "state: cannot apply") {
			err = fmt.Errorf("%w: %s", errForeignBackup, text)
		} else if cause != nil {
			panic(cause)
		}
	}()
	return archive.RollForward(st, to, time.Now())
}

// saveLatest keeps the end of the folders' history, if it loads and passes check, so that a rewind can be taken back.
func saveLatest(f store.Folders, check func(*state.State) error) (notes []string, err error) {
	if empty, err := f.Empty(); err != nil || empty {
		return nil, err
	}
	latest, _, err := f.Load()
	if errors.Is(err, vfs.ErrLocked) {
		return nil, err
	} else if err != nil {
		return []string{fmt.Sprintf("The state that it replaces could not be saved: %v.", err)}, nil
	}
	defer latest.Close()
	if err := check(latest); err != nil {
		return nil, err
	}
	saved, err := saveRecovered(f, latest)
	return []string{fmt.Sprintf("The state that it replaces is saved as %s.", saved.Path)}, err
}
