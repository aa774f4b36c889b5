//go:build compat

package main

import (
	"testing"

	"github.com/paddock/paddock/internal/testkit/apachetest"
)

func TestDumpAndLoadOnApache(t *testing.T) {
	address := apachetest.Start(t, apachetest.Options{}).Address
	checkDumpAndLoad(t, address)
	o := terminalUser{t, address}
	o.pipes(sampleDump, "load --to /few --counter-steps 100").exits(0, "/few/queue is still below")
}
