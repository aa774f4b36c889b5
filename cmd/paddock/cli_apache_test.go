//go:build compat

package main

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/paddock/paddock/cmd/paddock/internal/shell"
	"github.com/paddock/paddock/internal/testkit/apachetest"
	"github.com/paddock/paddock/internal/testkit/processtest"
)

func TestNodeCommandsOnApache(t *testing.T) {
	checkNodeCommands(t, apachetest.Start(t, apachetest.Options{
		Config:    []string{"authProvider.1=org.apache.zookeeper.server.auth.SASLAuthenticationProvider"},
		JavaFlags: []string{"-Djava.security.auth.login.config=" + writeTestJAAS(t), "-Dzookeeper.enforceQuota=true"},
	}).Address)
}

func TestMembersOnApache(t *testing.T) {
	var lines []string
	start := func(id int) *apachetest.Server {
		dir, address := t.TempDir(), processtest.FreeAddr(t)
		if err := os.WriteFile(filepath.Join(dir, "myid"), fmt.Append(nil, id), 0o600); err != nil {
			t.Fatal(err)
		}
		_, electionPort, _ := net.SplitHostPort(processtest.FreeAddr(t))
		lines = append(lines, fmt.Sprintf("server.%d=%s:%s;%s", id, processtest.FreeAddr(t), electionPort, address))
		return apachetest.Start(t, apachetest.Options{
			DataDir: dir, Address: address,
			Config:    slices.Concat(lines, []string{"initLimit=10", "syncLimit=5", "standaloneEnabled=false", "reconfigEnabled=true"}),
			JavaFlags: []string{"-Dzookeeper.DigestAuthenticationProvider.superDigest=" + testSuperDigest()},
		})
	}
	o := terminalUser{t, start(1).Address}
	joiner := start(2)
	o.run("member add "+lines[1]).exits(shell.ExitDenied, "super user")
	if out := o.run("member add "+lines[1]+asTestSuper).exits(0, ""); strings.Count(out, ":participant;") != 2 {
		t.Fatalf("members: %s", out)
	}
	if status := o.awaitHealth("healthy"); len(status.Servers) != 2 || status.Servers[1].Role != "follower" {
		t.Errorf("got %+v", status)
	}
	joiner.Stop()
	o.awaitHealth("down")
}
