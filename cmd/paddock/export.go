package main

import (
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/paddock/paddock/cmd/paddock/internal/shell"
	"github.com/paddock/paddock/internal/ensemble/store"
	"github.com/paddock/paddock/internal/offline"
)

func exportCommand() *cobra.Command {
	var job folderJob
	var to string
	cmd := &cobra.Command{
		Use:   "export --to DATADIR",
		Short: "Write a stopped server's data as a folder for Apache ZooKeeper",
		Long: "Write a stopped or killed server's data, with every write that it acknowledged, as DATADIR/version-2.\n" +
			"In an ensemble, export each member and give all of them the export with the highest rank.",
		Example: "  paddock export --config /etc/zookeeper/conf/zoo.cfg --to /var/lib/zookeeper-new",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if to == "" {
				return shell.Usagef("--to must name ZooKeeper's dataDir")
			}
			return job.run(cmd, "Exported to", func(f store.Folders, logger *slog.Logger) (offline.Result, error) {
				return offline.Export(f, to, logger)
			})
		},
	}
	job.register(cmd)
	cmd.Flags().StringVar(&to, "to", "", "ZooKeeper's `dataDir`, which may exist if it has no version-2")
	return cmd
}
