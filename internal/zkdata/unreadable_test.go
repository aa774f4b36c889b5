package zkdata

import (
	"errors"
	"log/slog"
	"strings"
	"syscall"
	"testing"

	"github.com/paddock/paddock/internal/vfs"
)

// badSector cannot read the files whose names hold a word.
type badSector struct {
	vfs.FS
	word string
}

type unreadableFile struct{ vfs.File }

func (unreadableFile) ReadAt([]byte, int64) (int, error) { return 0, syscall.EIO }

func (d badSector) Open(name string) (vfs.File, error) {
	file, err := d.FS.Open(name)
	if strings.Contains(name, d.word) {
		file = unreadableFile{file}
	}
	return file, err
}

func TestFailedReadIsNotDamage(t *testing.T) {
	for _, suffix := range []string{"", gzipSuffix, snappySuffix} {
		for _, word := range []string{"snapshot.0", "log.1"} {
			f := folder(t, files{"snapshot.0" + suffix: compress(t, suffix, emptySnapshot(t)), "log.1": logOf(1, sampleRecords()...)})
			f.FS = badSector{f.FS, word}
			_, err := f.Load(slog.New(slog.DiscardHandler))
			if damage := (*DamageError)(nil); !errors.Is(err, syscall.EIO) || errors.As(err, &damage) {
				t.Errorf("%s%s gives %v", word, suffix, err)
			}
		}
	}
}
