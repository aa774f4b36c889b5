package main

import (
	"github.com/spf13/cobra"

	"github.com/paddock/paddock/cmd/paddock/internal/shell"
	"github.com/paddock/paddock/internal/health"
)

func (r remote) statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show each member's role, zxid, lag and health",
		Args:  cobra.NoArgs,
		Long: `Show each member's role, zxid, lag and health, and the ensemble's verdict with its
reason and next step. The exit code is 0 for healthy, 7 for degraded and 8 for down.
Without a quorum the membership cannot be read, so name every member in --server.`,
	}
	maxLag := cmd.Flags().Int64("max-lag", health.MaxLag, "transactions that a healthy member may be behind")
	return r.jsonCommand(cmd, func(cmd *cobra.Command, s *shell.Session, _ []string) error {
		return s.Status(cmd.Context(), *maxLag)
	})
}

func (r remote) memberCommand() *cobra.Command {
	list := &cobra.Command{Use: "list", Short: "Print the members' server lines", Args: cobra.NoArgs}
	add := &cobra.Command{
		Use:   "add LINE...",
		Short: "Add running servers, or change members' lines",
		Args:  cobra.MinimumNArgs(1),
		Long: `Add running servers, or change members' lines. First start each new server empty,
with reconfigEnabled=true and the present members plus itself in its zoo.cfg.`,
		Example: "  paddock member add 'server.4=d.example.com:2888:3888;2181' --auth super:secret",
	}
	force := add.Flags().Bool("force", false, "do not check that the servers follow the leader")
	remove := &cobra.Command{Use: "remove ID...", Short: "Remove members", Args: cobra.MinimumNArgs(1)}
	transfer := &cobra.Command{
		Use:   "transfer [ID]",
		Short: "Make the leader hand over, and wait for its successor",
		Args:  cobra.MaximumNArgs(1),
	}
	const adminUsage = "the leader's admin `port`, its host:port, or the URL of its commands"
	admin := registerAdminPort(transfer, shell.DefaultAdminPort, adminUsage)
	cmd := &cobra.Command{
		Use:   "member",
		Short: "List, add and remove members, and move the leadership",
		Long:  "List, add and remove members, and move the leadership. Changes need the super user.",
	}
	cmd.AddCommand(
		r.jsonCommand(list, func(cmd *cobra.Command, s *shell.Session, _ []string) error {
			return s.ListMembers(cmd.Context())
		}),
		r.jsonCommand(add, func(cmd *cobra.Command, s *shell.Session, args []string) error {
			return s.AddMembers(cmd.Context(), args, *force)
		}),
		r.jsonCommand(remove, func(cmd *cobra.Command, s *shell.Session, args []string) error {
			return s.RemoveMembers(cmd.Context(), args)
		}),
		r.jsonCommand(transfer, func(cmd *cobra.Command, s *shell.Session, args []string) error {
			return s.TransferLeader(cmd.Context(), args, *admin)
		}),
		r.memberSetCommand(),
		r.memberAwaitSpareCommand(),
	)
	return cmd
}
