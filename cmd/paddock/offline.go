package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"

	"github.com/paddock/paddock/internal/ensemble/store"
	"github.com/paddock/paddock/internal/offline"
	"github.com/paddock/paddock/internal/vfs"
	"github.com/paddock/paddock/server"
)

// folderJob is what the commands that work on a stopped server's folders share.
type folderJob struct {
	settings
	json bool
}

func (j *folderJob) register(cmd *cobra.Command) {
	j.settings.register(cmd)
	cmd.Flags().BoolVar(&j.json, "json", false, "print the result as JSON")
}

// folderWork is what one such command does to the folders.
type folderWork func(store.Folders, *slog.Logger) (offline.Result, error)

// run does a job on the configured folders. done says what has happened to the result's path.
func (j *folderJob) run(cmd *cobra.Command, done string, job folderWork) error {
	cfg, err := j.load(cmd)
	if err != nil {
		return err
	}
	bar := newByteProgress(cmd, -1)
	result, err := job(foldersOf(cfg, newMeteredFS(cmd, bar)), cfg.Logger)
	_ = bar.Clear() // a failure to draw progress does not fail the job
	if err != nil {
		return cmp.Or(context.Cause(cmd.Context()), err)
	}
	return printJobResult(cmd.OutOrStdout(), j.json, done, result)
}

func foldersOf(cfg server.Config, fs vfs.FS) store.Folders {
	folders := store.Folders{FS: fs, DataDir: cfg.DataDir, LogDir: cfg.DataLogDir}
	if folders.LogDir == "" || vfs.SameDir(vfs.OS{}, folders.DataDir, folders.LogDir) {
		folders.LogDir = folders.DataDir
	}
	return folders
}

func printJobResult(out io.Writer, asJSON bool, done string, r offline.Result) error {
	if asJSON {
		return json.NewEncoder(out).Encode(r)
	}
	summary := fmt.Sprintf("%s %s: zxid %s, %d znodes, %d sessions.", done, r.Path, r.Zxid, r.Znodes, r.Sessions)
	_, err := fmt.Fprintln(out, strings.Join(append([]string{summary}, r.Notes...), "\n"))
	return err
}
