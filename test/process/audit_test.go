package process

import (
	"strings"
	"testing"

	"github.com/paddock/paddock/internal/testkit/processtest"
	"github.com/paddock/paddock/internal/testkit/servertest"
)

func TestAuditLogIgnoresTheLogLevel(t *testing.T) {
	s := processtest.New(t, 1, "audit.enable=true")
	s.Wrap = []string{"sh", "-c", `exec "$@" --log-level error`, "sh"}
	s.Start()
	must(t, servertest.Connect(t, s.Addr).EnsurePath(servertest.Context(t), "/audited"))
	servertest.Eventually(t, "the write is audited", func() bool { return strings.Contains(s.Log(), "znode=/audited") })
	if log := s.Log(); strings.Contains(log, "listening") {
		t.Errorf("the log is %q", log)
	}
}
