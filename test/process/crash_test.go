package process

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit/processtest"
	"github.com/paddock/paddock/internal/testkit/servertest"
)

func filesLike(t *testing.T, s *processtest.Server, pattern string) []string {
	t.Helper()
	names, err := filepath.Glob(filepath.Join(s.DataDir, pattern))
	must(t, err)
	return names
}

// pauseInSnapshot freezes the server at a moment when a snapshot is half written.
func pauseInSnapshot(t *testing.T, s *processtest.Server) {
	servertest.Eventually(t, "a snapshot is under way", func() bool {
		s.Pause()
		if len(filesLike(t, s, "snapshot*.writing")) > 0 {
			return true
		}
		s.Resume()
		return false
	})
}

func TestKillUnderLoadLosesNoAcknowledgedWrite(t *testing.T) {
	s := processtest.Start(t, "snapCount=3000")
	var ledgers []*ledger
	for round := range 6 {
		c := servertest.Connect(t, s.Addr, client.WithZooKeeperProtocol())
		l := startLedger(t, c, fmt.Sprint("/round", round), 256)
		l.advance(t, 5000)
		if round%2 == 0 {
			pauseInSnapshot(t, s)
		}
		s.Kill()
		c.Detach()
		l.stop()
		ledgers = append(ledgers, l)
		s.Start()
		s.WaitServing()
	}
	for _, l := range ledgers {
		l.audit(t, servertest.Connect(t, s.Addr))
	}
	if snapshots := filesLike(t, s, "snapshot-"+strings.Repeat("?", 16)); len(snapshots) == 0 || len(snapshots) > 4 {
		t.Errorf("old snapshots are not purged down to three: %v", snapshots)
	}
}

func TestSessionAndWatchSurviveAKill(t *testing.T) {
	s := processtest.Start(t)
	ctx := servertest.Context(t)
	for i, options := range [][]client.Option{nil, {client.WithZooKeeperProtocol()}} {
		c := servertest.Connect(t, s.Addr, options...)
		path := fmt.Sprint("/mine", i)
		_, err := c.Create(ctx, path, nil, client.Ephemeral())
		must(t, err)
		_, watcher, err := c.GetW(ctx, path)
		must(t, err)
		s.Kill()
		s.Start()

		stat, err := servertest.Connect(t, s.Addr).Set(ctx, path, []byte("after"), -1)
		must(t, err)
		event, err := watcher.Next(ctx)
		must(t, err)
		if stat.EphemeralOwner != c.Session().ID || event.Type != client.NodeDataChanged {
			t.Errorf("got the owner %#x and the event %v", stat.EphemeralOwner, event)
		}
	}
}

func TestSIGTERMDrainsAndExitsZero(t *testing.T) {
	s := processtest.Start(t)
	c := servertest.Connect(t, s.Addr, client.WithZooKeeperProtocol())
	l := startLedger(t, c, "/drain", 256)
	l.advance(t, 2000)
	if code := s.Terminate(); code != 0 {
		t.Fatalf("exit code %d", code)
	}
	servertest.Eventually(t, "the client has read to the end", func() bool { return c.State() != client.StateConnected })
	c.Detach()
	l.stop()
	s.Start()

	// Every write that the server took was answered, so none is of unknown outcome.
	count, err := servertest.Connect(t, s.Addr).CountDescendants(servertest.Context(t), l.root)
	must(t, err)
	if int64(count) != l.acked.Load() {
		t.Errorf("%d nodes exist, and %d were acknowledged", count, l.acked.Load())
	}
}

func TestSecondServerOnTheSameFolderIsRefused(t *testing.T) {
	s := processtest.Start(t)
	out, err := exec.CommandContext(servertest.Context(t), processtest.Binary(t), "serve", "--config", s.Config).CombinedOutput()
	if err == nil || !strings.Contains(string(out), s.DataDir) {
		t.Errorf("got %v, and the output %s", err, out)
	}
	if s.Word("ruok") != "imok" {
		t.Error("the first server is no longer well")
	}
}

func TestFailedLogWriteStopsTheServer(t *testing.T) {
	s := processtest.New(t, 1)
	s.Wrap = []string{"sh", "-c", `ulimit -f 3000 && exec "$@"`, "sh"} // no file may pass a few megabytes
	s.Start()
	c := servertest.Connect(t, s.Addr, client.WithZooKeeperProtocol())
	l := startLedger(t, c, "/full", 256)
	if code := s.Wait(); code != 1 || !strings.Contains(s.Log(), "the disk failed") {
		t.Fatalf("exit code %d", code)
	}
	c.Detach()
	l.stop()
	s.Wrap = nil
	s.Start()
	l.audit(t, servertest.Connect(t, s.Addr))
}

func flipByte(t *testing.T, path string, offset int) {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	content[offset] ^= 0x40
	must(t, os.WriteFile(path, content, 0o600))
}

func TestDamagedLogIsRefusedWithFileAndOffset(t *testing.T) {
	s := processtest.Start(t)
	l := startLedger(t, servertest.Connect(t, s.Addr), "/damage", 16)
	l.advance(t, 500)
	l.stop()
	s.Kill()
	// The first segment ends early if a spare was soon ready.
	segments := filesLike(t, s, "txnlog-0*")
	segment := segments[0]
	if info, err := os.Stat(segment); err != nil || info.Size() <= 5000 {
		segment = segments[1]
	}
	flipByte(t, segment, 5000)
	s.Start()
	if code := s.Wait(); code != 1 || !strings.Contains(s.Log(), segment) || !strings.Contains(s.Log(), "offset") {
		t.Errorf("exit code %d", code)
	}
}

func TestDamagedSnapshotFallsBackToTheOlder(t *testing.T) {
	s := processtest.Start(t, "snapCount=500")
	finished := "snapshot-" + strings.Repeat("?", 16)
	l := startLedger(t, servertest.Connect(t, s.Addr), "/fallback", 16)
	servertest.Eventually(t, "there are two snapshots", func() bool { return len(filesLike(t, s, finished)) >= 2 })
	l.stop()
	s.Kill()
	snapshots := filesLike(t, s, finished)
	flipByte(t, snapshots[len(snapshots)-1], 200)
	s.Start()
	l.audit(t, servertest.Connect(t, s.Addr))
}
