// Package demo gives each example a throwaway server of its own.
package demo

import (
	"context"
	"io"
	"log"
	"log/slog"
	"os"
	"time"

	"github.com/paddock/paddock/server"
)

// Example is a program that uses the server at address.
type Example func(ctx context.Context, address string, out io.Writer) error

// Main runs an example as the whole of a process.
func Main(example Example) {
	if err := Run(context.Background(), os.Stdout, example); err != nil {
		log.Fatal(err)
	}
}

// Run embeds a server in a temporary folder for as long as the example runs.
func Run(ctx context.Context, out io.Writer, example Example) error {
	dir, err := os.MkdirTemp("", "paddock")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	s, err := server.Start(server.Config{
		DataDir:           dir,
		ClientAddress:     "127.0.0.1:0",
		Logger:            slog.New(slog.DiscardHandler),
		MinSessionTimeout: time.Second, // so that a crash is noticed soon
	})
	if err != nil {
		return err
	}
	defer s.Close()
	return example(ctx, s.Addr(), out)
}
