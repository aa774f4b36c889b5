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
