// Command paddock is the Paddock server and its tools.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/paddock/paddock/cmd/paddock/internal/shell"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	os.Exit(reportFailure(os.Stderr, execute(ctx, rootCommand())))
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "paddock",
		Short:         "A coordination service that speaks ZooKeeper's protocol and its own",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(
		serveCommand(),
		loadgenCommand(),
		backupCommand(),
		restoreCommand(),
		recoverCommand(),
		rejoinCommand(),
		healthcheckCommand(),
		exportCommand(),
		inspectCommand(),
		benchCommand(),
		versionCommand(),
		configCommand(),
		shellCommand(),
	)
	root.AddCommand(remote{}.clientCommands()...)
	root.AddCommand(remote{}.zkCliCommands()...)
	groupCommands(root)
	return root
}

// groupCommands sorts the help. A command that is not named here comes last.
func groupCommands(root *cobra.Command) {
	for _, group := range []struct{ title, names string }{
		{"Run a server:", "serve config healthcheck rejoin"},
		{"Work with nodes:", "ls tree get set create rm stat watch acl multi quota whoami sync lock shell"},
		{"Find who is doing what:", "top du session log-level"},
		{"Operate an ensemble:", "status member backup restore inspect recover export"},
		{"Look back, copy and undo:", "history dump load undo"},
		{"Measure:", "loadgen bench"},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, cmd := range root.Commands() {
			if slices.Contains(strings.Fields(group.names), cmd.Name()) {
				cmd.GroupID = group.title
			}
		}
	}
}

// execute runs root. A failure before a command's body began is a usage error.
func execute(ctx context.Context, root *cobra.Command) error {
	began := false
	var instrument func(*cobra.Command)
	instrument = func(parent *cobra.Command) {
		for _, cmd := range parent.Commands() {
			if !cmd.Runnable() { // cobra would answer a misspelt subcommand with help and success
				cmd.Args = cobra.NoArgs
				cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
			}
			if body := cmd.RunE; body != nil {
				cmd.RunE = func(cmd *cobra.Command, args []string) error {
					began = true
					return body(cmd, args)
				}
			}
			instrument(cmd)
		}
	}
	instrument(root)
	cmd, err := root.ExecuteContextC(ctx)
	switch {
	case err != nil && !began:
		return shell.Usagef("%s\nSee '%s --help'.", strings.TrimSpace(err.Error()), cmd.CommandPath())
	case ctx.Err() != nil && (errors.Is(err, context.Canceled) || errors.Is(err, context.Cause(ctx))):
		return &shell.ExitError{Code: shell.ExitInterrupted, Err: fmt.Errorf("interrupted: %w", err)}
	}
	return err
}

// reportFailure prints err, if it has anything to say, and returns the exit code.
func reportFailure(stderr io.Writer, err error) int {
	if err != nil && err.Error() != "" {
		fmt.Fprintln(stderr, "paddock:", shell.EscapeLines(err.Error()))
	}
	return shell.ExitCode(err)
}
