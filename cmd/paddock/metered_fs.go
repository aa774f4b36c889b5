package main

import (
	"context"
	"io"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/paddock/paddock/cmd/paddock/internal/shell"
	"github.com/paddock/paddock/internal/vfs"
)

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
