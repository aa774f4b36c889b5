package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/cmd/paddock/internal/shell"
)

// zkCliCommands are commands under the names that zkCli.sh has for them. Only the shell's help lists them.
func (r remote) zkCliCommands() []*cobra.Command {
	rename := func(cmd *cobra.Command, name string) *cobra.Command {
		cmd.Use = name + strings.TrimPrefix(cmd.Use, cmd.Name())
		cmd.Example = ""
		return cmd
	}
	commands := []*cobra.Command{
		rename(r.rmCommand(), "delete"),
		r.deleteallCommand(),
		rename(r.aclGetCommand(), "getAcl"),
		rename(r.aclSetCommand(), "setAcl"),
		rename(r.quotaListCommand(), "listquota"),
		rename(r.quotaSetCommand(), "setquota"),
		rename(r.quotaRemoveCommand(), "delquota"),
		r.countCommand(),
		r.ephemeralsCommand(),
	}
	for _, cmd := range commands {
		cmd.Hidden = r.shared == nil
	}
	return commands
}

func (r remote) deleteallCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "deleteall PATH...", Short: "Delete nodes and all below them", Args: cobra.MinimumNArgs(1)}
	cmd.Flags().IntP("batch", "b", 0, "has no effect")
	return r.jsonCommand(cmd, func(cmd *cobra.Command, s *shell.Session, args []string) error {
		return s.Remove(cmd.Context(), args, shell.RemoveOptions{Recursive: true, Version: client.AnyVersion})
	})
}

func (r remote) countCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "getAllChildrenNumber PATH", Short: "Count all nodes below one", Args: cobra.ExactArgs(1)}
	return r.command(cmd, func(cmd *cobra.Command, s *shell.Session, args []string) error {
		return s.CountBelow(cmd.Context(), args[0])
	})
}

func (r remote) ephemeralsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "getEphemerals [PATH]",
		Short: "List this session's ephemeral nodes that start with PATH",
		Args:  cobra.MaximumNArgs(1),
	}
	return r.jsonCommand(cmd, func(cmd *cobra.Command, s *shell.Session, args []string) error {
		return s.ListEphemerals(cmd.Context(), pathOrRoot(args))
	})
}

// letterS is zkCli.sh's -s, which outside the shell stands for --server.
func (r remote) letterS() string {
	if r.shared == nil {
		return ""
	}
	return "s"
}

// withStat adds zkCli.sh's flag that prints the node's metadata after the command's own result.
func (r remote) withStat(cmd *cobra.Command, run remoteRun) *cobra.Command {
	wanted := cmd.Flags().BoolP("stat", r.letterS(), false, "then print the node's metadata")
	return r.jsonCommand(cmd, func(cmd *cobra.Command, s *shell.Session, args []string) error {
		err := run(cmd, s, args)
		if err != nil || !*wanted {
			return err
		}
		return s.Stat(cmd.Context(), pathOrRoot(args))
	})
}
