package main

import (
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/paddock/paddock/cmd/paddock/internal/shell"
	"github.com/paddock/paddock/internal/ensemble/store"
	"github.com/paddock/paddock/internal/offline"
)

func restoreCommand() *cobra.Command {
	var job folderJob
	var o offline.RestoreOptions
	cmd := &cobra.Command{
		Use:   "restore --from FILE",
		Short: "Seed a member of a new ensemble from a backup",
		Long: "Fill a stopped server's folders from a backup. " +
			"Run it on every member, with the same file, and then start them.\n" +
			"The backup's membership, sessions and ephemeral nodes are dropped.",
		Example: "  paddock restore --config /etc/paddock/zoo.cfg --from monday.backup",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if o.From == "" {
				return shell.Usagef("--from must name a backup file")
			}
			return job.run(cmd, "Restored", func(f store.Folders, logger *slog.Logger) (offline.Result, error) {
				return offline.Restore(f, o, logger)
			})
		},
	}
	job.register(cmd)
	cmd.Flags().StringVar(&o.From, "from", "", "backup or snapshot `file`")
	cmd.Flags().BoolVar(&o.Force, "force", false, "replace the data that the folders hold")
	const afterEpochUsage = "start above this `epoch`, when an earlier restore has already served clients"
	cmd.Flags().Uint32Var(&o.AfterEpoch, "after-epoch", 0, afterEpochUsage)
	return cmd
}
