package snapshot

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/paddock/paddock/internal/vfs"
)

const (
	namePrefix      = "snapshot-"
	temporarySuffix = ".writing"
	damagedSuffix   = ".damaged"
)

// Info describes a finished snapshot.
type Info struct {
	Name        string // within its folder
	Zxid, Bytes int64
}

// FileName returns the name of the snapshot of the state at zxid.
func FileName(zxid int64) string { return fmt.Sprintf("%s%016x", namePrefix, uint64(zxid)) }

func parseName(name string) (zxid int64, ok bool) {
	zxid, err := strconv.ParseInt(strings.TrimPrefix(name, namePrefix), 16, 64)
	return zxid, err == nil && name == FileName(zxid)
}

// List returns the finished snapshots in dir, newest first.
func List(fs vfs.FS, dir string) ([]Info, error) {
	names, err := fs.List(dir)
	if err != nil {
		return nil, err
	}
	var all []Info
	for _, name := range slices.Backward(names) {
		zxid, ok := parseName(name)
		if !ok {
			continue
		}
		file, err := fs.Open(filepath.Join(dir, name))
		if errors.Is(err, os.ErrNotExist) {
			continue // removed since it was listed
		}
		if err != nil {
			return nil, err
		}
		size, err := file.Size()
		err = errors.Join(err, file.Close())
		if err != nil {
			return nil, err
		}
		all = append(all, Info{name, zxid, size})
	}
	return all, nil
}

// Retain removes all but the newest keep snapshots and those at a pinned zxid,
// and never the last. It returns the oldest of the newest, after which the log
// is still needed, or a zero Info if there is none.
func Retain(fs vfs.FS, dir string, keep int, pinned ...int64) (oldest Info, err error) {
	all, err := List(fs, dir)
	if err != nil || len(all) == 0 {
		return Info{}, err
	}
	keep = min(max(keep, 1), len(all))
	needless := slices.DeleteFunc(all[keep:], func(info Info) bool { return slices.Contains(pinned, info.Zxid) })
	if err := remove(fs, dir, needless); err != nil {
		return Info{}, err
	}
	return all[keep-1], nil
}

// RemoveAll durably removes every finished snapshot.
func RemoveAll(fs vfs.FS, dir string) error {
	all, err := List(fs, dir)
	if err != nil {
		return err
	}
	return remove(fs, dir, all)
}

// remove removes the oldest first, and syncs even if there is nothing to remove: an
// earlier process may have died between changing the folder and syncing it.
func remove(fs vfs.FS, dir string, newestFirst []Info) error {
	if err := fs.SyncDir(dir); err != nil || len(newestFirst) == 0 {
		return err
	}
	for _, info := range slices.Backward(newestFirst) {
		if err := fs.Remove(filepath.Join(dir, info.Name)); err != nil {
			return err
		}
	}
	return fs.SyncDir(dir)
}

// RemoveTemporary removes what unfinished Writers left. None may be running.
func RemoveTemporary(fs vfs.FS, dir string) error {
	names, err := fs.List(dir)
	if err != nil {
		return err
	}
	for _, name := range names {
		stem, temporary := strings.CutSuffix(name, temporarySuffix)
		if _, ours := parseName(stem); temporary && ours {
			if err := fs.Remove(filepath.Join(dir, name)); err != nil {
				return err
			}
		}
	}
	return nil
}

func setAside(fs vfs.FS, dir string, files []Info) error {
	if len(files) == 0 {
		return nil
	}
	for _, info := range files {
		path := filepath.Join(dir, info.Name)
		if err := fs.Rename(path, path+damagedSuffix); err != nil {
			return err
		}
	}
	return fs.SyncDir(dir)
}
