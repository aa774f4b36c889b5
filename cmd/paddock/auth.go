package main

import (
	"github.com/spf13/cobra"

	"github.com/paddock/paddock/cmd/paddock/internal/shell"
)

func (r remote) whoamiCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "whoami", Short: "Print the identities that the server knows you by", Args: cobra.NoArgs}
	return r.jsonCommand(cmd, func(cmd *cobra.Command, s *shell.Session, _ []string) error {
		return s.WhoAmI(cmd.Context())
	})
}

// addauthCommand is only for the shell, where the session outlives it.
func (r remote) addauthCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "addauth SCHEME CREDENTIAL",
		Short:   "Add an identity to this session",
		Args:    cobra.ExactArgs(2),
		Long:    "Add an identity to this session. The line is not kept in the history.",
		Example: "  addauth digest alice:secret",
	}
	cmd.Flags().SetInterspersed(false) // an error about a flag would repeat the credential
	return r.command(cmd, func(cmd *cobra.Command, s *shell.Session, args []string) error {
		return s.AddAuth(cmd.Context(), args[0], args[1])
	})
}
