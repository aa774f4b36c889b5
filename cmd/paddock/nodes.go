package main

import (
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/cmd/paddock/internal/shell"
)

func pathOrRoot(args []string) string {
	if len(args) == 0 {
		return "/"
	}
	return args[0]
}

func (r remote) lsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "ls [PATH]", Short: "List a node's children", Args: cobra.MaximumNArgs(1)}
	long := cmd.Flags().BoolP("long", "l", false, "show each one's bytes, children, version and time of change")
	recursive := cmd.Flags().BoolP("recursive", "R", false, "list the paths of the node and of all below it")
	return r.withStat(cmd, func(cmd *cobra.Command, s *shell.Session, args []string) error {
		if *recursive {
			return s.ListBelow(cmd.Context(), pathOrRoot(args), *long)
		}
		return s.List(cmd.Context(), pathOrRoot(args), *long)
	})
}

func (r remote) treeCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "tree [PATH]", Short: "Show a node and all below it", Args: cobra.MaximumNArgs(1)}
	depth := cmd.Flags().IntP("depth", "L", 0, "levels to show (default: all)")
	return r.jsonCommand(cmd, func(cmd *cobra.Command, s *shell.Session, args []string) error {
		return s.Tree(cmd.Context(), pathOrRoot(args), *depth)
	})
}

func (r remote) getCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "get PATH",
		Short: "Print a node's data",
		Args:  cobra.ExactArgs(1),
		Long:  "Print a node's data and nothing else. On a terminal, control characters are escaped.",
	}
	return r.withStat(cmd, func(cmd *cobra.Command, s *shell.Session, args []string) error {
		return s.Get(cmd.Context(), args[0])
	})
}

func (r remote) setCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "set PATH [DATA]",
		Short:   "Replace a node's data",
		Args:    cobra.RangeArgs(1, 2),
		Long:    "Replace a node's data. Without DATA, or with -, it comes from standard input.",
		Example: "  paddock set /app/mode fast --version 3\n  paddock set /app/logo < logo.png",
	}
	version := versionFlag(cmd, "only if the node has this version")
	return r.withStat(cmd, func(cmd *cobra.Command, s *shell.Session, args []string) error {
		return s.Set(cmd.Context(), args[0], args[1:], *version)
	})
}

func versionFlag(cmd *cobra.Command, usage string) *int32 {
	return cmd.Flags().Int32P("version", "v", client.AnyVersion, usage+"; -1 is any")
}

func (r remote) createCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "create PATH [DATA [ACL]]",
		Short:   "Create a node, and print its path",
		Args:    cobra.RangeArgs(1, 3),
		Long:    "Create a node, and print its path. Without DATA, it comes from standard input unless that is a terminal.",
		Example: "  paddock create -p /app/mode fast\n  paddock create -p --sequential /jobs/job- < job.json",
	}
	o := createFlags(cmd, r.letterS())
	cmd.Flags().BoolVarP(&o.Parents, "parents", "p", false, "create missing parents, empty and with the same ACL")
	return r.jsonCommand(cmd, func(cmd *cobra.Command, s *shell.Session, args []string) error {
		o.ACL = append(o.ACL, args[min(2, len(args)):]...)
		return s.Create(cmd.Context(), args[0], args[1:], *o)
	})
}

func createFlags(cmd *cobra.Command, sequentialLetter string) *shell.CreateOptions {
	var o shell.CreateOptions
	flags := cmd.Flags()
	flags.BoolVarP(&o.Ephemeral, "ephemeral", "e", false, "delete it when the session ends")
	flags.BoolVarP(&o.Sequential, "sequential", sequentialLetter, false, "end its name with a rising number")
	flags.BoolVarP(&o.Container, "container", "c", false, "delete it after its last child")
	const ttlUsage = "delete it once it is childless and unchanged for this `time`; a bare number is milliseconds"
	flags.FuncP("ttl", "t", ttlUsage, func(text string) (err error) {
		if strings.Trim(text, "0123456789") == "" {
			text += "ms"
		}
		o.TTL, err = time.ParseDuration(text)
		return err
	})
	flags.StringArrayVar(&o.ACL, "acl", nil, "an ACL entry, as `scheme:id:perms`; may be repeated (default: open to all)")
	return &o
}

func (r remote) rmCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "rm PATH...", Short: "Delete nodes", Args: cobra.MinimumNArgs(1)}
	var o shell.RemoveOptions
	cmd.Flags().BoolVarP(&o.Recursive, "recursive", "r", false, "delete all below them too")
	cmd.Flags().BoolVarP(&o.Force, "force", "f", false, "succeed if a node does not exist")
	version := versionFlag(cmd, "only if the node has this version")
	return r.jsonCommand(cmd, func(cmd *cobra.Command, s *shell.Session, args []string) error {
		o.Version = *version
		return s.Remove(cmd.Context(), args, o)
	})
}

func (r remote) statCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "stat PATH", Short: "Print a node's metadata", Args: cobra.ExactArgs(1)}
	return r.jsonCommand(cmd, func(cmd *cobra.Command, s *shell.Session, args []string) error {
		return s.Stat(cmd.Context(), args[0])
	})
}

func (r remote) watchCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "watch PATH", Short: "Print a node's changes as they happen", Args: cobra.ExactArgs(1)}
	var o shell.WatchOptions
	cmd.Flags().BoolVarP(&o.Recursive, "recursive", "r", false, "watch all below it too")
	cmd.Flags().BoolVar(&o.Data, "data", false, "print the new data")
	cmd.Flags().IntVarP(&o.Count, "count", "n", 0, "stop after this many events")
	return r.withSessionTimeout(r.jsonCommand(cmd, func(cmd *cobra.Command, s *shell.Session, args []string) error {
		return s.Watch(cmd.Context(), args[0], o)
	}))
}

func (r remote) aclCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "acl", Short: "Print or replace a node's ACL"}
	cmd.AddCommand(r.aclGetCommand(), r.aclSetCommand())
	return cmd
}

func (r remote) aclGetCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "get PATH", Short: "Print a node's ACL", Args: cobra.ExactArgs(1)}
	return r.withStat(cmd, func(cmd *cobra.Command, s *shell.Session, args []string) error {
		return s.GetACL(cmd.Context(), args[0])
	})
}

func (r remote) aclSetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "set PATH ENTRY...",
		Short: "Replace a node's ACL",
		Args:  cobra.MinimumNArgs(2),
		Long: "Replace a node's ACL. " +
			"An entry is scheme:id:perms, and perms are letters: create, delete, read, write, admin.",
		Example: "  paddock acl set /app auth::cdrwa world:anyone:r --auth alice:secret",
	}
	version := versionFlag(cmd, "only if the node has this aversion")
	recursive := cmd.Flags().BoolP("recursive", "R", false, "replace the ACLs of all below it too")
	cmd.MarkFlagsMutuallyExclusive("version", "recursive")
	return r.withStat(cmd, func(cmd *cobra.Command, s *shell.Session, args []string) error {
		if *recursive {
			return s.SetACLBelow(cmd.Context(), args[0], args[1:])
		}
		return s.SetACL(cmd.Context(), args[0], args[1:], *version)
	})
}

func (r remote) syncCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sync [PATH]",
		Short: "Wait until the server has every finished write",
		Args:  cobra.MaximumNArgs(1),
	}
	return r.command(cmd, func(cmd *cobra.Command, s *shell.Session, args []string) error {
		return s.Sync(cmd.Context(), pathOrRoot(args))
	})
}

func (r remote) lockCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "lock PATH -- COMMAND [ARG...]",
		Short: "Run a command while holding a lock",
		Long: `Run a command while holding a lock, and exit with its code. The command gets the
fencing token in PADDOCK_LOCK_TOKEN, and is stopped if the lock is lost.`,
		Example: "  paddock lock /locks/migrate --wait 1m -- ./migrate.sh",
		Args: func(cmd *cobra.Command, args []string) error {
			if cmd.ArgsLenAtDash() != 1 || len(args) < 2 {
				return shell.Usagef("give the lock's path, then --, then the command")
			}
			return nil
		},
	}
	var o shell.LockOptions
	cmd.Flags().BoolVar(&o.Try, "try", false, "exit 124 at once if the lock is taken")
	cmd.Flags().DurationVar(&o.Wait, "wait", 0, "exit 124 after waiting this long (default: wait for ever)")
	const killAfterUsage = "time from SIGTERM to SIGKILL when the lock is lost"
	cmd.Flags().DurationVar(&o.KillAfter, "kill-after", 500*time.Millisecond, killAfterUsage)
	cmd.MarkFlagsMutuallyExclusive("try", "wait")
	return r.withSessionTimeout(r.command(cmd, func(cmd *cobra.Command, s *shell.Session, args []string) error {
		return s.Lock(cmd.Context(), args[0], args[1:], o)
	}))
}
