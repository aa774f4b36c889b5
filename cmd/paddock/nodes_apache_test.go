//go:build compat

package main

import (
	"testing"

	"github.com/paddock/paddock/internal/apachetest"
)

func TestNodeCommandsOnApache(t *testing.T) {
	checkNodeCommands(t, apachetest.Start(t, apachetest.Options{
		Config:    []string{"authProvider.1=org.apache.zookeeper.server.auth.SASLAuthenticationProvider"},
		JavaFlags: []string{"-Djava.security.auth.login.config=" + writeTestJAAS(t)},
	}).Address)
}
