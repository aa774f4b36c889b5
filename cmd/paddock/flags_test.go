package main

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// allCommands returns cmd and every command below it.
func allCommands(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, child := range cmd.Commands() {
		all = append(all, allCommands(child)...)
	}
	return all
}

func TestOnlyLoadgenIgnoresTheServerOfTheEnvironment(t *testing.T) {
	const address = "127.0.0.1:1/chroot"
	t.Setenv("PADDOCK_SERVER", address)
	for _, cmd := range allCommands(rootCommand()) {
		follows := cmd.Name() != "loadgen"
		if flag := cmd.Flag("server"); flag != nil && (flag.Value.String() == address) != follows {
			t.Errorf("%s would connect to %s", cmd.CommandPath(), flag.Value)
		}
	}
}

// spellings returns the names of cmd's flags, with = after each that takes a value.
func spellings(cmd *cobra.Command) (names []string) {
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		suffix := ""
		if flag.NoOptDefVal == "" {
			suffix = "="
		}
		names = append(names, "--"+flag.Name+suffix)
		if flag.Shorthand != "" {
			names = append(names, "-"+flag.Shorthand+suffix)
		}
	})
	return names
}

// The list is the first release's, and is never rewritten.
func TestReleasedCommandsAndFlagsStay(t *testing.T) {
	released, err := os.ReadFile("testdata/released_flags.txt")
	if err != nil {
		t.Fatal(err)
	}
	present := map[string][]string{}
	for _, cmd := range allCommands(rootCommand()) {
		present[cmd.CommandPath()] = spellings(cmd)
	}
	for line := range strings.Lines(string(released)) {
		command, flags, _ := strings.Cut(line, ":")
		names, found := present[command]
		if !found {
			t.Errorf("%s is gone", command)
			continue
		}
		for _, name := range strings.Fields(flags) {
			if !slices.Contains(names, name) {
				t.Errorf("%s has lost %s", command, name)
			}
		}
	}
}
