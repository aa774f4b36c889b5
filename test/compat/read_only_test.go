//go:build compat

package compat

import (
	"testing"

	"github.com/paddock/paddock/internal/testkit/processtest"
	"github.com/paddock/paddock/internal/testkit/servertest"
)

func TestKazooTurnsReadOnly(t *testing.T) {
	e := processtest.StartEnsemble(t, 3, "readonlymode.enabled=true")
	kazoo := launch(t, "/usr/bin/python3", "testdata/kazoo_read_only.py", e.Addr())
	kazoo.expect("connected")
	// The survivor must have applied the session, and all that its client has seen.
	if err := servertest.Connect(t, e.Servers[0].Addr).Close(); err != nil {
		t.Fatal(err)
	}
	e.Servers[1].Kill()
	e.Servers[2].Kill()
	kazoo.expect("passed")
}
