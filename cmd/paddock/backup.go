package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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
	var series backupSeries
	cmd := &cobra.Command{
		Use:   "backup --to FILE",
		Short: "Copy a running server's data to a file, and verify it",
		Example: `  PADDOCK_AUTH=super:secret paddock backup --admin 127.0.0.1:8080 --to monday.backup
  paddock backup --to - | ssh vault 'cat > monday.backup'`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := series.choose(&o.To); err != nil {
				return err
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
			late := fmt.Errorf("the backup took over %v (--timeout)", timeout)
			ctx, cancel := context.WithTimeoutCause(cmd.Context(), timeout, late)
			defer cancel()
			result, report, err := backUp(ctx, cmd, o)
			if err != nil {
				return err
			}
			if err := series.trim(&result); err != nil {
				return err
			}
			return printJobResult(report, asJSON, "Wrote and verified", result)
		},
	}
	flags := cmd.Flags()
	const adminUsage = "the server's admin `port` on this machine, its host:port, or the URL of its commands"
	admin = registerAdminPort(cmd, shell.DefaultAdminPort, adminUsage)
	flags.StringVar(&o.Auth, "auth", "", "the super user's `user:password`; PADDOCK_AUTH keeps it out of process lists")
	flags.StringVar(&o.To, "to", "", "`file` or pipe to write; - is standard output")
	series.register(cmd)
	flags.BoolVar(&o.Force, "force", false, "replace the file if it exists")
	flags.DurationVar(&timeout, "timeout", time.Hour, "give up if the copy takes longer")
	flags.BoolVar(&asJSON, "json", false, "print the result as JSON")
	return cmd
}

// backUp also returns where its result may be printed.
func backUp(ctx context.Context, cmd *cobra.Command, o offline.BackupOptions) (offline.Result, io.Writer, error) {
	stdout := cmd.OutOrStdout()
	switch {
	case namesStdout(o.To):
		if shell.IsTerminal(stdout) {
			return offline.Result{}, nil, shell.Usagef("a backup is binary: redirect standard output, or name a file")
		}
		result, err := shell.Interruptibly(ctx, func() (offline.Result, error) { return offline.BackupTo(ctx, o, stdout) })
		return result, cmd.ErrOrStderr(), err
	case isPipe(o.To):
		result, err := shell.Interruptibly(ctx, func() (offline.Result, error) { return backUpToPipe(ctx, o) })
		return result, stdout, err
	}
	result, err := offline.Backup(ctx, o)
	return result, stdout, err
}

func backUpToPipe(ctx context.Context, o offline.BackupOptions) (offline.Result, error) {
	pipe, err := os.OpenFile(o.To, os.O_WRONLY, 0) // which waits for the pipe's reader
	if err != nil {
		return offline.Result{}, err
	}
	result, err := offline.BackupTo(ctx, o, pipe)
	return result, errors.Join(err, pipe.Close())
}
