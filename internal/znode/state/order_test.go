package state_test

import (
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/internal/znode/tree"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

// inSteps collects all that from yields, resuming after every seventh item.
func inSteps(from func(after tree.Ref) iter.Seq[tree.Ref]) (all []tree.Ref) {
	var after tree.Ref
	for more := true; more; {
		more = false
		for after = range from(after) {
			all = append(all, after)
			more = len(all)%7 == 0
			if more {
				break
			}
		}
	}
	return all
}

func TestNodeIteratorsResume(t *testing.T) {
	s := withSession(t)
	owners := []int64{math.MinInt64, -1, 2, math.MaxInt64}
	for _, id := range owners {
		apply(s, txn.Txn{Kind: txn.OpenSession, Session: id})
	}
	rng := rand.New(rand.NewPCG(1, 1))
	for range 6000 {
		c := create(fmt.Sprint("/n", rng.IntN(2000)), "")
		c.Lifetime = txn.Lifetime(rng.IntN(int(txn.TTL) + 1))
		c.Owner = owners[rng.IntN(len(owners))]
		if s.Tree.Find(c.Path) != 0 {
			c.Op = wire.OpDelete
		}
		apply(s, txn.Txn{Op: c.Op, Changes: []txn.Change{c}})
	}
	var expirable []tree.Ref
	owned := map[int64][]tree.Ref{}
	for _, r := range s.Tree.Children(tree.Root, nil) {
		switch m := s.Tree.Meta(r); m.Lifetime {
		case txn.Ephemeral:
			owned[m.Owner] = append(owned[m.Owner], r)
		case txn.Container, txn.TTL:
			expirable = append(expirable, r)
		}
	}
	slices.Sort(expirable)
	var readers sync.WaitGroup
	for _, id := range append(owners, 1) {
		readers.Go(func() {
			want := slices.Sorted(slices.Values(owned[id]))
			got := inSteps(func(after tree.Ref) iter.Seq[tree.Ref] { return s.EphemeralsAfter(id, after) })
			if !slices.Equal(got, want) || s.EphemeralCountOf(id) != len(want) {
				t.Errorf("session %d has %d ephemerals %v, want %v", id, s.EphemeralCountOf(id), got, want)
			}
			if got := inSteps(s.ExpirableAfter); !slices.Equal(got, expirable) {
				t.Errorf("the expirable nodes are %v, want %v", got, expirable)
			}
		})
	}
	readers.Wait()
}

func TestSessionsAfter(t *testing.T) {
	s := state.New()
	defer s.Close()
	for _, id := range []int64{7, math.MaxInt64, -3, 5, math.MinInt64} {
		apply(s, txn.Txn{Kind: txn.OpenSession, Session: id})
	}
	apply(s, txn.Txn{Kind: txn.CloseSession, Session: 5})
	for after, want := range map[int64][]int64{
		math.MinInt64: {math.MinInt64, -3, 7, math.MaxInt64},
		-3:            {7, math.MaxInt64},
		5:             {7, math.MaxInt64},
		math.MaxInt64: nil,
	} {
		var got []int64
		for session := range s.SessionsAfter(after) {
			got = append(got, session.ID)
		}
		if !slices.Equal(got, want) {
			t.Errorf("after %d come %v, want %v", after, got, want)
		}
	}
}
