package main

import (
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/paddock/paddock/cmd/paddock/internal/dump"
	"github.com/paddock/paddock/cmd/paddock/internal/shell"
	"github.com/paddock/paddock/internal/history"
)

const pastAdminUsage = "the admin `port` on the servers' hosts, a host:port, or the URL of the commands (default 8080)"

func (r remote) historyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "history PATH",
		Short: "Show when a node and those below it changed, and by which session",
		Long: "Show the changes to a node and those below it, oldest first, as far back as the log goes.\n" +
			"It needs Paddock's admin port and the super user.",
		Example: "  PADDOCK_AUTH=super:secret paddock history /solr --since 1h",
		Args:    cobra.ExactArgs(1),
	}
	var since, until pointFlag
	cmd.Flags().Var(&since, "since", "only after this moment: "+pointForms)
	cmd.Flags().Var(&until, "until", "only up to this moment")
	exact := cmd.Flags().Bool("exact", false, "leave out the nodes below it")
	admin := registerAdminPort(cmd, "", pastAdminUsage)
	return r.jsonCommand(cmd, func(cmd *cobra.Command, s *shell.Session, args []string) error {
		q := history.Query{Path: args[0], Exact: *exact, Until: until.Point}
		if since.given {
			q.Since = &since.Point
		}
		return s.History(cmd.Context(), q, *admin)
	})
}

func (r remote) dumpCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dump PATH",
		Short: "Print a subtree with its data and ACLs, as it is or as it was",
		Long: "Print a subtree with its data and ACLs, as lines of JSON that paddock load reads.\n" +
			"Without --at it works on Apache ZooKeeper too. With --at it needs Paddock's admin port and the super user.",
		Example: "  paddock dump /solr > solr.dump\n  PADDOCK_AUTH=super:secret paddock dump /solr --at 10m > solr.dump",
		Args:    cobra.ExactArgs(1),
	}
	var at pointFlag
	cmd.Flags().Var(&at, "at", "exactly as of this moment: now, "+pointForms)
	admin := registerAdminPort(cmd, "", pastAdminUsage)
	return r.command(cmd, func(cmd *cobra.Command, s *shell.Session, args []string) error {
		if at.given {
			return s.DumpAt(cmd.Context(), args[0], at.Point, *admin)
		}
		return s.Dump(cmd.Context(), args[0])
	})
}

func (r remote) loadCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "load [FILE]",
		Short: "Create the nodes of a dump",
		Long: "Create the nodes of a dump, on Paddock or Apache ZooKeeper. Without FILE, or with -, it comes from\n" +
			"standard input. It deletes nothing, skips ephemeral nodes, and can be run again.",
		Example: "  paddock load solr.dump\n  paddock dump /solr -s old:2181 | paddock load -s new:2181 --to /solr-copy",
		Args:    cobra.MaximumNArgs(1),
	}
	var o dump.Options
	flags := cmd.Flags()
	flags.StringVar(&o.To, "to", "", "put the dump's top node at this `path` instead of its own")
	flags.BoolVarP(&o.Parents, "parents", "p", false, "create missing parents, empty and with the top node's ACL")
	flags.BoolVar(&o.Overwrite, "overwrite", false, "replace the data and ACL of nodes that exist and differ")
	const stepsUsage = "on ZooKeeper, create and delete at most this many nodes to raise sequence counters"
	flags.IntVar(&o.CounterSteps, "counter-steps", 1_000_000, stepsUsage)
	r.jsonCommand(cmd, func(cmd *cobra.Command, s *shell.Session, args []string) error {
		name := stdinPath
		if len(args) > 0 {
			name = pathOfInput(args[0])
		}
		in, err := openDump(cmd, s, name)
		if err != nil {
			return err
		}
		defer in.Close()
		return s.Load(cmd.Context(), in, o)
	})
	cmd.ValidArgsFunction = nil // so that files are completed
	return cmd
}

func openDump(cmd *cobra.Command, s *shell.Session, name string) (io.ReadCloser, error) {
	if namesStdin(name) || isPipe(name) {
		return openStream(cmd.Context(), s.In, name)
	}
	return os.Open(name)
}

func (r remote) undoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "undo PATH --to TIME|ZXID",
		Short: "Put a subtree back as it was, on a running ensemble",
		Long: "Show what would change, ask, and put a subtree back as it was. Other paths, sessions and ephemeral\n" +
			"nodes are left alone. It needs Paddock's admin port and the super user.",
		Example: "  PADDOCK_AUTH=super:secret paddock undo /solr --to 10m",
		Args:    cobra.ExactArgs(1),
	}
	var to pointFlag
	var o shell.UndoOptions
	cmd.Flags().Var(&to, "to", "the moment to go back to: "+pointForms)
	cmd.Flags().BoolVarP(&o.Yes, "yes", "y", false, "do not ask")
	cmd.Flags().BoolVar(&o.DryRun, "dry-run", false, "only show what would change")
	cmd.MarkFlagsMutuallyExclusive("yes", "dry-run")
	admin := registerAdminPort(cmd, "", pastAdminUsage)
	return r.jsonCommand(cmd, func(cmd *cobra.Command, s *shell.Session, args []string) error {
		if !to.given {
			return shell.Usagef("--to must name the moment to go back to; paddock history shows the changes")
		}
		o.To = to.Point
		o.Admin = *admin
		return s.Undo(cmd.Context(), args[0], o)
	})
}
