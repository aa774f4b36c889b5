package member

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Reconfigure returns the set that a ZooKeeper reconfig request asks for. A
// non-nil members replaces the membership; otherwise leaving and then joining
// are applied. The result differs from s only in its Members.
func (s Set) Reconfigure(joining, leaving, members []byte, minVoters int) (Set, error) {
	var list []Member
	var err error
	if members != nil {
		list, err = parseLines(members)
	} else {
		list, err = s.changed(joining, leaving)
	}
	if err != nil {
		return Set{}, err
	}
	target, err := NewSet(list)
	if err != nil {
		return Set{}, err
	}
	for _, m := range target.Members {
		if old, _ := s.Find(m.ID); m.Wildcard() && old.Host != m.Host {
			return Set{}, fmt.Errorf("server.%d has the host %s, which its peers cannot dial", m.ID, m.Host)
		}
	}
	minVoters = max(minVoters, 1)
	if voters := len(target.Voters()); voters < minVoters {
		return Set{}, fmt.Errorf("the new membership has %d voters, and needs at least %d", voters, minVoters)
	}
	s.Members = target.Members
	return s, nil
}

func (s Set) changed(joining, leaving []byte) ([]Member, error) {
	if s.Standalone() {
		return nil, errors.New("a standalone server has no membership to change")
	}
	kept := make(map[uint64]Member, len(s.Members))
	for _, m := range s.Members {
		kept[m.ID] = m
	}
	for item := range strings.SplitSeq(string(leaving), ",") {
		if strings.TrimSpace(item) == "" {
			continue
		}
		id, err := ParseID(item)
		if err != nil {
			return nil, err
		}
		delete(kept, id)
	}
	joiners, err := parseLines(joining)
	if err != nil {
		return nil, err
	}
	for _, m := range joiners {
		if m.ClientPort == 0 {
			return nil, fmt.Errorf("server.%d must name its client port to join, as in \";2181\"", m.ID)
		}
		kept[m.ID] = m
	}
	return slices.Collect(maps.Values(kept)), nil
}

// parseLines reads a list of member lines. It skips a version line, so that
// the content of /zookeeper/config can be edited and sent back.
func parseLines(list []byte) ([]Member, error) {
	var members []Member
	for line := range strings.FieldsFuncSeq(string(list), func(r rune) bool { return r == ',' || r == '\n' }) {
		line = strings.TrimSpace(line)
		if line == "" || strings.HasPrefix(line, "version=") {
			continue
		}
		if len(members) == maxMembers {
			return nil, errTooMany
		}
		m, err := ParseLine(line)
		if err != nil {
			return nil, err
		}
		members = append(members, m)
	}
	return members, nil
}

// StepToward returns the next set on the way to target. Its voters differ from
// those of s by at most one, so that any two quorums of the two overlap. Voters
// are added before any is removed, and the leader is removed last. Changes to
// observers and addresses come with the last step. The result differs from s
// only in its Members.
func (s Set) StepToward(target Set, leader uint64) (next Set, last bool) {
	var changes []uint64
	for _, id := range target.Voters() {
		if !s.IsVoter(id) {
			changes = append(changes, id)
		}
	}
	for _, id := range s.Voters() {
		if id != leader && !target.IsVoter(id) {
			changes = append(changes, id)
		}
	}
	if s.IsVoter(leader) && !target.IsVoter(leader) {
		changes = append(changes, leader)
	}

	next = s
	next.Members = target.Members
	if len(changes) <= 1 {
		return next, true
	}
	id := changes[0]
	next.Members = slices.DeleteFunc(slices.Clone(s.Members), func(m Member) bool { return m.ID == id })
	if m, stays := target.Find(id); stays {
		next.Members = append(next.Members, m)
		slices.SortFunc(next.Members, byID)
	}
	return next, false
}
