package main

import (
	"cmp"
	"context"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/paddock/paddock/cmd/paddock/internal/shell"
	"github.com/paddock/paddock/internal/offline"
)

func backupCommand() *cobra.Command {
	var o offline.BackupOptions
	var admin *shell.AdminPort
	var timeout time.Duration
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "backup --to FILE",
		Short:   "Copy a running server's data to a file, and verify it",
		Example: "  PADDOCK_AUTH=super:secret paddock backup --admin 127.0.0.1:8080 --to monday.backup",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if o.To == "" {
				return shell.Usagef("--to must name the file to write")
			}
			o.Auth = cmp.Or(o.Auth, os.Getenv("PADDOCK_AUTH"))
			if !strings.Contains(o.Auth, ":") {
				return shell.Usagef("a backup needs the super user: give user:password in PADDOCK_AUTH or --auth")
			}
			endpoint, secure, err := admin.Command("127.0.0.1", "snapshot")
			if err != nil {
				return err
			}
			o.URL = endpoint.String()
			o.TLS = secure
			o.Progress = func(size int64) io.Writer { return newByteProgress(cmd, size) }
			ctx, cancel := context.WithTimeout(cmd.Context(), timeout)
			defer cancel()
			result, err := offline.Backup(ctx, o)
			if err != nil {
				return err
			}
			return printJobResult(cmd, asJSON, "Wrote and verified", result)
		},
	}
	flags := cmd.Flags()
	const adminUsage = "the server's admin `port` on this machine, its host:port, or the URL of its commands"
	admin = registerAdminPort(cmd, adminUsage)
	flags.StringVar(&o.Auth, "auth", "", "the super user's `user:password`; PADDOCK_AUTH keeps it out of process lists")
	flags.StringVar(&o.To, "to", "", "`file` to write")
	flags.BoolVar(&o.Force, "force", false, "replace the file if it exists")
	flags.DurationVar(&timeout, "timeout", time.Hour, "give up if the copy takes longer")
	flags.BoolVar(&asJSON, "json", false, "print the result as JSON")
	return cmd
}
