package main

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit/servertest"
	"github.com/paddock/paddock/server"
)

func TestRestoreToAMoment(t *testing.T) {
	e := servertest.StartEnsemble(t, 3, backupSource())
	i, backup := newIncident(t, e[0]), filepath.Join(t.TempDir(), "backup")
	i.do(client.CreateOp("/first", nil))
	first := i.zxid()
	i.do(client.CreateOp("/kept", nil), client.CreateOp("/lock", nil, client.Ephemeral()))
	i.run("backup", "--admin", e[0].AdminAddr(), "--auth", "super:secret", "--to", backup)
	i.do(client.CreateOp("/later", nil))
	good := i.zxid()
	i.do(client.DeleteOp("/kept", 0), client.CreateOp("/mistake", nil))
	i.client.Detach()
	dir := e[0].Config().DataDir
	rewind := []string{"restore", "--data-dir", dir, "--force", "--to"}
	i.refused("in use", append(rewind, good)...)
	i.check(e.Close())
	i.refused("--force", "restore", "--data-dir", dir, "--to", good)
	i.refused("the oldest is", append(rewind, "24h")...)
	i.refused("the newest zxid is", append(rewind, "0x7000000000")...)
	i.refused("before the backup", append(rewind, first, "--from", backup)...)

	alone := t.TempDir()
	i.run("restore", "--data-dir", alone, "--from", dir, "--to", first)
	i.wantRoot(servertest.Start(t, server.Config{DataDir: alone}), "first zookeeper")

	stranger := newIncident(t, servertest.Start(t, backupSource()))
	foreign := filepath.Join(t.TempDir(), "foreign")
	i.run("backup", "--admin", stranger.server.AdminAddr(), "--auth", "super:secret", "--to", foreign)
	i.refused("different ensembles", append(rewind, good, "--from", foreign)...)

	logOnly := t.TempDir()
	i.check(os.CopyFS(logOnly, os.DirFS(dir)))
	snapshots, _ := filepath.Glob(filepath.Join(logOnly, "snapshot-*"))
	i.check(os.Remove(snapshots[0]))
	i.run("restore", "--data-dir", logOnly, "--force", "--from", backup, "--to", good)
	i.wantRoot(servertest.Start(t, server.Config{DataDir: logOnly}), "first kept later zookeeper")

	saved := i.result(append(rewind, good)...).Path
	for _, s := range e[1:] {
		i.run("restore", "--data-dir", s.Config().DataDir, "--force", "--from", saved)
	}
	for n, s := range e {
		e[n] = servertest.Start(t, s.Config())
	}
	for _, s := range e {
		i.wantRoot(s, "first kept later zookeeper")
	}
	files, _ := filepath.Glob(filepath.Join(dir, "recovered", "*"))
	if len(files) != 2 || !strings.Contains(i.run("inspect", "--nodes", files[1]), "/mistake") {
		t.Errorf("the state before the restore is not in %q", files)
	}
}

func TestBackupsThroughPipes(t *testing.T) {
	t.Chdir(t.TempDir())
	i := newIncident(t, servertest.Start(t, backupSource()))
	i.do(client.CreateOp("/kept", nil))
	backup := []string{"backup", "--admin", i.server.AdminAddr(), "--auth", "super:secret", "--to"}
	content := invoke(t, nil, append(backup, "-")...).exits(0, "Wrote and verified")
	if left, _ := os.ReadDir("."); len(left) > 0 {
		t.Errorf("the backup left %v", left)
	}
	i.wantIn(invoke(t, strings.NewReader(content), "inspect", "--nodes", "-").exits(0, ""), "path=/kept")
	restore := []string{"restore", "--data-dir", "data", "--force", "--from"}
	invoke(t, strings.NewReader(content), append(restore, "-")...).exits(0, "")
	invoke(t, strings.NewReader(content[:len(content)-1]), append(restore, "-")...).exits(1, "cut short")
	invoke(t, strings.NewReader(content+"x"), append(restore, "/dev/stdin")...).exits(1, "stray bytes")
	s := servertest.Start(t, server.Config{DataDir: "data"})
	i.wantRoot(s, "kept zookeeper")

	i.check(errors.Join(s.Close(), syscall.Mkfifo("fifo", 0o600)))
	i.check(syscall.Mkfifo("unread", 0o600))
	i.refused("--timeout", append(backup, "unread", "--timeout", "50ms")...)
	unread, err := os.Open("unread") // which lets the abandoned open return
	i.check(errors.Join(err, unread.Close()))
	reader := invoke(t, nil, append(restore, "fifo")...)
	i.run(append(backup, "fifo")...)
	i.wantIn(reader.exits(0, ""), "5 znodes")
}
