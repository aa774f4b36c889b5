//go:build chaos && linux

package chaos

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"

	"github.com/paddock/paddock/client"
)

// pipeline sends bursts of writes and reads to a node that belongs to its session.
func (l *workload) pipeline(w *worker) step {
	var owner *client.Client
	var history *[]request
	var value int
	return func(ctx context.Context, c *client.Client) (failed error) {
		path := fmt.Sprintf("/order/%x", c.Session().ID)
		if c != owner {
			if _, err := c.Create(ctx, path, []byte("0")); err != nil && !errors.Is(err, client.ErrNodeExists) {
				return err
			}
			owner, history = c, new([]request)
			l.sessions.add(history)
		}
		var answers []func() (request, error)
		for range 1 + w.rng.IntN(10) {
			if w.rng.IntN(2) == 0 {
				value++
				written := value
				f := c.SetAsync(ctx, path, []byte(strconv.Itoa(value)), client.AnyVersion)
				answers = append(answers, func() (request, error) {
					stat, err := f.Wait(ctx)
					return request{true, outcomeOf(err), written, stat.Version, stat.Mzxid}, err
				})
			} else {
				f := c.GetAsync(ctx, path)
				answers = append(answers, func() (request, error) {
					node, err := f.Wait(ctx)
					if errors.Is(err, client.ErrNoNode) { // record it, so that the checker reports the missing node
						err = nil
					}
					return request{false, outcomeOf(err), number(string(node.Data)), node.Stat.Version, f.Zxid()}, err
				})
			}
		}
		for _, answer := range answers {
			r, err := answer()
			*history = append(*history, r)
			failed = errors.Join(failed, err)
		}
		return failed
	}
}

// number returns -1, which no checker accepts, for text that is not a number.
func number(text string) int {
	n, err := strconv.Atoi(text)
	if err != nil {
		return -1
	}
	return n
}

func (l *workload) appendToLedger(w *worker) step {
	count := 0
	return func(ctx context.Context, c *client.Client) error {
		count++
		name := fmt.Sprint(w.name, "-", count)
		_, err := c.Create(ctx, "/ledger/"+name, nil)
		l.ledger.add(entry{name, outcomeOf(err)})
		return err
	}
}

// A tree leaves the Go heap past 512 KiB of names and data, or 64 KiB of
// records. The ballast alone is more than both, so all churn is in mapped memory.
const (
	ballastNodes     = 1000
	ballastNodeBytes = 700
	churnBatch       = 40
)

func randomBytes(rng *rand.Rand, bytes int) []byte {
	data := make([]byte, bytes)
	for i := range data {
		data[i] = byte(rng.Uint32())
	}
	return data
}

// churn fills a parent in waves and empties it again, so that pages of memory are given back and reused.
func churn(w *worker) step {
	var toCreate, created int
	var toDelete []string
	return func(ctx context.Context, c *client.Client) (err error) {
		var ops []client.Op
		switch {
		case toCreate > 0:
			for ; toCreate > 0 && len(ops) < churnBatch; toCreate-- {
				created++
				size := oneOf(w.rng, 0, 100, 100, w.rng.IntN(400), w.rng.IntN(1<<w.rng.IntN(15)))
				ops = append(ops, client.CreateOp(fmt.Sprint("/churn/", created), randomBytes(w.rng, size)))
			}
		case len(toDelete) > 0:
			for ; len(toDelete) > 0 && len(ops) < churnBatch; toDelete = toDelete[1:] {
				ops = append(ops, client.DeleteOp("/churn/"+toDelete[0], client.AnyVersion))
			}
		default:
			toDelete, err = c.Children(ctx, "/churn")
			if err == nil && len(toDelete) == 0 {
				toCreate = oneOf(w.rng, 3, 130, 700, 3000)
			} else if w.rng.IntN(2) == 0 {
				w.rng.Shuffle(len(toDelete), func(i, j int) { toDelete[i], toDelete[j] = toDelete[j], toDelete[i] })
			}
			return err
		}
		_, err = c.Multi(ctx, ops...)
		return err
	}
}
