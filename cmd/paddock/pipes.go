package main

import (
	"context"
	"io"
	"os"

	"github.com/paddock/paddock/cmd/paddock/internal/shell"
)

const stdinPath = "/dev/stdin"

// pathOfInput gives standard input a name that messages can use.
func pathOfInput(name string) string {
	if name == "-" {
		return stdinPath
	}
	return name
}

func namesStdin(name string) bool { return name == stdinPath || name == "/dev/fd/0" }

func namesStdout(name string) bool {
	return name == "-" || name == "/dev/stdout" || name == "/dev/fd/1"
}

// isPipe reports whether path is something that can only be read or written in order, and must not be replaced.
func isPipe(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode()&(os.ModeNamedPipe|os.ModeCharDevice) != 0
}

// openStream opens standard input or a pipe, so that a read ends when ctx does.
func openStream(ctx context.Context, stdin io.Reader, name string) (io.ReadCloser, error) {
	if namesStdin(name) && stdin == nil {
		return nil, shell.Usagef("standard input carries the shell's commands: name a file")
	}
	if namesStdin(name) && shell.IsTerminal(stdin) {
		return nil, shell.Usagef("standard input is a terminal: redirect it, or name a file")
	}
	r, w := io.Pipe()
	stop := context.AfterFunc(ctx, func() { w.CloseWithError(context.Cause(ctx)) })
	go func() {
		defer stop()
		w.CloseWithError(copyStream(w, stdin, name))
	}()
	return r, nil
}

func copyStream(w io.Writer, in io.Reader, name string) error {
	if !namesStdin(name) {
		file, err := os.Open(name) // which waits for the pipe's writer
		if err != nil {
			return err
		}
		defer file.Close()
		in = file
	}
	_, err := io.Copy(w, in)
	return err
}
