package config

import (
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/paddock/paddock/internal/ensemble/member"
)

const (
	keyOracle = "oraclePath"
	// maxGroupedVoters bounds the comparison with a majority, which tries every subset of the voters.
	maxGroupedVoters = 15
)

// groups are ZooKeeper's hierarchical quorums. They are read only to see whether they amount to a majority.
type groups struct {
	groupOf map[uint64]string // by server
	weights map[uint64]int64  // 1 for a voter unless given
}

func (g *groups) parseGroup(name, text string) error {
	if g.groupOf == nil {
		g.groupOf = map[uint64]string{}
	}
	for field := range strings.SplitSeq(text, ":") {
		id, err := member.ParseID(field)
		if err != nil {
			return fmt.Errorf("group.%.40s: %w", name, err)
		}
		if _, isTaken := g.groupOf[id]; isTaken {
			return fmt.Errorf("group.%.40s: server %d is in a group already", name, id)
		}
		g.groupOf[id] = name
	}
	return nil
}

func (g *groups) parseWeight(server, text string) error {
	id, err := member.ParseID(server)
	if err != nil {
		return fmt.Errorf("weight.%.40s: %w", server, err)
	}
	weight, err := strconv.ParseUint(text, 10, 32)
	if err != nil {
		return fmt.Errorf("weight.%d: %.40q is not a whole number", id, text)
	}
	if g.weights == nil {
		g.weights = map[uint64]int64{}
	}
	g.weights[id] = int64(weight)
	return nil
}

// checkQuorums refuses groups, weights or an oracle, unless they give the same quorums as a plain majority.
func (l *loader) checkQuorums() error {
	if l.standalone() {
		return nil
	}
	set, err := l.MemberSet()
	if err != nil {
		return err
	}
	voters := set.Voters()
	if l.given[keyOracle] != "" && len(voters) == 2 {
		return errors.New(keyOracle + ": two voters cannot fail over by an oracle; add a third, or remove the key")
	}
	if len(l.groups.groupOf)+len(l.groups.weights) == 0 {
		return nil
	}
	if err := l.groups.equalMajorityOf(voters); err != nil {
		const remedy = "remove them, and make observers of the servers that should not vote"
		return fmt.Errorf("group.N and weight.N: only majority quorums are supported, and %w; %s", err, remedy)
	}
	l.infof("group.N and weight.N amount to a plain majority, which is used")
	return nil
}

func (g *groups) equalMajorityOf(voters []uint64) error {
	if len(voters) > maxGroupedVoters {
		return fmt.Errorf("those of over %d voters are not compared with one", maxGroupedVoters)
	}
	weights := map[uint64]int64{}
	for _, id := range voters {
		if _, isGrouped := g.groupOf[id]; !isGrouped {
			return fmt.Errorf("server %d is in no group", id)
		}
		weights[id] = 1
	}
	maps.Copy(weights, g.weights)
	totals := map[string]int64{}
	for id, group := range g.groupOf {
		if weights[id] > 0 {
			totals[group] += weights[id]
		}
	}
	for subset := range uint(1) << len(voters) {
		var present []uint64
		shares := map[string]int64{}
		for i, id := range voters {
			if subset>>i&1 == 1 {
				present = append(present, id)
				shares[g.groupOf[id]] += weights[id]
			}
		}
		if winsMostGroups(shares, totals) != (2*len(present) > len(voters)) {
			return fmt.Errorf("these differ from one over whether the servers %v are a quorum", present)
		}
	}
	return nil
}

// winsMostGroups is ZooKeeper's rule: most of the weight, in most of the groups that have any.
func winsMostGroups(shares, totals map[string]int64) bool {
	won := 0
	for group, share := range shares {
		if 2*share > totals[group] {
			won++
		}
	}
	return 2*won > len(totals)
}
