//go:build chaos && linux

package chaos

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
)

const (
	// Patterns of the files that a server would load.
	segments  = "txnlog-0*"
	snapshots = "snapshot-????????????????"
)

// fillDisk leaves only spare bytes free.
func (n *node) fillDisk(spare int64) (heal func()) {
	n.full++
	n.diskWasFull = n.started
	n.disk.fill(spare)
	return func() {
		n.full--
		if n.full == 0 {
			n.disk.free()
		}
	}
}

// list returns the matching files, oldest first.
func (n *node) list(pattern string) []string {
	files, err := filepath.Glob(filepath.Join(n.DataDir, pattern))
	must(n.t, err)
	return files
}

// flip damages one byte of a matching file, most often the newest, and says where. It returns "" if there is none.
func (n *node) flip(pattern string, rng *rand.Rand) string {
	files := n.list(pattern)
	if len(files) == 0 {
		return ""
	}
	name := files[min(rng.IntN(2*len(files)), len(files)-1)]
	f, err := os.OpenFile(name, os.O_RDWR, 0)
	if errors.Is(err, fs.ErrNotExist) { // just purged
		return ""
	}
	must(n.t, err)
	defer f.Close()
	content, err := io.ReadAll(f)
	must(n.t, err)
	if pattern == segments {
		content = beforeLastWrite(content)
	}
	if len(content) == 0 {
		return ""
	}
	offset := rng.IntN(len(content))
	_, err = f.WriteAt([]byte{content[offset] ^ byte(1+rng.IntN(255))}, int64(offset))
	must(n.t, err)
	must(n.t, f.Sync()) // a power cut must not take the later frames that show the damage
	return fmt.Sprintf("%s, offset %d", filepath.Base(name), offset)
}

// beforeLastWrite returns the part of a segment that a whole later frame says was
// synced. Damage past that looks like a torn write, and is outside the fault model.
// txnlog/format.go draws the layout.
func beforeLastWrite(segment []byte) []byte {
	const saltOffset, saltBytes, headerBytes = 12, 8, 56
	if len(segment) < headerBytes {
		return nil
	}
	salt := segment[saltOffset:][:saltBytes]
	frame := len(segment)
	for range 2 { // the last frame may be torn
		frame = bytes.LastIndex(segment[:frame], salt)
		if frame < headerBytes {
			return segment[:headerBytes]
		}
	}
	// An earlier flip may have hit this very field.
	return segment[:min(binary.LittleEndian.Uint64(segment[frame+saltBytes:]), uint64(frame))]
}

// tidy deletes what the server has set aside, as its operator would.
// It counts the files that the server itself has removed.
func (n *node) tidy() (removedSnapshots, removedSegments int) {
	for _, file := range n.list("*damaged*") {
		must(n.t, os.Remove(file))
	}
	now := append(n.list(snapshots), n.list(segments)...)
	for _, file := range n.files {
		switch isSegment, _ := filepath.Match(segments, filepath.Base(file)); {
		case slices.Contains(now, file):
		case isSegment:
			removedSegments++
		default:
			removedSnapshots++
		}
	}
	n.files = now
	return removedSnapshots, removedSegments
}

// replaceFolder changes the disk of a stopped server. It has room for what fill writes, even if it is to be full.
func (n *node) replaceFolder(fill func()) {
	n.disk.free()
	fill()
	n.disk.sync()
	n.files = nil
	if n.full > 0 {
		n.disk.fill(0)
	}
}
