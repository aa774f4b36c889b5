package main

import (
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/paddock/paddock/cmd/paddock/internal/shell"
	"github.com/paddock/paddock/internal/ensemble/store"
	"github.com/paddock/paddock/internal/history"
	"github.com/paddock/paddock/internal/offline"
)

func restoreCommand() *cobra.Command {
	var job folderJob
	var o offline.RestoreOptions
	var to pointFlag
	cmd := &cobra.Command{
		Use:   "restore [--from FILE] [--to TIME|ZXID]",
		Short: "Seed a member of a new ensemble from a backup, or from an earlier moment",
		Long: "Fill a stopped server's folders from a backup. " +
			"Run it on every member, with the same file, and then start them.\n" +
			"The backup's membership, sessions and ephemeral nodes are dropped.\n" +
			"With --to, run it on one member: it makes that file from the member's own history.",
		Example: `  paddock restore --config /etc/paddock/zoo.cfg --from monday.backup
  paddock restore --config /etc/paddock/zoo.cfg --force --to 2026-01-31T14:05:00Z`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			o.From = pathOfInput(o.From)
			if to.given {
				return job.run(cmd, "Restored to the state saved as", rewinding(cmd, o, to.Point))
			}
			if o.From == "" {
				return shell.Usagef("--from must name a backup file, or --to a moment in this member's history")
			}
			return job.run(cmd, "Restored", func(f store.Folders, logger *slog.Logger) (offline.Result, error) {
				return offline.Restore(f, o, logger)
			})
		},
	}
	job.register(cmd)
	const fromUsage = "backup or snapshot `file`, or - for standard input; with --to, also a folder"
	cmd.Flags().StringVar(&o.From, "from", "", fromUsage)
	cmd.Flags().Var(&to, "to", "go back to this moment: "+pointForms)
	cmd.Flags().BoolVar(&o.Force, "force", false, "replace the data that the folders hold")
	const afterEpochUsage = "start above this `epoch`, when an earlier restore has already served clients"
	cmd.Flags().Uint32Var(&o.AfterEpoch, "after-epoch", 0, afterEpochUsage)
	return cmd
}

func rewinding(cmd *cobra.Command, o offline.RestoreOptions, to history.Point) folderWork {
	return func(f store.Folders, logger *slog.Logger) (offline.Result, error) {
		return offline.Rewind(cmd.Context(), f, o, to, logger)
	}
}
