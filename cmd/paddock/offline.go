package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/paddock/paddock/cmd/paddock/internal/shell"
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

// newByteProgress counts bytes towards total, or -1, on stderr if that is a terminal.
func newByteProgress(cmd *cobra.Command, total int64) *progressbar.ProgressBar {
	out := io.Discard
	if shell.IsTerminal(cmd.ErrOrStderr()) {
		out = cmd.ErrOrStderr()
	}
	return progressbar.NewOptions64(total,
		progressbar.OptionSetWriter(out),
		progressbar.OptionSetDescription(cmd.Name()),
		progressbar.OptionShowBytes(true),
		progressbar.OptionShowCount(),
		progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionSetSpinnerChangeInterval(0),
		progressbar.OptionClearOnFinish(),
	)
}

// meteredFS shows a job's reads and writes as its progress, and fails them once it is interrupted.
// It also opens pipes and standard input.
type meteredFS struct {
	vfs.OS
	ctx   context.Context
	bar   *progressbar.ProgressBar
	stdin io.Reader
}

func newMeteredFS(cmd *cobra.Command, bar *progressbar.ProgressBar) meteredFS {
	return meteredFS{ctx: cmd.Context(), bar: bar, stdin: cmd.InOrStdin()}
}

type meteredFile struct {
	vfs.File
	fs meteredFS
}

func (m meteredFS) Open(name string) (vfs.File, error) {
	if !namesStdin(name) && !isPipe(name) {
		return m.meter(m.OS.Open(name))
	}
	in, err := openStream(m.ctx, m.stdin, name)
	return m.meter(vfs.NewPipe(in), err)
}

func (m meteredFS) Create(name string) (vfs.File, error) { return m.meter(m.OS.Create(name)) }

func (m meteredFS) meter(file vfs.File, err error) (vfs.File, error) {
	if err != nil {
		return nil, err
	}
	return meteredFile{file, m}, nil
}

func (m meteredFS) count(transfer func([]byte, int64) (int, error), b []byte, offset int64) (int, error) {
	if err := m.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := transfer(b, offset)
	_ = m.bar.Add(n)
	return n, err
}

func (f meteredFile) ReadAt(b []byte, offset int64) (int, error) {
	return f.fs.count(f.File.ReadAt, b, offset)
}

func (f meteredFile) WriteAt(b []byte, offset int64) (int, error) {
	return f.fs.count(f.File.WriteAt, b, offset)
}
