package server_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit/keystoretest"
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
	mode, conf               string // what it says to srvr and to conf
}

func newZooKeeperHost(t *testing.T) zooKeeperHost {
	h := zooKeeperHost{T: t, electionAddr: processtest.FreeAddr(t), quorumAddr: processtest.FreeAddr(t)}
	h.mode = "follower"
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

// hold listens on address, and answers srvr and conf there.
func (h zooKeeperHost) hold(address string) (release func()) {
	l, err := net.Listen("tcp", address)
	if err != nil {
		h.Fatal(err)
	}
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			word, _ := io.ReadAll(io.LimitReader(conn, 4))
			switch string(word) {
			case "srvr":
				fmt.Fprintf(conn, "Outstanding: 0\nZxid: 0x0\nMode: %s\n", h.mode)
			case "conf":
				fmt.Fprint(conn, h.conf)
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

func TestTakeOverNeedsZooKeepersQuorums(t *testing.T) {
	t.Parallel()
	const (
		two   = "serverId=1\nmembership: \nserver.2=b:1:2:participant;0.0.0.0:3\nserver.1=a:1:2:participant\n"
		three = two + "server.3=c:1:2:participant\n"
		ready = "context canceled"
	)
	for name, c := range map[string]struct {
		mode, conf string
		noLines    bool
		want       string
	}{
		"the same voters":  {mode: "leader", conf: three + "server.4=d:1:2:observer\nversion=0", want: ready},
		"conf is refused":  {mode: "follower", conf: "conf is not executed\n", want: ready},
		"both standalone":  {mode: "standalone", noLines: true, want: ready},
		"more voters":      {mode: "leader", conf: three + "server.4=d:1:2:participant", want: "[1 2 3 4], but"},
		"fewer voters":     {mode: "leader", conf: two, want: "[1 2], but this configuration has [1 2 3]"},
		"an observer":      {mode: "observer", want: "is an observer, but this configuration is for a voter"},
		"standalone":       {mode: "standalone", want: "is a standalone server, but"},
		"no server.N line": {mode: "follower", noLines: true, want: "this configuration is for a standalone server"},
	} {
		h := newZooKeeperHost(t)
		h.mode, h.conf = c.mode, c.conf
		if c.noLines {
			h.cfg.Members = nil
		}
		h.hold(h.cfg.ClientAddress)
		ctx, stop := context.WithCancel(servertest.Context(t))
		h.cfg.Logger = slog.New(slog.NewTextHandler(logHooks{"ready to take over": stop}, nil))
		if _, err := server.TakeOver(ctx, h.cfg, nil); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
		stop()
	}
}

func TestTakenPortsDemandCertificates(t *testing.T) {
	t.Parallel()
	ca := keystoretest.NewCA(t)
	h := newZooKeeperHost(t)
	h.cfg.Members = nil
	h.mode = "standalone"
	h.cfg.SecureClientAddress = processtest.FreeAddr(t)
	h.cfg.ClientTLS = trialTLS(t, ca)
	h.cfg.AdminTLS = trialTLS(t, ca)
	h.cfg.AdminTLS.ClientAuth = "need"
	s := h.takeOver(logHooks{"ready to take over": h.hold(h.cfg.ClientAddress)})

	known := ca.ClientConfig(ca.Issue(t, "ann"))
	servertest.Connect(t, h.cfg.SecureClientAddress, client.WithTLS(known))
	if answer, _ := h.ask(h.cfg.SecureClientAddress, "srvr\n"); strings.Contains(answer, "Mode") {
		t.Errorf("the secure port answers in the clear: %s", answer)
	}
	for _, c := range [][2]string{
		{fetch("https://"+h.cfg.SecureClientAddress, ca.ClientConfig()), "certificate required"},
		{fetch("https://"+s.AdminAddr()+"/livez", ca.ClientConfig()), "certificate required"},
		{fetch("http://"+s.AdminAddr()+"/livez", nil), "only HTTPS"},
		{fetch("https://"+s.AdminAddr()+"/livez", known), "200 OK"},
	} {
		if !strings.Contains(c[0], c[1]) {
			t.Errorf("got %.300q, want %q", c[0], c[1])
		}
	}
}
