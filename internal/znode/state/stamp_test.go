package state_test

import (
	"fmt"
	"testing"

	"github.com/paddock/paddock/internal/testkit/statetest"
	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/internal/znode/tree"
	"github.com/paddock/paddock/wire"
)

// visible returns all that a client can read of a node.
func visible(s *state.State, path string) string {
	r := s.Tree.Find([]byte(path))
	if r == 0 {
		return ""
	}
	var stat wire.Stat
	s.Stat(r, &stat)
	text := fmt.Sprintf("%+v %q %q", stat, s.Data(r), s.Tree.ACL(r))
	for name := range s.Tree.Children(r, nil) {
		text += "/" + string(name)
	}
	return text
}

func TestStampHoldsExactlyWhileANodeLooksTheSame(t *testing.T) {
	type read struct {
		path, seen string
		stamp      tree.Stamp
	}
	outcomes := map[bool]int{}
	for seed := range uint64(10) {
		h, s := statetest.NewHistory(seed), state.New()
		for range 100 {
			var reads []read
			for path, r := range s.Tree.Walk([]byte("/"), nil) {
				if stamp := s.Stamp(r); stamp != (tree.Stamp{}) {
					reads = append(reads, read{string(path), visible(s, string(path)), stamp})
				}
			}
			must(t, s.ApplyBatch(h.Next()))
			for _, old := range reads {
				now := visible(s, old.path)
				unchanged := s.Tree.Unchanged(old.stamp)
				if unchanged != (now == old.seen) {
					t.Fatalf("seed %d: Unchanged is %v for %s, which was\n%s and is\n%s", seed, unchanged, old.path, old.seen, now)
				}
				outcomes[unchanged]++
			}
		}
		s.Close()
	}
	if outcomes[true] < 100 || outcomes[false] < 100 {
		t.Errorf("the histories gave only %v", outcomes)
	}
}

func TestComputedNodeHasNoStamp(t *testing.T) {
	s := withSession(t, create("/zookeeper/quota/p", ""), create("/zookeeper/quota/p/zookeeper_stats", ""), create("/zookeeper_stats", ""))
	for path, want := range map[string]bool{"/zookeeper/quota/p/zookeeper_stats": false, "/missing": false, "/zookeeper_stats": true} {
		if got := s.Stamp(s.Tree.Find([]byte(path))) != (tree.Stamp{}); got != want {
			t.Errorf("%s has a stamp: %v", path, got)
		}
	}
}
