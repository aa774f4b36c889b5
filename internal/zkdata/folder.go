// Package zkdata reads and writes the data folders of Apache ZooKeeper.
//
// Reading changes nothing on disk, and no input makes it panic or allocate more
// than one record beyond the state that it builds. All numbers in the files are
// big-endian, and a string or a buffer follows its length, which is -1 for null.
package zkdata

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/paddock/paddock/internal/vfs"
)

// Subfolder is where ZooKeeper keeps its files, below dataDir and dataLogDir.
const Subfolder = "version-2"

const (
	snapshotPrefix = "snapshot."
	logPrefix      = "log."
	gzipSuffix     = ".gz"
	snappySuffix   = ".snappy"
)

// Folders are ZooKeeper's dataDir and dataLogDir, which may be the same.
type Folders struct {
	FS              vfs.FS
	DataDir, LogDir string
}

// DamageError reports a file that cannot be trusted. In a compressed file the
// offset counts uncompressed bytes.
type DamageError struct {
	File   string
	Offset int64
	Reason string
}

func (e *DamageError) Error() string {
	return fmt.Sprintf("%s is damaged at offset %d: %s", e.File, e.Offset, e.Reason)
}

// dataFile is a snapshot or a log, with the zxid in its name.
type dataFile struct {
	path string
	zxid int64
}

// SnapshotName returns the name of an uncompressed snapshot of the state at zxid.
func SnapshotName(zxid int64) string { return snapshotPrefix + strconv.FormatInt(zxid, 16) }

func logName(zxid int64) string { return logPrefix + strconv.FormatInt(zxid, 16) }

// files returns the snapshots and the logs, oldest first.
func (f Folders) files() (snapshots, logs []dataFile, err error) {
	snapshots, err = f.list(f.snapshotDir(), snapshotPrefix)
	if err == nil {
		logs, err = f.list(f.logDir(), logPrefix)
	}
	return snapshots, logs, err
}

func (f Folders) snapshotDir() string { return filepath.Join(f.DataDir, Subfolder) }

func (f Folders) logDir() string { return filepath.Join(f.LogDir, Subfolder) }

func (f Folders) list(dir, prefix string) (files []dataFile, err error) {
	names, err := f.FS.List(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, name := range names {
		digits, ok := strings.CutPrefix(name, prefix)
		if prefix == snapshotPrefix {
			digits = strings.TrimSuffix(strings.TrimSuffix(digits, gzipSuffix), snappySuffix)
		}
		if zxid, err := strconv.ParseUint(digits, 16, 63); ok && err == nil {
			files = append(files, dataFile{filepath.Join(dir, name), int64(zxid)})
		}
	}
	slices.SortStableFunc(files, func(a, b dataFile) int { return cmp.Compare(a.zxid, b.zxid) })
	return files, err
}

// epoch reads currentEpoch or acceptedEpoch. A standalone server has neither.
func (f Folders) epoch(name string) (uint32, error) {
	path := filepath.Join(f.DataDir, Subfolder, name)
	text, err := vfs.ReadFile(f.FS, path)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	epoch, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 31)
	if err != nil {
		return 0, &DamageError{path, 0, fmt.Sprintf("%.40q is not an epoch", text)}
	}
	return uint32(epoch), nil
}
