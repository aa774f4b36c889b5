package process

import (
	"bufio"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit/keystoretest"
	"github.com/paddock/paddock/internal/testkit/processtest"
	"github.com/paddock/paddock/internal/testkit/servertest"
)

func TestHangupReloadsTheLevelAndTheCertificates(t *testing.T) {
	ca := keystoretest.NewCA(t)
	keys := ca.Issue(t, "first").KeyStore
	s := processtest.Start(t, "client.portUnification=true", "ssl.keyStore.location="+keys, "ssl.clientAuth=none")
	bystander := servertest.Connect(t, s.Addr)
	hangUp := func(want string) {
		t.Helper()
		before := len(s.Log())
		must(t, syscall.Kill(s.Pid(), syscall.SIGHUP))
		servertest.Eventually(t, "the log has "+want, func() bool { return strings.Contains(s.Log()[before:], want) })
	}
	hangUp("the TLS files are unchanged")

	s.Configure("logLevel=debug")
	renewedBy := keystoretest.NewCA(t)
	must(t, os.Rename(renewedBy.Issue(t, "second").KeyStore, keys))
	hangUp("loaded renewed TLS files")
	if !strings.Contains(s.Log(), "from=info to=debug") {
		t.Error("the level has not changed")
	}

	s.Configure("logLevel=loud")
	must(t, os.WriteFile(keys, []byte("half written"), 0o600))
	hangUp("renewed TLS files cannot be used")
	hangUp(`logLevel: \"loud\" is not`)
	servertest.Connect(t, s.Addr, client.WithTLS(renewedBy.ClientConfig()))

	s.Configure("logLevel=")
	hangUp("from=debug to=info")
	must(t, bystander.EnsurePath(servertest.Context(t), "/alive"))
	if code := s.Terminate(); code != 0 {
		t.Errorf("exit code %d", code)
	}
}

// startWithBrokenLog gives the server a named pipe for its log, and closes the other end.
func startWithBrokenLog(t *testing.T, lines ...string) *processtest.Server {
	pipe := filepath.Join(t.TempDir(), "log")
	must(t, syscall.Mkfifo(pipe, 0o600))
	s := processtest.New(t, 1, lines...)
	s.Wrap = []string{"sh", "-c", `exec "$@" 2>"$0"`, pipe}
	s.Start()
	reader, err := os.Open(pipe)
	must(t, err)
	defer reader.Close()
	for lines := bufio.NewScanner(reader); lines.Scan(); {
		if strings.Contains(lines.Text(), "listening") {
			return s
		}
	}
	t.Fatal("the server has exited")
	return nil
}

func TestServerOutlivesItsLogsReader(t *testing.T) {
	s := startWithBrokenLog(t)
	c := servertest.Connect(t, s.Addr)
	must(t, c.EnsurePath(servertest.Context(t), "/alive"))
	must(t, c.Close())
	// It logs that it stops before it does, so a clean exit shows that it survived the write.
	if code := s.Terminate(); code != 0 {
		t.Errorf("exit code %d", code)
	}
}

func TestAuditedServerFailsWithoutItsLogsReader(t *testing.T) {
	s := startWithBrokenLog(t, "audit.enable=true")
	c := servertest.Connect(t, s.Addr)
	must(t, c.EnsurePath(servertest.Context(t), "/unrecorded"))
	if code := s.Wait(); code != 1 {
		t.Errorf("exit code %d", code)
	}
	c.Detach()
}
