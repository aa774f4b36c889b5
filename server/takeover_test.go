package server_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/paddock/paddock/internal/testkit/processtest"
	"github.com/paddock/paddock/internal/testkit/servertest"
	"github.com/paddock/paddock/internal/zkdata"
	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/server"
)

// logHooks runs a function, on the goroutine that logs, for each line that holds its key.
type logHooks map[string]func()

func (h logHooks) Write(line []byte) (int, error) {
	for text, hook := range h {
		if bytes.Contains(line, []byte(text)) {
			hook()
		}
	}
	return len(line), nil
}

// zooKeeperHost is the folder and the ports of a mock ZooKeeper, which is one of three.
type zooKeeperHost struct {
	*testing.T
	cfg                      server.Config
	electionAddr, quorumAddr string
}

func newZooKeeperHost(t *testing.T) zooKeeperHost {
	h := zooKeeperHost{T: t, electionAddr: processtest.FreeAddr(t), quorumAddr: processtest.FreeAddr(t)}
	_, electionPort, _ := net.SplitHostPort(h.electionAddr)
	h.cfg = server.Config{
		ID:             1,
		DataDir:        t.TempDir(),
		ClientAddress:  processtest.FreeAddr(t),
		AdminAddress:   processtest.FreeAddr(t),
		MetricsAddress: processtest.FreeAddr(t),
		Members: []string{
			"server.1=" + h.quorumAddr + ":" + electionPort,
			"server.2=" + processtest.FreeAddr(t) + ":2",
			"server.3=" + processtest.FreeAddr(t) + ":3",
		},
	}
	st := state.New()
	defer st.Close()
	var snapshot bytes.Buffer
	dir := filepath.Join(h.cfg.DataDir, zkdata.Subfolder)
	err := errors.Join(zkdata.WriteSnapshot(&snapshot, st), os.Mkdir(dir, 0o700),
		os.WriteFile(filepath.Join(dir, zkdata.SnapshotName(0)), snapshot.Bytes(), 0o600))
	if err != nil {
		t.Fatal(err)
	}
	return h
}

// hold listens on address, and answers srvr there.
func (h zooKeeperHost) hold(address string) (release func()) {
	l, err := net.Listen("tcp", address)
	if err != nil {
		h.Fatal(err)
	}
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			if _, err := io.ReadFull(conn, make([]byte, 4)); err == nil {
				fmt.Fprint(conn, "Outstanding: 0\nZxid: 0x0\nMode: follower\n")
			}
			conn.Close()
		}
	}()
	release = func() { l.Close() }
	h.Cleanup(release)
	return release
}

func (h zooKeeperHost) takeOver(hooks logHooks) *server.Server {
	h.cfg.Logger = slog.New(slog.NewTextHandler(hooks, nil))
	s, err := server.TakeOver(servertest.Context(h), h.cfg, nil)
	if err != nil {
		h.Fatal(err)
	}
	h.Cleanup(func() { s.Close() })
	return s
}

func (h zooKeeperHost) ask(address, word string) (answer string, err error) {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	if err := conn.SetDeadline(time.Now().Add(servertest.Patience)); err != nil {
		return "", err
	}
	fmt.Fprint(conn, word)
	text, err := io.ReadAll(conn)
	return string(text), err
}

func TestTakeOverHoldsEveryPortDuringTheImport(t *testing.T) {
	t.Parallel()
	h := newZooKeeperHost(t)
	addresses := []string{h.cfg.ClientAddress, h.electionAddr, h.cfg.AdminAddress, h.cfg.MetricsAddress}
	var releases []func()
	for _, address := range addresses {
		releases = append(releases, h.hold(address))
	}
	imported := false
	s := h.takeOver(logHooks{
		"ready to take over": func() {
			for _, release := range releases {
				release()
			}
		},
		"importing ZooKeeper's data": func() {
			imported = true
			for _, address := range append(addresses, h.quorumAddr) {
				if l, err := net.Listen("tcp", address); err == nil {
					l.Close()
					t.Errorf("%s is free", address)
				}
			}
			for _, address := range addresses[:2] {
				if _, err := h.ask(address, ""); err != nil {
					t.Errorf("a caller on %s is not turned away: %v", address, err)
				}
			}
		},
	})
	if !imported {
		t.Error("there was no import")
	}
	if answer, err := h.ask(s.Addr(), "srvr"); answer == "" {
		t.Errorf("the client port does not answer: %v", err)
	}
	for _, address := range addresses[2:] {
		reply, err := http.Get("http://" + address + "/metrics")
		if err != nil {
			t.Fatal(err)
		}
		reply.Body.Close()
		if reply.StatusCode != http.StatusOK {
			t.Errorf("%s answers %s", address, reply.Status)
		}
	}
}

func TestTakeOverGoesOnWithoutAnHTTPPortThatStaysInUse(t *testing.T) {
	t.Parallel()
	h := newZooKeeperHost(t)
	h.hold(h.cfg.AdminAddress)
	warnings := 0
	s := h.takeOver(logHooks{
		"ready to take over":   h.hold(h.cfg.ClientAddress),
		"without an HTTP port": func() { warnings++ },
	})
	if s.AdminAddr() != "" || warnings != 1 {
		t.Errorf("the admin port is %q, after %d warnings", s.AdminAddr(), warnings)
	}
}
