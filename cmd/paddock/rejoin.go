package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/paddock/paddock/internal/config"
	"github.com/paddock/paddock/internal/ensemble/store"
	"github.com/paddock/paddock/internal/vfs"
)

func rejoinCommand() *cobra.Command {
	var flags settings
	cmd := &cobra.Command{
		Use:   "rejoin",
		Short: "Let a stopped member that has lost its log copy the data from the others",
		Long: `A member refuses to start if dataLogDir holds no log, since the setting or the mount may be wrong.
This confirms that the log is lost. At its next start the member renames its snapshots to damaged-*,
and copies the data from the leader. If the log is there, nothing changes.`,
		Example: "  paddock rejoin --config /etc/paddock/zoo.cfg",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := flags.load(cmd)
			if err != nil {
				return err
			}
			members := config.Config{ID: cfg.ID, Members: cfg.Members, StandaloneDisabled: cfg.StandaloneDisabled}
			listed, err := members.MemberSet()
			if err != nil {
				return err
			}
			missing, err := store.Options{Folders: foldersOf(cfg, vfs.OS{}), Listed: listed}.GiveUpMissingLog()
			if err != nil {
				return err
			}
			outcome := "No log is missing, so nothing has changed."
			if missing {
				outcome = "The log is lost. At its next start this member copies the data from the leader."
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), outcome)
			return err
		},
	}
	flags.register(cmd)
	return cmd
}
