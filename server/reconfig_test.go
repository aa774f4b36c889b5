package server_test

import (
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit/processtest"
	"github.com/paddock/paddock/internal/testkit/servertest"
	"github.com/paddock/paddock/server"
)

// site is an ensemble whose servers each start from a zoo.cfg and a dynamic file.
type site struct {
	*testing.T
	dirs    []string
	lines   []string
	servers []*server.Server
}

func (s *site) ok(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) newLine(i int) string {
	return fmt.Sprintf("server.%d=%s:1:participant;%s", i+1, processtest.FreeAddr(s), processtest.FreeAddr(s))
}

func peerAddrOf(line string) string {
	_, rest, _ := strings.Cut(line, "=")
	address, _, _ := strings.Cut(rest, ":1:")
	return address
}

func clientAddrOf(line string) string { return line[strings.Index(line, ";")+1:] }

func newSite(t *testing.T, size int, settings string) *site {
	t.Parallel()
	s := &site{T: t, servers: make([]*server.Server, size)}
	for i := range size {
		dir := t.TempDir()
		s.dirs = append(s.dirs, dir)
		s.lines = append(s.lines, s.newLine(i))
		text := fmt.Sprintf("# kept\ndataDir=%s\nmyid=%d\nadmin.enableServer=false\n%s\n", dir, i+1, settings)
		text += "DigestAuthenticationProvider.superDigest=" + client.DigestACL(0, "super", "secret").ID + "\n"
		text += "dynamicConfigFile=" + filepath.Join(dir, "members") + "\n"
		s.ok(os.WriteFile(filepath.Join(dir, "zoo.cfg"), []byte(text), 0o600))
		s.ok(os.WriteFile(filepath.Join(dir, "initialize"), nil, 0o600))
	}
	for i := range size {
		s.list(i, s.lines)
	}
	return s
}

func (s *site) list(i int, lines []string) {
	s.ok(os.WriteFile(filepath.Join(s.dirs[i], "members"), []byte(strings.Join(lines, "\n")), 0o600))
}

func (s *site) config(i int) server.Config {
	cfg, _, err := server.LoadConfig(filepath.Join(s.dirs[i], "zoo.cfg"), nil, nil)
	s.ok(err)
	cfg.Logger = slog.New(slog.NewTextHandler(s.Output(), nil)).With("server", i+1)
	return cfg
}

// restart stops all servers, and starts them from their files.
func (s *site) restart(adjust ...func(*server.Config)) {
	s.stop()
	for i := range s.servers {
		cfg := s.config(i)
		for _, f := range adjust {
			f(&cfg)
		}
		started, err := server.Start(cfg)
		s.ok(err)
		s.Cleanup(func() { started.Close() })
		s.servers[i] = started
	}
	for _, started := range s.servers {
		s.ok(started.WaitReady(servertest.Context(s)))
	}
}

func (s *site) stop() {
	for _, running := range s.servers {
		if running != nil {
			s.ok(running.Close())
		}
	}
}

func (s *site) reconfig(lines []string) {
	c := servertest.Connect(s, s.servers[0].Addr(), client.WithAuth("digest", []byte("super:secret")))
	defer c.Close()
	_, err := c.Reconfig(servertest.Context(s), client.Reconfiguration{Members: lines})
	s.ok(err)
}

func (s *site) awaitFiles(lines []string) {
	for i := range s.servers {
		servertest.Eventually(s, "the file is rewritten", func() bool { return slices.Equal(s.config(i).Members, lines) })
	}
}

func (s *site) awaitPorts(lines []string, open bool) {
	for _, line := range lines {
		for _, address := range []string{peerAddrOf(line), clientAddrOf(line)} {
			servertest.Eventually(s, fmt.Sprintf("%s is open: %v", address, open), func() bool {
				conn, err := net.Dial("tcp", address)
				if err == nil {
					conn.Close()
				}
				return open == (err == nil)
			})
		}
	}
}

func (s *site) newLines() (lines []string) {
	for i := range s.lines {
		lines = append(lines, s.newLine(i))
	}
	return lines
}

func (s *site) membership(i int) string {
	c := servertest.Connect(s, s.servers[i].Addr())
	defer c.Close()
	node, err := c.Membership(servertest.Context(s))
	s.ok(err)
	return string(node.Data)
}

func TestReconfigRewritesTheDynamicFileAndMovesThePorts(t *testing.T) {
	s := newSite(t, 3, "reconfigEnabled=true")
	withObserver := slices.Clone(s.lines)
	withObserver[2] = strings.Replace(withObserver[2], "participant", "observer", 1)
	for i := range s.servers {
		s.list(i, withObserver)
	}
	s.restart()
	servertest.Eventually(t, "the observer has joined", func() bool { return s.servers[2].Mode() == "observer" })
	s.reconfig(s.lines)
	s.awaitFiles(s.lines)
	_, version, _ := strings.Cut(s.membership(0), "version=")
	if got := s.config(2).DynamicConfigFile; got != filepath.Join(s.dirs[2], "zoo.cfg.dynamic."+version) {
		t.Errorf("version %s is in %s", version, got)
	}

	connected := servertest.Connect(t, s.servers[1].Addr())
	moved := s.newLines()
	s.reconfig(moved)
	s.awaitPorts(moved, true)
	s.awaitPorts(s.lines, false)
	s.awaitFiles(moved)
	s.ok(connected.EnsurePath(servertest.Context(t), "/still-connected"))
	s.ok(connected.Close())
	if s.servers[1].Addr() != clientAddrOf(moved[1]) {
		t.Errorf("the address is %s", s.servers[1].Addr())
	}
	s.restart()
	s.awaitPorts(s.lines, false)
}

func TestMovedPortsAreBoundAfterARestartOnOldFiles(t *testing.T) {
	s := newSite(t, 3, "reconfigEnabled=true")
	keepFiles := func(cfg *server.Config) { cfg.DynamicConfigFile = "" }
	s.restart(keepFiles)
	moved := s.newLines()
	blocker, err := net.Listen("tcp", clientAddrOf(moved[2]))
	s.ok(err)
	s.reconfig(moved)
	s.awaitPorts(s.lines, false)
	s.ok(blocker.Close())
	s.awaitPorts(moved, true)
	s.restart(keepFiles)
	s.awaitPorts(moved, true)
	s.awaitFiles(s.lines)
}

func TestEnsembleMovesToTheAddressesInItsFiles(t *testing.T) {
	s := newSite(t, 3, "reconfigEnabled=true")
	s.restart()
	s.stop()
	// Nothing can listen at the old addresses, as on other machines.
	for _, line := range s.lines {
		blocker, err := net.Listen("tcp", peerAddrOf(line))
		s.ok(err)
		go func() {
			for conn, err := blocker.Accept(); err == nil; conn, err = blocker.Accept() {
				conn.Close()
			}
		}()
		defer blocker.Close()
	}
	moved := s.newLines()
	for i := range s.servers {
		s.list(i, moved)
	}
	plan, err := s.config(0).PlanStart()
	s.ok(err)
	for _, want := range []string{peerAddrOf(s.lines[1]), peerAddrOf(moved[1]), "paddock member add '" + moved[0]} {
		if !strings.Contains(fmt.Sprint(plan), want) {
			t.Errorf("the plan lacks %q: %v", want, plan)
		}
	}
	s.restart()
	s.awaitFiles(moved)
	s.reconfig(moved)
	if got := s.membership(0); !strings.HasPrefix(got, strings.Join(moved, "\n")) {
		t.Errorf("the membership is %s", got)
	}
}

func TestNoWildcardIsPublished(t *testing.T) {
	for _, settings := range []string{"reconfigEnabled=false", "reconfigEnabled=true"} {
		t.Run(settings, func(t *testing.T) {
			s := newSite(t, 3, settings)
			for i := range s.servers {
				own := slices.Clone(s.lines)
				own[i] = strings.Replace(own[i], "127.0.0.1", "0.0.0.0", 1)
				s.list(i, own)
			}
			for range 2 {
				s.restart()
				for i := range s.servers {
					if got := s.membership(i); !strings.HasPrefix(got, strings.Join(s.lines, "\n")) {
						t.Errorf("server %d publishes %s", i+1, got)
					}
				}
			}
		})
	}
}

func TestReconfigRemovesStoppedVotersFirst(t *testing.T) {
	s := newSite(t, 7, "reconfigEnabled=true")
	s.restart()
	for _, id := range []int{3, 6, 7} {
		s.ok(s.servers[id-1].Close())
	}
	for _, id := range []int{1, 2, 4, 5} {
		c := servertest.Connect(t, s.servers[id-1].Addr())
		s.ok(c.EnsurePath(servertest.Context(t), fmt.Sprint("/through-", id)))
		s.ok(c.Close())
	}
	want := slices.Clone(s.lines[:5])
	for i := 3; i < 5; i++ {
		want[i] = strings.Replace(want[i], "participant", "observer", 1)
	}
	s.reconfig(want)
	if got := s.membership(0); !strings.HasPrefix(got, strings.Join(want, "\n")+"\nversion=") {
		t.Errorf("the membership is %s", got)
	}
}
