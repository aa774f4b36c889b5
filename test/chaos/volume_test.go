//go:build chaos && linux

package chaos

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

const volumeBytes = 1 << 30

// volume is an ext4 file system on a loop device. Its image, a sparse file in
// memory, has only what the kernel has sent to the device, as a real disk does.
type volume struct {
	t     *testing.T
	dir   string // where it is mounted
	image string
}

func newMemoryFolder(t *testing.T) (dir string) {
	dir = t.TempDir()
	must(t, syscall.Mount("tmpfs", dir, "tmpfs", 0, fmt.Sprint("size=", 4*volumeBytes)))
	t.Cleanup(func() { must(t, syscall.Unmount(dir, syscall.MNT_DETACH)) })
	return dir
}

func newVolume(t *testing.T) *volume {
	v := &volume{t: t, dir: t.TempDir(), image: filepath.Join(newMemoryFolder(t), "image")}
	runWithInput(t, "", "mkfs.ext4", "-q", "-m", "0", "-b", "4096", v.image, fmt.Sprint(volumeBytes>>10, "k"))
	v.mount()
	t.Cleanup(v.unmount)
	must(t, os.WriteFile(v.filler(), nil, 0o600))
	return v
}

func (v *volume) mount() {
	runWithInput(v.t, "", "mount", "-o", "loop,discard,noinit_itable", v.image, v.dir)
}

func (v *volume) unmount() { must(v.t, syscall.Unmount(v.dir, syscall.MNT_DETACH)) }

// sync makes the test's own changes outlast a power cut.
func (v *volume) sync() {
	dir, err := os.Open(v.dir)
	must(v.t, err)
	defer dir.Close()
	must(v.t, unix.Syncfs(int(dir.Fd())))
}

func (v *volume) filler() string { return filepath.Join(v.dir, "filler") }

// fill takes all the free space, but for spare bytes.
func (v *volume) fill(spare int64) {
	v.changeFiller(func(f *os.File, size int64) error {
		var stat syscall.Statfs_t
		must(v.t, syscall.Statfs(v.dir, &stat))
		more := int64(stat.Bavail)*stat.Bsize - spare
		if more <= 0 {
			return nil
		}
		err := syscall.Fallocate(int(f.Fd()), 0, size, more)
		if errors.Is(err, syscall.ENOSPC) { // the server wrote more meanwhile
			return nil
		}
		return err
	})
}

// free undoes fill.
func (v *volume) free() {
	v.changeFiller(func(f *os.File, _ int64) error { return f.Truncate(0) })
}

func (v *volume) changeFiller(change func(f *os.File, size int64) error) {
	f, err := os.OpenFile(v.filler(), os.O_WRONLY, 0)
	must(v.t, err)
	defer f.Close()
	info, err := f.Stat()
	must(v.t, err)
	must(v.t, change(f, info.Size()), f.Sync())
}

// cutPower drops all that has not reached the device, by mounting a copy of the
// image in its place. It reports whether a file has changed. The server must be dead.
func (v *volume) cutPower() (lostWrites bool) {
	copied := v.image + ".copy"
	for {
		before, idle := v.deviceActivity()
		runWithInput(v.t, "", "cp", v.image, copied)
		// A copy made during writeback is not the disk as it was at any one moment.
		if after, _ := v.deviceActivity(); idle && after == before {
			break
		}
	}
	before := v.checksum()
	v.unmount()
	must(v.t, os.Rename(copied, v.image))
	v.mount()
	return v.checksum() != before
}

// deviceActivity returns the kernel's counts of requests, and whether none is in flight.
func (v *volume) deviceActivity() (counts string, idle bool) {
	const inFlightField = 8
	var stat unix.Stat_t
	must(v.t, unix.Stat(v.dir, &stat))
	text, err := os.ReadFile(fmt.Sprintf("/sys/dev/block/%d:%d/stat", unix.Major(stat.Dev), unix.Minor(stat.Dev)))
	must(v.t, err)
	return string(text), strings.Fields(string(text))[inFlightField] == "0"
}

// checksum covers the names and contents of the server's files.
func (v *volume) checksum() uint32 {
	sum := crc32.NewIEEE()
	must(v.t, filepath.WalkDir(v.dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || path == v.filler() {
			return err
		}
		content, err := os.ReadFile(path)
		fmt.Fprintln(sum, path, crc32.ChecksumIEEE(content))
		return err
	}))
	return sum.Sum32()
}
