package main

import (
	"github.com/spf13/cobra"

	"github.com/paddock/paddock/cmd/paddock/internal/shell"
	"github.com/paddock/paddock/internal/offline"
)

func recoverCommand() *cobra.Command {
	var job folderJob
	var confirmed bool
	cmd := &cobra.Command{
		Use:   "recover --accept-data-loss",
		Short: "Start a new ensemble from the survivor of a lost quorum",
		Long: "Save a stopped member's whole log as a backup file, and make the member the seed of a new ensemble.\n" +
			"Writes that only the lost members had are gone, and every session ends. Stop all the members first.",
		Example: "  paddock recover --config /etc/paddock/zoo.cfg --accept-data-loss",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !confirmed {
				return shell.Usagef("recover ends every session and gives up the writes that this member lacks. " +
					"If the quorum cannot come back, stop every member and give --accept-data-loss")
			}
			return job.run(cmd, "Saved the old state as", offline.Recover)
		},
	}
	job.register(cmd)
	cmd.Flags().BoolVar(&confirmed, "accept-data-loss", false, "confirm that the quorum is lost for good")
	return cmd
}
