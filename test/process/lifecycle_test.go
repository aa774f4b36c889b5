package process

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit/processtest"
	"github.com/paddock/paddock/internal/testkit/servertest"
)

// succeeds runs a command as the super user, as an operator would.
func succeeds(t *testing.T, args ...string) bool {
	cmd := exec.CommandContext(servertest.Context(t), processtest.Binary(t), args...)
	cmd.Env = append(os.Environ(), "PADDOCK_AUTH=super:secret")
	out, err := cmd.CombinedOutput()
	t.Logf("paddock %s: %v\n%s", strings.Join(args, " "), err, out)
	return err == nil
}

// An ensemble's whole life, by the steps of docs/operations.md and docs/backup.md.
func TestGrowHealRestartBackUpAndRestoreUnderLoad(t *testing.T) {
	settings := []string{"initLimit=10", "syncLimit=5", "reconfigEnabled=true", "snapCount=5000",
		"DigestAuthenticationProvider.superDigest=" + client.DigestACL(0, "super", "secret").ID}
	e := processtest.StartEnsemble(t, 3, settings...)
	l := startLedger(t, servertest.Connect(t, e.Addr(), client.WithSessionTimeout(40*time.Second)), "/life", 8)
	healthy := func() {
		servertest.Eventually(t, "the ensemble is healthy", func() bool { return succeeds(t, "status", "--server", e.Addr()) })
		l.advance(t, 500)
	}

	for id := 4; id <= 5; id++ {
		joiner := processtest.New(t, id, settings...)
		for _, s := range e.Servers {
			joiner.Configure(s.Line())
			s.Configure(joiner.Line())
		}
		joiner.Configure(joiner.Line())
		joiner.Start()
		servertest.Eventually(t, "the joiner is added", func() bool { return succeeds(t, "member", "add", joiner.Line(), "--server", e.Addr()) })
		e.Servers = append(e.Servers, joiner)
		healthy()
	}

	wiped := e.Leader()
	wiped.Kill()
	wiped.Wipe()
	wiped.Start()
	healthy()

	admin := processtest.FreeAddr(t)
	_, port, _ := net.SplitHostPort(admin)
	e.Servers[0].Configure("admin.enableServer=true", "admin.serverPort="+port)
	for _, s := range e.Servers {
		if code := s.Terminate(); code != 0 {
			t.Fatalf("server %d exited with %d", s.ID, code)
		}
		s.Start()
		healthy()
	}

	backedUp := &ledger{root: l.root}
	backup := filepath.Join(t.TempDir(), "backup")
	backedUp.acked.Store(l.acked.Load())
	if !succeeds(t, "backup", "--admin", admin, "--to", backup) {
		t.FailNow()
	}
	l.advance(t, 500)
	l.stop()
	must(t, l.failed)
	for _, s := range e.Servers {
		l.audit(t, servertest.Connect(t, s.Addr))
	}
	// Five voters go on without two.
	e.Servers[0].Kill()
	e.Servers[1].Kill()
	must(t, servertest.Connect(t, e.Addr()).EnsurePath(servertest.Context(t), "/three-of-five"))

	restored := processtest.StartEnsemble(t, 3)
	for _, s := range restored.Servers {
		s.Kill()
		if succeeds(t, "restore", "--config", s.Config, "--from", backup) {
			t.Fatal("restore overwrote data unasked")
		}
		s.Wipe()
		if !succeeds(t, "restore", "--config", s.Config, "--from", backup) {
			t.FailNow()
		}
	}
	for _, s := range restored.Servers {
		s.Start()
	}
	for _, s := range restored.Servers {
		backedUp.audit(t, servertest.Connect(t, s.Addr))
	}

	// A restore on one member must not roll the running ones back.
	mistaken := e.Servers[0]
	mistaken.Wipe()
	if !succeeds(t, "restore", "--config", mistaken.Config, "--from", backup) {
		t.FailNow()
	}
	mistaken.Start()
	servertest.Eventually(t, "it says why it stays out", func() bool { return strings.Contains(mistaken.Log(), "the data is restored") })
	_, err := servertest.Connect(t, e.Servers[2].Addr).Get(servertest.Context(t), "/three-of-five", client.Linearizable())
	must(t, err)
}
