package offline

import (
	"fmt"
	"log/slog"

	"github.com/paddock/paddock/internal/ensemble/store"
)

// Recover saves a stopped survivor's whole log as a backup file, which the result
// names, and restores the folders from it.
func Recover(f store.Folders, logger *slog.Logger) (Result, error) {
	st, promise, err := f.Load()
	if err != nil {
		return Result{}, err
	}
	defer st.Close()
	if st.Zxid == 0 {
		return Result{}, fmt.Errorf("%s was emptied and holds nothing: "+
			"recover from another member or restore a backup; its earlier files, if any, are named damaged-*", f.DataDir)
	}
	result, err := saveRecovered(f, st)
	if err != nil {
		return Result{}, err
	}
	if err := reseed(f, st, promise.AcceptedEpoch, logger); err != nil {
		return Result{}, unfinished(err, result)
	}
	result.Notes = []string{seedsNote}
	if !promise.Trusted {
		const note = "This member began empty and had not caught up, so it may lack much. Prefer any other survivor."
		result.Notes = append(result.Notes, note)
	}
	return result, nil
}
