package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/paddock/paddock/cmd/paddock/internal/shell"
)

// registerMembersAdminPorts is for a command that by default asks each member where its admin port is.
func registerMembersAdminPorts(cmd *cobra.Command) *shell.AdminPort {
	return registerAdminPort(cmd, "", "every member's admin `port`, or the host:port or URL of one (default: ask them)")
}

func (r remote) topCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "top",
		Short: "Show the busiest clients and paths of all members",
		Args:  cobra.NoArgs,
		Long: `Show the clients with the most requests, bytes, watches and errors, and the
busiest paths, over the last 5 to 10 seconds. A terminal is redrawn until Ctrl-C.
Only the super user sees identities, and paths that need one to be listed.`,
		Example: "  paddock top\n  paddock top --json --count 0 --interval 10s >> load.jsonl",
	}
	var o shell.TopOptions
	flags := cmd.Flags()
	flags.IntVar(&o.Rows, "rows", 10, "most rows in each table")
	flags.IntVarP(&o.Count, "count", "n", 0, "stop after this many reports; 0 is never (default: 1, or 0 on a terminal)")
	flags.DurationVar(&o.Interval, "interval", 2*time.Second, "time between reports, and longest wait for a slow member")
	admin := registerMembersAdminPorts(cmd)
	return r.jsonCommand(cmd, func(cmd *cobra.Command, s *shell.Session, _ []string) error {
		o.HasCount = flags.Changed("count")
		return s.Top(cmd.Context(), o, *admin)
	})
}

func (r remote) duCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "du [PATH]",
		Short:   "Show nodes and bytes by subtree, largest first",
		Args:    cobra.MaximumNArgs(1),
		Example: "  paddock du\n  paddock du /kafka --depth 2 --sort nodes",
	}
	var o shell.UsageOptions
	cmd.Flags().IntVarP(&o.Depth, "depth", "d", 1, "levels of subtrees to show; 0 shows only the total")
	cmd.Flags().IntVar(&o.Rows, "rows", 20, "most subtrees to show; 0 shows all")
	cmd.Flags().StringVar(&o.Sort, "sort", "bytes", "bytes or nodes")
	return r.jsonCommand(cmd, func(cmd *cobra.Command, s *shell.Session, args []string) error {
		return s.DiskUsage(cmd.Context(), pathOrRoot(args), o)
	})
}

func (r remote) sessionCommand() *cobra.Command {
	list := &cobra.Command{
		Use:   "list [ID...]",
		Short: "List all sessions, or those named, with their ephemerals' paths",
	}
	kill := &cobra.Command{
		Use:   "kill ID...",
		Short: "End sessions as if they had expired",
		Args:  cobra.MinimumNArgs(1),
		Long: `End sessions as if they had expired, and delete their ephemeral nodes. This needs
the super user. It does not wait for leases: a lock's next holder may start
before the killed one has heard.`,
		Example: "  PADDOCK_AUTH=super:secret paddock session kill 0x100000004",
	}
	listAdmin := registerMembersAdminPorts(list)
	killAdmin := registerMembersAdminPorts(kill)
	cmd := &cobra.Command{Use: "session", Short: "List sessions, or kill one"}
	cmd.AddCommand(
		r.jsonCommand(list, func(cmd *cobra.Command, s *shell.Session, args []string) error {
			return s.ListSessions(cmd.Context(), args, *listAdmin)
		}),
		r.jsonCommand(kill, func(cmd *cobra.Command, s *shell.Session, args []string) error {
			return s.KillSessions(cmd.Context(), args, *killAdmin)
		}),
	)
	return cmd
}

func (r remote) logLevelCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "log-level [LEVEL]",
		Short: "Print or set the log level of running servers",
		Args:  cobra.MaximumNArgs(1),
		Long: `Print every member's log level, or set it to debug, info, warn or error, which
needs the super user. A restart or SIGHUP brings back the configured level.`,
	}
	admin := registerMembersAdminPorts(cmd)
	return r.jsonCommand(cmd, func(cmd *cobra.Command, s *shell.Session, args []string) error {
		return s.LogLevel(cmd.Context(), args, *admin)
	})
}
