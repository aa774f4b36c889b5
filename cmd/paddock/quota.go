package main

import (
	"math"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/paddock/paddock/cmd/paddock/internal/shell"
)

// limitFlag is one of a quota's limits. Its letter is that of zkCli.sh.
type limitFlag struct {
	name, letter, what string
	in                 func(*shell.Limits) *int64
}

func limitFlags() []limitFlag {
	return []limitFlag{
		{"nodes", "n", "the soft limit on nodes", func(l *shell.Limits) *int64 { return &l.Nodes }},
		{"bytes", "b", "the soft limit on data", func(l *shell.Limits) *int64 { return &l.Bytes }},
		{"hard-nodes", "N", "the hard limit on nodes", func(l *shell.Limits) *int64 { return &l.HardNodes }},
		{"hard-bytes", "B", "the hard limit on data", func(l *shell.Limits) *int64 { return &l.HardBytes }},
	}
}

// givenLimits returns those that the command line names.
func givenLimits(cmd *cobra.Command) (given []limitFlag) {
	for _, f := range limitFlags() {
		if cmd.Flags().Changed(f.name) {
			given = append(given, f)
		}
	}
	return given
}

func (r remote) quotaCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "quota", Short: "List, set and remove quotas"}
	cmd.AddCommand(r.quotaListCommand(), r.quotaSetCommand(), r.quotaRemoveCommand())
	return cmd
}

func (r remote) quotaListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "list [PATH]",
		Short: "Print the quotas on, above and below a node, with their usage",
		Args:  cobra.MaximumNArgs(1),
	}
	return r.jsonCommand(cmd, func(cmd *cobra.Command, s *shell.Session, args []string) error {
		return s.ListQuotas(cmd.Context(), pathOrRoot(args))
	})
}

func (r remote) quotaSetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "set PATH",
		Short: "Set limits on a subtree",
		Args:  cobra.ExactArgs(1),
		Long: `Set limits on a subtree, and leave its others as they are. A server logs a write
past a soft limit, and with enforceQuota=true refuses one past a hard limit.`,
		Example: "  paddock quota set /tenant --nodes 80000 --hard-nodes 100000 --hard-bytes 64MiB",
	}
	for _, f := range limitFlags() {
		cmd.Flags().StringP(f.name, f.letter, "", f.what+", as a `number` such as 5000, 5k or 64MiB")
	}
	return r.command(cmd, func(cmd *cobra.Command, s *shell.Session, args []string) error {
		given := givenLimits(cmd)
		if len(given) == 0 {
			return shell.Usagef("give a limit: --nodes, --bytes, --hard-nodes or --hard-bytes")
		}
		var wanted shell.Limits
		for _, f := range given {
			text := cmd.Flag(f.name).Value.String()
			limit, err := humanize.ParseBytes(text)
			if err != nil || limit > math.MaxInt64 {
				return shell.Usagef("--%s: %.40q is not a number such as 5000, 5k or 64MiB", f.name, text)
			}
			*f.in(&wanted) = int64(limit)
		}
		return s.ChangeQuota(cmd.Context(), args[0], func(limits *shell.Limits) {
			for _, f := range given {
				*f.in(limits) = *f.in(&wanted)
			}
		})
	})
}

func (r remote) quotaRemoveCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "rm PATH", Short: "Remove a quota, or some of its limits", Args: cobra.ExactArgs(1)}
	for _, f := range limitFlags() {
		cmd.Flags().BoolP(f.name, f.letter, false, "remove only "+f.what)
	}
	return r.command(cmd, func(cmd *cobra.Command, s *shell.Session, args []string) error {
		given := givenLimits(cmd)
		if len(given) == 0 {
			given = limitFlags()
		}
		return s.ChangeQuota(cmd.Context(), args[0], func(limits *shell.Limits) {
			for _, f := range given {
				*f.in(limits) = shell.NoLimit
			}
		})
	})
}
