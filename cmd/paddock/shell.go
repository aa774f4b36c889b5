package main

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/paddock/paddock/cmd/paddock/internal/shell"
)

func shellCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "shell",
		Short: "Run commands in one session, with history and completion",
		Args:  cobra.NoArgs,
		Long: `Run commands in one session, with history and completion. Ephemeral nodes last
as long as the shell. From a pipe or a file it runs each line, and stops at the
first that fails.`,
	}
	history := cmd.Flags().String("history", "~/.paddock_history", "`file` that keeps the lines typed; '' keeps none")
	var r remote
	return r.withSessionTimeout(r.command(cmd, func(cmd *cobra.Command, s *shell.Session, _ []string) error {
		file := *history
		if rest, inHome := strings.CutPrefix(file, "~/"); inHome {
			file = ""
			if home, err := os.UserHomeDir(); err == nil {
				file = filepath.Join(home, rest)
			}
		}
		s.In = nil // standard input carries the commands
		inside := remote{shared: s}
		interpreter := shell.Interpreter{Run: inside.runLine, Complete: inside.completeLine, History: file}
		return s.Interact(cmd.Context(), cmd.InOrStdin(), interpreter)
	}))
}

// lineCommand is made anew for each line, so that no flag carries over.
func (r remote) lineCommand(words []string, out, errOut io.Writer) *cobra.Command {
	root := &cobra.Command{Use: "paddock", SilenceUsage: true, SilenceErrors: true}
	root.CompletionOptions.DisableDefaultCmd = true
	root.AddCommand(r.clientCommands()...)
	root.AddCommand(r.addauthCommand())
	root.AddGroup(&cobra.Group{ID: "own", Title: "Commands:"}, &cobra.Group{ID: "zkCli", Title: "As in zkCli.sh:"})
	// The interpreter handles exit itself. This entry only lists it in the help and the completions.
	root.AddCommand(&cobra.Command{Use: "exit", Short: "Leave the shell", Run: func(*cobra.Command, []string) {}})
	root.SetHelpCommandGroupID("own")
	for _, cmd := range root.Commands() {
		cmd.GroupID = "own"
	}
	for _, cmd := range r.zkCliCommands() {
		cmd.GroupID = "zkCli"
		root.AddCommand(cmd)
	}
	root.SetArgs(words)
	root.SetOut(out)
	root.SetErr(errOut)
	return root
}

func (r remote) runLine(ctx context.Context, words []string) error {
	return execute(ctx, r.lineCommand(words, r.shared.Out, r.shared.Err))
}

// completeLine runs cobra's hidden completion command, as bash does. The last line of its output is a directive.
func (r remote) completeLine(ctx context.Context, words []string) (candidates []string, endsWord bool) {
	var out strings.Builder
	request := append([]string{cobra.ShellCompNoDescRequestCmd}, words...)
	if err := r.lineCommand(request, &out, io.Discard).ExecuteContext(ctx); err != nil {
		return nil, false
	}
	lines := strings.Split(strings.TrimSpace(out.String()), "\n")
	directive, _ := strconv.Atoi(strings.TrimPrefix(lines[len(lines)-1], ":"))
	return lines[:len(lines)-1], cobra.ShellCompDirective(directive)&cobra.ShellCompDirectiveNoSpace == 0
}
