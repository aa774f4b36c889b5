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
	"io"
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
	// renamed marks a name such as log.1.bak or snapshot.5.tmp. ZooKeeper reads such a file too.
	renamed bool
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
		rest, hasPrefix := strings.CutPrefix(name, prefix)
		digits, _, _ := strings.Cut(rest, ".")
		zxid, err := strconv.ParseUint(digits, 16, 63)
		if !hasPrefix || err != nil {
			continue
		}
		suffix := rest[len(digits):]
		compressed := prefix == snapshotPrefix && (suffix == gzipSuffix || suffix == snappySuffix)
		files = append(files, dataFile{filepath.Join(dir, name), int64(zxid), suffix != "" && !compressed})
	}
	slices.SortStableFunc(files, compareFiles)
	return files, err
}

// compareFiles puts a copy before its original, to which ZooKeeper may still append.
func compareFiles(a, b dataFile) int {
	switch {
	case a.zxid != b.zxid || a.renamed == b.renamed:
		return cmp.Compare(a.zxid, b.zxid)
	case a.renamed:
		return -1
	}
	return 1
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
	line, _, _ := strings.Cut(strings.TrimSpace(string(text)), "\n")
	epoch, err := strconv.ParseUint(strings.TrimSpace(line), 10, 31)
	if err != nil {
		return 0, &DamageError{path, 0, fmt.Sprintf("%.40q is not an epoch", text)}
	}
	return uint32(epoch), nil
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
