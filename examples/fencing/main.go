// Fencing pauses the holder of a lock until another has taken it, and shows the
// paused holder's late writes being refused, by Paddock and by a store elsewhere.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/recipe"
	"github.com/paddock/paddock/examples/internal/demo"
)

func main() { demo.Main(run) }

func run(ctx context.Context, address string, out io.Writer) error {
	// The third client stands for the connections that outlive a pause.
	var clients [3]*client.Client
	for i, timeout := range []time.Duration{2 * time.Second, time.Minute, time.Minute} {
		c, err := client.Connect(ctx, address, client.WithSessionTimeout(timeout))
		if err != nil {
			return err
		}
		defer c.Close()
		clients[i] = c
	}
	a := clients[0]
	b := clients[1]
	data := clients[2]
	if _, err := data.Create(ctx, "/report", nil); err != nil {
		return err
	}
	var disk store
	write := func(who string, hold *recipe.Hold) error {
		_, err := data.Multi(ctx, hold.Fence(), client.SetOp("/report", []byte(who), client.AnyVersion))
		if err != nil && !errors.Is(err, client.ErrFenced) {
			return err
		}
		stored := disk.write(hold.Token(), who)
		fmt.Fprintf(out, "%s writes: Paddock %s, the disk %s\n", who, verdict(err == nil), verdict(stored))
		return nil
	}

	first, err := recipe.NewMutex(a, "/locks/report").Lock(ctx)
	if err != nil {
		return err
	}
	fmt.Fprintln(out, "A holds the lock with token", first.Token())
	if err := write("A", first); err != nil {
		return err
	}

	fmt.Fprintln(out, "A pauses just before another write, and its session expires")
	a.Detach() // the server hears nothing more, as from a stopped process
	second, err := recipe.NewMutex(b, "/locks/report").Lock(ctx)
	if err != nil {
		return err
	}
	fmt.Fprintln(out, "B holds the lock with token", second.Token())
	if err := write("B", second); err != nil {
		return err
	}

	fmt.Fprintln(out, "A wakes up")
	if err := write("A", first); err != nil {
		return err
	}
	report, err := data.Get(ctx, "/report")
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "the report is by %s in Paddock, and by %s on the disk\n", report.Data, disk.value)
	return second.Release(ctx)
}

// store is a system outside Paddock that refuses a token below the greatest it has seen.
type store struct {
	token int64
	value string
}

func (s *store) write(token int64, value string) bool {
	if token < s.token {
		return false
	}
	s.token, s.value = token, value
	return true
}

func verdict(accepted bool) string {
	if accepted {
		return "accepts"
	}
	return "refuses"
}
