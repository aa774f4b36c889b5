package zkdata

import (
	"errors"
	"fmt"

	"github.com/paddock/paddock/internal/vfs"
)

// CheckLayout refuses snapshots and logs that lie where they would not be read.
func (f Folders) CheckLayout() error {
	if err := errors.Join(f.checkNotSubfolder("dataDir", f.DataDir), f.checkNotSwapped()); err != nil {
		return err
	}
	return f.checkNotSubfolder("dataLogDir", f.LogDir)
}

func (f Folders) checkNotSwapped() error {
	if vfs.SameDir(f.FS, f.DataDir, f.LogDir) {
		return nil
	}
	logs, logsErr := f.list(f.snapshotDir(), logPrefix)
	snapshots, snapshotsErr := f.list(f.logDir(), snapshotPrefix)
	const remedy = "give both the values that ZooKeeper had"
	switch {
	case len(logs) > 0 && len(snapshots) > 0:
		const format = "dataDir and dataLogDir are swapped: the log %s is in dataDir, and the snapshot %s in dataLogDir"
		return fmt.Errorf(format, logs[0].path, snapshots[0].path)
	case len(logs) > 0:
		return fmt.Errorf("%s is in dataDir, but dataLogDir is %s: %s", logs[0].path, f.LogDir, remedy)
	case len(snapshots) > 0:
		return fmt.Errorf("%s is in dataLogDir, but dataDir is %s: %s", snapshots[0].path, f.DataDir, remedy)
	}
	return errors.Join(logsErr, snapshotsErr)
}

// checkNotSubfolder refuses a setting that names version-2 itself, or a copy of it.
func (f Folders) checkNotSubfolder(key, dir string) error {
	snapshots, logs, err := f.files()
	if err != nil || len(snapshots)+len(logs) > 0 {
		return err
	}
	// Only the content tells a log of ZooKeeper's from a rotated text file named log.1.
	for _, kind := range []struct{ prefix, magic string }{{snapshotPrefix, ""}, {logPrefix, logMagic}} {
		strays, err := f.list(dir, kind.prefix)
		if err != nil {
			return err
		}
		if len(strays) > 0 && !strays[0].renamed && f.startsWith(strays[0].path, kind.magic) {
			const format = "%s is directly in %s, which must be the folder above %s"
			return fmt.Errorf(format, strays[0].path, key, Subfolder)
		}
	}
	return nil
}

func (f Folders) startsWith(path, magic string) bool {
	file, err := f.FS.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	head := make([]byte, len(magic))
	n, _ := file.ReadAt(head, 0) // a short read does not match
	return string(head[:n]) == magic
}
