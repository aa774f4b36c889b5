package read

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

const lister, stranger = 1, 2

// twins are a state, and a plain map with the owner of each of its ephemerals.
type twins struct {
	state  *state.State
	owners map[string]int64
	rng    *rand.Rand
}

func newTwins(seed uint64) *twins {
	w := &twins{state: state.New(), owners: map[string]int64{}, rng: rand.New(rand.NewPCG(seed, 0))}
	w.apply(txn.Txn{Kind: txn.OpenSession, Session: lister, Generation: 1})
	w.apply(txn.Txn{Kind: txn.OpenSession, Session: stranger, Generation: 1})
	for _, parent := range []string{"/p", "/q"} {
		w.apply(txn.Txn{Changes: []txn.Change{{Op: wire.OpCreate, Path: []byte(parent)}}})
	}
	for range 150 {
		w.change(lister)
	}
	return w
}

func (w *twins) apply(t txn.Txn) {
	t.Zxid = w.state.Zxid + 1
	w.state.Apply(&t, nil)
}

// change creates a random node for owner, or else sets or deletes it.
func (w *twins) change(owner int64) *txn.Change {
	path := fmt.Sprintf("/%c/%d", 'p'+w.rng.IntN(2), w.rng.IntN(50))
	change := txn.Change{Path: []byte(path)}
	switch {
	case w.owners[path] == 0:
		change.Op = wire.OpCreate
		change.Lifetime = txn.Ephemeral
		change.Owner = owner
		w.owners[path] = owner
	case w.rng.IntN(3) == 0:
		change.Op = wire.OpSetData
	default:
		change.Op = wire.OpDelete
		delete(w.owners, path)
	}
	w.apply(txn.Txn{Changes: []txn.Change{change}})
	return &change
}

func (w *twins) naiveNames(req *wire.Request) (names []string) {
	for path, owner := range w.owners {
		rest, isWithin := strings.CutPrefix(path, string(req.Path))
		switch {
		case isWithin && req.Op == wire.OpGetChildren:
			names = append(names, rest[1:])
		case isWithin && owner == lister:
			names = append(names, path)
		}
	}
	slices.Sort(names)
	return names
}

func TestListingOfAChangingStateMatchesANaiveTwin(t *testing.T) {
	requests := []wire.Request{
		{Op: wire.OpGetChildren, Path: []byte("/p")},
		{Op: wire.OpGetChildren, Path: []byte("/missing")},
		{Op: wire.OpGetEphemerals, Path: []byte("/")},
		{Op: wire.OpGetEphemerals, Path: []byte("/p/1")},
	}
	for seed := range uint64(400) {
		w := newTwins(seed)
		req := &requests[seed%4]
		l := NewListing(&Caller{Session: lister}, req)
		// Changes are observed late, as by a lane whose cursor is behind the state.
		var changes []*txn.Change
		churn := w.rng.IntN(4)
		limit := 1 + w.rng.IntN(8)
		for visited := limit; visited > 0; {
			visited = l.Gather(w.state, limit)
			if visited > limit {
				t.Fatalf("seed %d: one hold visited %d nodes, with a limit of %d", seed, visited, limit)
			}
			for range min(churn, 100-len(changes)) {
				changes = append(changes, w.change(stranger))
			}
		}
		for done := false; !done; {
			done = l.Sort()
		}
		for _, change := range changes {
			l.Observe(change)
		}

		got, want := fmt.Sprintf("%s", l.Names()), fmt.Sprint(w.naiveNames(req))
		if got != want {
			t.Fatalf("seed %d: %v %s gave\n%s, want\n%s", seed, req.Op, req.Path, got, want)
		}
		w.state.Close()
	}
}
