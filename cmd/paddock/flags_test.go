package main

import (
	"testing"

	"github.com/spf13/cobra"
)

// allCommands returns cmd and every command below it.
func allCommands(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, child := range cmd.Commands() {
		all = append(all, allCommands(child)...)
	}
	return all
}

func TestEveryServerFlagFollowsTheEnvironment(t *testing.T) {
	const address = "127.0.0.1:1/chroot"
	t.Setenv("PADDOCK_SERVER", address)
	for _, cmd := range allCommands(rootCommand()) {
		if flag := cmd.Flag("server"); flag != nil && flag.Value.String() != address {
			t.Errorf("%s would connect to %s", cmd.CommandPath(), flag.Value)
		}
	}
}
