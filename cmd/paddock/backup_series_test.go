package main

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/paddock/paddock/internal/testkit/servertest"
)

func TestBackupSeriesKeepsTheNewestAndForeignFiles(t *testing.T) {
	o, dir := operator{t}, t.TempDir()
	const old, future = "paddock-20010101T000000Z.backup", "paddock-29990101T000000Z.backup"
	for _, name := range []string{"monday.backup", old, "paddock-29980101T000000Z.backup", future} {
		o.check(os.WriteFile(filepath.Join(dir, name), nil, 0o600))
	}
	s := servertest.Start(t, backupSource())
	backup := []string{"backup", "--admin", s.AdminAddr(), "--auth", "super:secret", "--keep", "2"}
	o.refused("--keep needs --dir", append(backup, "--to", filepath.Join(dir, "x"))...)
	o.refused("or else --dir", append(backup, "--to", "x", "--dir", dir)...)
	o.refused("403", append(backup, "--dir", dir, "--auth", "super:wrong")...)
	if _, err := os.Stat(filepath.Join(dir, old)); err != nil {
		t.Errorf("a backup that failed removed another: %v", err)
	}
	written := o.result(append(backup, "--dir", dir)...).Path
	want := []string{filepath.Join(dir, "monday.backup"), written, filepath.Join(dir, future)}
	if got, _ := filepath.Glob(filepath.Join(dir, "*")); !slices.Equal(got, want) {
		t.Errorf("the folder holds %q, want %q", got, want)
	}
}
