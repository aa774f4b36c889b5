package registertest

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/wire"
)

// The search is exponential in a register's writes of unknown outcome. The clients
// therefore move on to fresh registers as they go, and sooner after such a write.
const (
	registersInUse    = 3
	callsPerRegister  = 400
	unknownWriteCalls = 100 // a write of unknown outcome counts as this many calls
)

// Recorder gathers the history of many clients.
type Recorder struct {
	began   time.Time
	calls   atomic.Int64
	mu      sync.Mutex
	history []porcupine.Operation
}

// NewRecorder returns an empty history. Its registers are children of the root.
func NewRecorder() *Recorder { return &Recorder{began: time.Now()} }

// Len returns the number of calls recorded.
func (r *Recorder) Len() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.history)
}

// Check returns an error unless the history is linearizable. The clients must have stopped.
func (r *Recorder) Check(timeout time.Duration) error { return check(r.history, timeout) }

// Caller makes calls one at a time, through any number of sessions. It uses either Call or Read.
type Caller struct {
	recorder *Recorder
	id       int
	rng      *rand.Rand
	writes   int
	seen     map[int]int32 // the last version of each register that is known to exist
}

// NewCaller returns a caller, whose id must be its own.
func (r *Recorder) NewCaller(id int, rng *rand.Rand) *Caller {
	return &Caller{recorder: r, id: id, rng: rng, seen: map[int]int32{}}
}

func path(key int) string { return fmt.Sprint("/register", key) }

// Call makes a random call through c, and returns an error unless it learns the outcome.
func (k *Caller) Call(ctx context.Context, c *client.Client) error {
	in := call{key: k.pickKey(), version: -1}
	if _, exists := k.seen[in.key]; !exists {
		if _, err := c.Create(ctx, path(in.key), nil); err != nil && !errors.Is(err, client.ErrNodeExists) {
			return err
		}
		k.seen[in.key] = 0
	}
	switch k.rng.IntN(4) {
	case 0:
		in.version = k.seen[in.key]
		fallthrough
	case 1:
		k.writes++
		in.value = fmt.Sprint(k.id, ".", k.writes)
	}
	return k.record(ctx, c, in)
}

// Read is a Call that only reads. It does not first create the register, which would wait for a quorum.
func (k *Caller) Read(ctx context.Context, c *client.Client) error {
	return k.record(ctx, c, call{key: k.pickKey()})
}

func (k *Caller) pickKey() int {
	return int(k.recorder.calls.Add(1)/callsPerRegister) + k.rng.IntN(registersInUse)
}

func (k *Caller) record(ctx context.Context, c *client.Client, in call) error {
	r := k.recorder
	began := time.Since(r.began)
	out, err := k.perform(ctx, c, in)
	ended := time.Since(r.began)
	switch {
	case out.unknown:
		ended = math.MaxInt64
		r.calls.Add(unknownWriteCalls)
	case err != nil:
		return err
	case !out.refused:
		k.seen[in.key] = out.version
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.history = append(r.history, porcupine.Operation{
		ClientId: k.id,
		Input:    in,
		Call:     int64(began),
		Output:   out,
		Return:   int64(ended),
	})
	return err
}

func (k *Caller) perform(ctx context.Context, c *client.Client, in call) (outcome, error) {
	var node client.Node
	var err error
	switch {
	case in.value != "":
		stat, err := c.Set(ctx, path(in.key), []byte(in.value), in.version)
		if errors.Is(err, client.ErrBadVersion) {
			return outcome{refused: true}, nil
		}
		unknown := errors.Is(err, client.ErrOutcomeUnknown)
		return outcome{register: register{version: stat.Version}, unknown: unknown}, err
	case c.Protocol() == wire.Native && k.rng.IntN(2) == 0:
		node, err = c.Get(ctx, path(in.key), client.Linearizable())
	default:
		synced := c.SyncAsync(ctx)
		node, err = c.Get(ctx, path(in.key))
		if err := synced.Err(ctx); err != nil {
			return outcome{}, err
		}
	}
	if errors.Is(err, client.ErrNoNode) { // as good as unwritten
		err = nil
	}
	return outcome{register: register{string(node.Data), node.Stat.Version}}, err
}
