package store

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/paddock/paddock/snapshot"
	"github.com/paddock/paddock/txnlog"
)

// ErrLogMissing reports a data folder that has been in use, and has no log.
var ErrLogMissing = errors.New("the transaction log is missing")

// checkLayout refuses used folders whose files are not where a start would read them. That
// is not healed as damage: the likely cause is a setting, which may be wrong on every member.
func (o Options) checkLayout(r record, hasRecord bool) error {
	if r.intent != steady {
		return nil
	}
	hasLog, logErr := txnlog.Exists(o.FS, o.LogDir)
	hasSnapshot, snapshotErr := o.holdsSnapshot(o.DataDir)
	switch err := errors.Join(logErr, snapshotErr); {
	case err != nil:
		return err
	case !hasSnapshot && !hasRecord:
		return o.checkNotSwapped(hasLog)
	case hasLog:
		return nil
	}
	remedy := "check dataLogDir, and that its disk is mounted"
	if len(o.Listed.Voters()) > 1 {
		remedy += "; if the log is lost, run `paddock rejoin`, and this server will copy the data from the others"
	}
	return fmt.Errorf("%w from %s, though %s has been in use: %s", ErrLogMissing, o.LogDir, o.DataDir, remedy)
}

// checkNotSwapped looks in each folder for the other's files, before an unused DataDir is taken for a new one.
func (f Folders) checkNotSwapped(hasLog bool) error {
	swapped := Folders{FS: f.FS, DataDir: f.LogDir, LogDir: f.DataDir}
	strayLog, logErr := txnlog.Exists(f.FS, swapped.LogDir)
	straySnapshot, snapshotErr := f.holdsSnapshot(swapped.DataDir)
	_, strayRecord, recordErr := swapped.loadRecord()
	const format = "dataDir and dataLogDir look swapped: %s, where a start would not read it. " +
		"Give both the values that they had"
	switch {
	case strayLog && !hasLog:
		return fmt.Errorf(format, "the transaction log is in the dataDir "+f.DataDir)
	case straySnapshot || strayRecord || errors.Is(recordErr, errDamagedRecord):
		return fmt.Errorf(format, "a snapshot or the promise is in the dataLogDir "+f.LogDir)
	}
	return errors.Join(logErr, snapshotErr, recordErr)
}

func (f Folders) holdsSnapshot(dir string) (bool, error) {
	all, err := snapshot.List(f.FS, dir)
	return len(all) > 0, ignoreMissing(err)
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
