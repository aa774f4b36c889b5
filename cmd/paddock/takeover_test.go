package main

import (
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/paddock/paddock/cmd/paddock/internal/shell"
	"github.com/paddock/paddock/internal/testkit/processtest"
	"github.com/paddock/paddock/internal/testkit/servertest"
	"github.com/paddock/paddock/server"
)

// zooKeeperFolder returns a dataDir whose version-2 holds one node, and the zxid that it is at.
func (o operator) zooKeeperFolder() (dir, zxid string) {
	s := servertest.Start(o, server.Config{})
	c := servertest.Connect(o, s.Addr())
	o.create(c, "/kept", "")
	o.check(c.Close())
	o.check(s.Close())
	dir = o.TempDir()
	return dir, o.result("export", "--data-dir", s.Config().DataDir, "--to", dir).Zxid
}

// mockZooKeeper holds a client port, and answers srvr with a zxid.
func (o operator) mockZooKeeper(zxid string) net.Listener {
	l, err := net.Listen("tcp", processtest.FreeAddr(o))
	o.check(err)
	o.Cleanup(func() { l.Close() })
	go func() {
		for {
			conn, err := l.Accept()
			if err != nil {
				return
			}
			if _, err := io.ReadFull(conn, make([]byte, 4)); err == nil {
				fmt.Fprintf(conn, "Outstanding: 0\nZxid: %s\nMode: standalone\n", zxid)
			}
			conn.Close()
		}
	}()
	return l
}

func (o operator) takeOver(dataDir, address string) *invocation {
	host, port, _ := net.SplitHostPort(address)
	return invoke(o.T, nil, "serve", "--take-over", "--data-dir", dataDir,
		"--client-address", host, "--client-port", port, "--set", "admin.enableServer=false")
}

func (o operator) wantUntouched(dataDir string) {
	o.Helper()
	if left, _ := os.ReadDir(dataDir); len(left) != 1 {
		o.Errorf("there is more than version-2 in %v", left)
	}
}

func TestTakeOverWaitsForThePort(t *testing.T) {
	o := operator{t}
	dir, zxid := o.zooKeeperFolder()
	zooKeeper := o.mockZooKeeper(zxid)
	address := zooKeeper.Addr().String()

	stopped := o.takeOver(dir, address)
	stopped.says("ready to take over")
	stopped.cancel()
	stopped.exits(0, "without having taken over")
	o.wantUntouched(dir)

	serving := o.takeOver(dir, address)
	serving.says("ready to take over")
	o.check(zooKeeper.Close())
	serving.says("msg=listening")
	terminalUser{t, address}.prints("ls /", "kept\nzookeeper\n")
	serving.cancel()
	serving.exits(0, "stopping")

	o.takeOver(dir, o.mockZooKeeper(zxid).Addr().String()).exits(shell.ExitFailure, "already taken over")
}

func TestTakeOverRefusesTheWrongFolders(t *testing.T) {
	t.Parallel()
	o := operator{t}
	o.takeOver(t.TempDir(), processtest.FreeAddr(t)).exits(shell.ExitFailure, "nothing to take over")
	dir, _ := o.zooKeeperFolder()
	o.takeOver(dir, o.mockZooKeeper("0x900000009").Addr().String()).exits(shell.ExitFailure, "is at zxid 0x900000009, but the files")
	o.wantUntouched(dir)
}

func TestRehearsal(t *testing.T) {
	o := operator{t}
	dir, zxid := o.zooKeeperFolder()
	subfolder := filepath.Join(dir, "version-2")
	for _, path := range []string{dir, subfolder, subfolder + "/"} {
		if out := o.run("inspect", "--nodes", path); !strings.Contains(out, "zxid="+zxid+" znodes=5") || !strings.Contains(out, "path=/kept") {
			t.Errorf("inspect %s printed %s", path, out)
		}
	}
	invoke(t, nil, "config", "check", "--data-dir", dir).exits(0, "can be imported")
	o.refused("is in dataLogDir", "config", "check", "--data-dir", t.TempDir(), "--data-log-dir", dir)

	logDir := t.TempDir()
	o.check(os.Mkdir(filepath.Join(logDir, "version-2"), 0o700))
	o.check(os.WriteFile(filepath.Join(logDir, "version-2", "log.1"), []byte("not a log, and long enough"), 0o600))
	o.refused("log.1 is damaged", "inspect", subfolder, "--data-log-dir", logDir)
	o.refused("log.1 is damaged", "config", "check", "--data-dir", dir, "--data-log-dir", logDir)
	o.wantUntouched(dir)
}
