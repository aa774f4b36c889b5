package process

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit/processtest"
	"github.com/paddock/paddock/internal/testkit/servertest"
)

// fleet is a number of machines, of which some are in use, and a client that writes throughout.
type fleet struct {
	*testing.T
	servers []*processtest.Server
	client  *client.Client
	session int64
	ledger  *ledger
}

func newFleet(t *testing.T, size int, lines ...string) *fleet {
	f := &fleet{T: t}
	for id := 1; id <= size; id++ {
		f.servers = append(f.servers, processtest.New(t, id, append(lines, "snapCount=2000", "logRetainBytes=1")...))
	}
	return f
}

func linesOf(servers []*processtest.Server) (lines []string) {
	for _, s := range servers {
		lines = append(lines, s.Line())
	}
	return lines
}

// relist replaces the server.N lines of a zoo.cfg.
func relist(t *testing.T, s *processtest.Server, lines []string) {
	text, err := os.ReadFile(s.Config)
	must(t, err)
	must(t, os.WriteFile(s.Config, regexp.MustCompile(`(?m)^server\..*\n`).ReplaceAll(text, nil), 0o600))
	s.Configure(lines...)
}

// roll starts or restarts each server in turn with new lines.
func (f *fleet) roll(servers []*processtest.Server, lines []string) {
	for _, s := range servers {
		relist(f.T, s, lines)
		wasRunning := s.Running()
		if wasRunning && s.Terminate() != 0 {
			f.Fatalf("server %d failed", s.ID)
		}
		s.Start()
		if wasRunning && len(servers) > 1 {
			s.WaitServing()
			f.ledger.advance(f.T, 200)
		}
	}
}

func (f *fleet) beginLoad() {
	var addresses []string
	for _, s := range f.servers {
		addresses = append(addresses, s.Addr)
	}
	f.client = servertest.Connect(f.T, strings.Join(addresses, ","), client.WithSessionTimeout(40*time.Second))
	_, err := f.client.Create(servertest.Context(f.T), "/held", nil, client.Ephemeral())
	must(f.T, err)
	f.session = f.client.Session().ID
	f.ledger = startLedger(f.T, f.client, "/resize", 16)
	f.ledger.advance(f.T, 3000)
}

// awaitVoters waits until the first count servers are the voters, and each knows it.
func (f *fleet) awaitVoters(count int) {
	f.Helper()
	for _, s := range f.servers[:count] {
		servertest.Eventually(f.T, fmt.Sprintf("server %d has %d voters", s.ID, count), func() bool {
			conf := s.Word("conf")
			return strings.Count(conf, ":participant") == count && strings.Contains(conf, "peerType=0")
		})
	}
	f.ledger.advance(f.T, 200)
}

// audit requires every acknowledged write and the session on the running servers.
func (f *fleet) audit() {
	f.ledger.advance(f.T, 200)
	f.ledger.stop()
	must(f.T, f.ledger.failed)
	for _, s := range f.servers {
		if s.Running() {
			f.ledger.audit(f.T, servertest.Connect(f.T, s.Addr))
		}
	}
	held, err := f.client.Get(servertest.Context(f.T), "/held", client.Linearizable())
	must(f.T, err)
	if held.Stat.EphemeralOwner != f.session || f.client.Session().ID != f.session {
		f.Error("the session was lost")
	}
	must(f.T, f.client.Close())
}

func checkConfig(t *testing.T, s *processtest.Server, wantCode int, want ...string) {
	t.Helper()
	cmd := exec.Command(processtest.Binary(t), "config", "check", s.Config)
	out, _ := cmd.CombinedOutput()
	isMissing := func(text string) bool { return !strings.Contains(string(out), text) }
	if cmd.ProcessState.ExitCode() != wantCode || slices.ContainsFunc(want, isMissing) {
		t.Errorf("config check exits with %d, want %d and %q:\n%s", cmd.ProcessState.ExitCode(), wantCode, want, out)
	}
}

func TestEditedLinesResizeTheEnsembleUnderLoad(t *testing.T) {
	f := newFleet(t, 5)
	first, three, five := f.servers[0], linesOf(f.servers[:3]), linesOf(f.servers)
	// A standalone server has no myid, as a rule.
	must(t, os.Remove(first.DataDir+"/myid"))
	checkConfig(t, first, 0, "serves an empty tree")
	first.Start()
	f.beginLoad()

	relist(t, first, three)
	must(t, os.WriteFile(first.DataDir+"/myid", []byte("1"), 0o600))
	checkConfig(t, first, 0, "becomes the first voter", "from 0 to 1")
	f.roll(f.servers[1:3], three)
	f.roll(f.servers[:1], three)
	f.awaitVoters(3)
	checkConfig(t, first, 0, "agree on the voters [1 2 3]")

	f.roll(f.servers[3:], five)
	f.servers[4].WaitServing()
	relist(t, first, five)
	checkConfig(t, first, 0, "has the voters [1 2 3], and the configuration lists the voters [1 2 3 4 5]")
	f.roll(f.servers[:3], five)
	f.awaitVoters(5)
	f.servers[0].Kill()
	f.servers[1].Kill()
	f.ledger.advance(t, 200)
	f.roll(f.servers[:2], five)
	f.servers[0].WaitServing()
	f.servers[1].WaitServing()

	f.roll(f.servers[:3], three)
	f.awaitVoters(3)
	for _, s := range f.servers[2:] {
		s.Kill()
	}
	f.audit()
}

// A StatefulSet that is scaled down loses its last pods first.
func TestShrinkingWorksWithoutTheLeaversButNotWithoutAMajority(t *testing.T) {
	f := newFleet(t, 5)
	f.roll(f.servers, linesOf(f.servers))
	f.beginLoad()
	f.awaitVoters(5)
	f.servers[3].Kill()
	f.servers[4].Kill()
	f.roll(f.servers[:3], linesOf(f.servers[:3]))
	f.awaitVoters(3)
	f.servers[2].Kill()
	f.audit()

	first := f.servers[0]
	f.servers[1].Kill()
	first.Kill()
	relist(t, first, nil)
	checkConfig(t, first, 1, "voters [1 2 3]", "paddock recover")
	first.Start()
	if first.Wait() == 0 || !strings.Contains(first.Log(), "paddock recover") {
		t.Error("one of three voters starts standalone, or does not name the way out")
	}
	first.Configure(first.Line(), "standaloneEnabled=false")
	checkConfig(t, first, 0, "too few of the voters stay", "paddock recover")
	first.Start()
	servertest.Eventually(t, "the server says why it waits", func() bool {
		return strings.Contains(first.Log(), "[2 3] are not voters in the configuration")
	})
	if first.Field("Mode") != "" {
		t.Error("one of three voters serves")
	}
}

func TestStandaloneServerGrowsWithReconfigOnAndShrinksByWayOfObservers(t *testing.T) {
	f := newFleet(t, 3, "reconfigEnabled=true")
	three := linesOf(f.servers)
	f.servers[0].Start()
	f.beginLoad()
	f.roll(f.servers[:1], three)
	f.ledger.advance(t, 200) // with its number unchanged, it needs no other
	f.roll(f.servers[1:], three)
	f.awaitVoters(3)

	for i, s := range f.servers {
		s.Configure("reconfigEnabled=false")
		if i > 0 {
			three[i] = strings.Replace(three[i], ";", ":observer;", 1)
		}
	}
	f.roll(f.servers, three)
	f.awaitVoters(1)
	f.servers[1].Kill()
	f.servers[2].Kill()
	f.roll(f.servers[:1], nil)
	f.audit()
	if mode := f.servers[0].Field("Mode"); mode != "standalone" {
		t.Errorf("the mode is %q", mode)
	}
}

// Each copy would otherwise lead as the only voter.
func TestCopiesOfAStandaloneServerDoNotServe(t *testing.T) {
	f := newFleet(t, 3)
	original := f.servers[0]
	must(t, os.Remove(original.DataDir+"/myid"))
	original.Start()
	original.WaitServing()
	original.Terminate()
	copied := f.servers[1]
	must(t, os.CopyFS(copied.DataDir, os.DirFS(original.DataDir)))
	must(t, os.WriteFile(original.DataDir+"/myid", []byte("1"), 0o600))
	lines := linesOf(f.servers)
	lines[1] = strings.Replace(lines[1], ";", ":observer;", 1) // a copy could lead whatever its line says
	f.roll(f.servers, lines)
	servertest.Eventually(t, "both say why they wait", func() bool {
		return strings.Contains(original.Log(), "awaiting servers [2], which must start with empty") &&
			strings.Contains(copied.Log(), "awaiting servers [1], which must start with empty")
	})
	copied.Kill()
	copied.Wipe()
	copied.Start()
	f.beginLoad()
	servertest.Eventually(t, "the emptied copy is a member", func() bool {
		return strings.Contains(copied.Word("conf"), ":observer") && strings.Contains(original.Word("conf"), ":observer")
	})
	f.audit()
}

// Its log names no other voter, so it would otherwise lead beside the real leader.
func TestStandaloneFolderThatComesBackAfterGrowthDoesNotLead(t *testing.T) {
	f := newFleet(t, 3)
	first, three := f.servers[0], linesOf(f.servers)
	first.Start()
	f.beginLoad()
	first.Terminate()
	old := t.TempDir()
	must(t, os.CopyFS(old, os.DirFS(first.DataDir)))
	f.roll(f.servers[1:], three)
	f.roll(f.servers[:1], three)
	f.awaitVoters(3)

	first.Terminate()
	f.ledger.advance(t, 200)
	must(t, os.RemoveAll(first.DataDir))
	must(t, os.CopyFS(first.DataDir, os.DirFS(old)))
	first.Start()
	first.WaitServing()
	if mode := first.Field("Mode"); mode == "leader" {
		t.Fatal("the old folder leads")
	}
	f.awaitVoters(3)
	f.audit()
}

func TestSwappedFoldersAreRefused(t *testing.T) {
	logDir := t.TempDir()
	s := processtest.Start(t, "dataLogDir="+logDir)
	s.WaitServing()
	s.Terminate()
	s.Configure("dataDir="+logDir, "dataLogDir="+s.DataDir)
	checkConfig(t, s, 1, "look swapped")
	s.Start()
	if s.Wait() == 0 || !strings.Contains(s.Log(), "look swapped") {
		t.Error("the server does not say why it stops")
	}
}
