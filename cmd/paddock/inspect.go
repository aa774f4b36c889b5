package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/paddock/paddock/cmd/paddock/internal/shell"
	"github.com/paddock/paddock/internal/offline"
)

func inspectCommand() *cobra.Command {
	var inspector offline.Inspector
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "inspect PATH",
		Short: "Verify and print logs, snapshots and backups",
		Long: "Verify a data folder, a log folder or one file, and print a line for each thing found.\n" +
			"Given ZooKeeper's version-2, rehearse its import.\n" +
			"It changes nothing and may run beside a server. It exits 1 on damage, naming the file and the offset.",
		Example: `  paddock inspect /var/lib/paddock
  paddock inspect --transactions /var/lib/paddock | grep /locks
  paddock inspect --nodes --data --json monday.backup
  paddock inspect /var/lib/zookeeper/version-2`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			listing := inspector.Nodes || inspector.Transactions
			if inspector.Data && !listing {
				return shell.Usagef("--data needs --nodes or --transactions")
			}
			out := bufio.NewWriter(cmd.OutOrStdout())
			options := &slog.HandlerOptions{ReplaceAttr: asFinding}
			inspector.Out = slog.New(slog.NewTextHandler(out, options))
			if asJSON {
				inspector.Out = slog.New(slog.NewJSONHandler(out, options))
			}
			inspector.Logger = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
			bar := newByteProgress(cmd, -1)
			if listing {
				// The lines show the progress. An invisible bar, unlike a silent one, starts no goroutine.
				bar = progressbar.NewOptions(-1, progressbar.OptionSetVisibility(false), progressbar.OptionSetWriter(io.Discard))
			}
			inspector.FS = newMeteredFS(cmd, bar)
			err := inspector.Inspect(pathOfInput(args[0]))
			_ = bar.Clear() // a failure to draw progress does not fail the job
			return cmp.Or(context.Cause(cmd.Context()), errors.Join(err, out.Flush()))
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&inspector.Nodes, "nodes", false, "print the sessions and nodes of the newest snapshot")
	flags.BoolVar(&inspector.Transactions, "transactions", false, "print every transaction in the log")
	flags.BoolVar(&inspector.Data, "data", false, "print the nodes' data too: quoted, or base64 in JSON")
	flags.StringVar(&inspector.ZooKeeperLogDir, "data-log-dir", "", "with version-2: ZooKeeper's dataLogDir")
	flags.BoolVar(&asJSON, "json", false, "print one JSON object a line")
	return cmd
}

// asFinding turns a log record into a line of output.
func asFinding(_ []string, a slog.Attr) slog.Attr {
	switch {
	case a.Key == slog.LevelKey, a.Value.Kind() == slog.KindTime:
		return slog.Attr{}
	case a.Key == slog.MessageKey:
		a.Key = "kind"
	}
	return a
}
