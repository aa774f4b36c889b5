package bench

import (
	"errors"
	"io"
	"net"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// ceiling measures what no server can beat here.
func ceiling(t *trial) error {
	t.column = machine
	for _, probe := range []struct {
		name string
		run  func() (float64, error)
	}{
		{"loopback echo, one message at a time", func() (float64, error) { return t.echo(1, 1) }},
		{"loopback echo, 16 connections with 128 in flight", func() (float64, error) { return t.echo(16, 128) }},
		{"4 KiB write and fdatasync", func() (float64, error) { return t.flushes(4 << 10) }},
		{"256 KiB write and fdatasync", func() (float64, error) { return t.flushes(256 << 10) }},
	} {
		for range t.options.Runs {
			rate, err := probe.run()
			if err != nil {
				return err
			}
			t.record(probe.name, perSecond, rate)
		}
	}
	return nil
}

// echo returns the 100-byte messages a second that go out and come back, a window at a time.
func (t *trial) echo(connections, window int) (float64, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	defer listener.Close()
	var group errgroup.Group
	var messages atomic.Int64
	began := time.Now()
	for range connections {
		near, err := net.Dial("tcp", listener.Addr().String())
		if err != nil {
			return 0, err
		}
		defer near.Close()
		far, err := listener.Accept()
		if err != nil {
			return 0, err
		}
		defer far.Close()
		// The wrappers hide splice, which no server could use.
		go func() { _, _ = io.Copy(struct{ io.Writer }{far}, struct{ io.Reader }{far}) }()
		group.Go(func() error {
			buffer := make([]byte, 100*window)
			for time.Since(began) < t.options.Duration {
				_, writeErr := near.Write(buffer)
				_, readErr := io.ReadFull(near, buffer)
				if err := errors.Join(writeErr, readErr, t.ctx.Err()); err != nil {
					return err
				}
				messages.Add(int64(window))
			}
			return nil
		})
	}
	err = group.Wait()
	return float64(messages.Load()) / time.Since(began).Seconds(), err
}

// flushes returns the durable writes a second, over blocks that already exist.
func (t *trial) flushes(size int) (float64, error) {
	const fileBytes = 16 << 20
	file, err := os.CreateTemp(t.options.Dir, "paddock-bench-")
	if err != nil {
		return 0, err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	block := make([]byte, size)
	for offset := 0; offset < fileBytes && err == nil; offset += size {
		_, err = file.Write(block)
	}
	err = errors.Join(err, file.Sync())
	began := time.Now()
	done := 0
	for ; err == nil && time.Since(began) < t.options.Duration; done++ {
		_, err = file.WriteAt(block, int64(done*size%fileBytes))
		err = errors.Join(err, syncData(file), t.ctx.Err())
	}
	return float64(done) / time.Since(began).Seconds(), err
}
