package bench

import (
	"log/slog"
	"os"
	"runtime"

	"github.com/paddock/paddock/loadgen"
	"github.com/paddock/paddock/server"
)

const allocationsName = "allocations for 1,000 reads"

// allocations runs the server in this process, so the count includes the client's.
func allocations(t *trial) error {
	dir, err := os.MkdirTemp(t.options.Dir, "paddock-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	embedded, err := server.Start(server.Config{
		DataDir:       dir,
		ClientAddress: "127.0.0.1:0",
		Logger:        slog.New(slog.DiscardHandler),
	})
	if err != nil {
		return err
	}
	defer embedded.Close()
	return t.withData(&cluster{address: embedded.Addr()}, loadgen.DefaultData(), func(s subject) error {
		return t.inBothProtocols(func(t *trial) error {
			var before, after runtime.MemStats
			load := t.load(loadgen.Reads(1))
			load.OnStart = func() { runtime.ReadMemStats(&before) }
			load.OnEnd = func() { runtime.ReadMemStats(&after) }
			result, err := s.Run(t.ctx, load)
			if err != nil {
				return err
			}
			allocated := float64(after.Mallocs - before.Mallocs)
			t.record(allocationsName, count, 1000*allocated/float64(max(result.Operations, 1)))
			return result.Err()
		})
	})
}
