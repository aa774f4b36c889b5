package member

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// ConfigPath is the node that shows the membership to clients.
const ConfigPath = "/zookeeper/config"

// maxMembers bounds a set, voters and observers together.
const maxMembers = 255

var errTooMany = fmt.Errorf("an ensemble has at most %d members", maxMembers)

// Set is the membership of an ensemble. A standalone server's set is one
// Member with no Host.
type Set struct {
	Ensemble uint64   // tells ensembles apart
	Version  int64    // the zxid of the change that made this set; but see Growing
	Members  []Member // sorted by ID; shared between copies, so never modified
	Level    Level
	Records  []Record // from LevelFolders on; sorted by server, and shared likewise
}

// NewSet sorts a copy of members, and refuses a repeated id or peer address.
func NewSet(members []Member) (Set, error) {
	if len(members) > maxMembers {
		return Set{}, errTooMany
	}
	sorted := slices.SortedFunc(slices.Values(members), byID)
	owners := make(map[string]uint64, len(sorted))
	for i, m := range sorted {
		if i > 0 && sorted[i-1].ID == m.ID {
			return Set{}, fmt.Errorf("server.%d is listed twice", m.ID)
		}
		address := strings.ToLower(m.PeerAddress())
		if owner, taken := owners[address]; taken {
			return Set{}, fmt.Errorf("server.%d and server.%d both have the address %s", owner, m.ID, address)
		}
		owners[address] = m.ID
	}
	return Set{Members: sorted}, nil
}

func byID(a, b Member) int { return cmp.Compare(a.ID, b.ID) }

// Find returns the member with this id.
func (s Set) Find(id uint64) (Member, bool) {
	for i := range s.Members {
		if s.Members[i].ID == id {
			return s.Members[i], true
		}
	}
	return Member{}, false
}

// IsVoter reports whether id is a member that is not an observer.
func (s Set) IsVoter(id uint64) bool {
	m, found := s.Find(id)
	return found && !m.Observer
}

// Voters returns the voters' ids in rising order.
func (s Set) Voters() []uint64 {
	var ids []uint64
	for _, m := range s.Members {
		if !m.Observer {
			ids = append(ids, m.ID)
		}
	}
	return ids
}

// HasQuorum reports whether counts is true for more than half of the voters.
func (s Set) HasQuorum(counts func(id uint64) bool) bool {
	voters, counted := 0, 0
	for i := range s.Members {
		if m := &s.Members[i]; !m.Observer {
			voters++
			if counts(m.ID) {
				counted++
			}
		}
	}
	return 2*counted > voters
}

// SameVoters reports whether both sets have the same voters, at whatever addresses.
func (s Set) SameVoters(other Set) bool {
	return slices.Equal(s.Voters(), other.Voters())
}

// SameRoles reports whether both sets have the same voters and observers, at whatever addresses.
func (s Set) SameRoles(other Set) bool {
	return slices.EqualFunc(s.Members, other.Members, func(a, b Member) bool {
		return a.ID == b.ID && a.Observer == b.Observer
	})
}

// Roles names the voters and any observers, for messages.
func (s Set) Roles() string {
	var observers []uint64
	for _, m := range s.Members {
		if m.Observer {
			observers = append(observers, m.ID)
		}
	}
	if len(observers) == 0 {
		return fmt.Sprintf("the voters %v", s.Voters())
	}
	return fmt.Sprintf("the voters %v and the observers %v", s.Voters(), observers)
}

// WithHostsFrom returns s with each wildcard host replaced by the one that other gives that member.
func (s Set) WithHostsFrom(other Set) Set {
	for i, m := range s.Members {
		if named, _ := other.Find(m.ID); m.Wildcard() && named.Host != "" && !named.Wildcard() {
			s.Members = slices.Clone(s.Members)
			s.Members[i].Host = named.Host
		}
	}
	return s
}

// Growing reports whether a stored set is still on its way from a standalone
// server to the listed servers. Until then the lines count, with reconfig on too.
func (s Set) Growing() bool { return s.Ensemble != 0 && s.Version == 0 }

// Standalone reports whether the set is that of a server without peers.
func (s Set) Standalone() bool {
	return len(s.Members) == 1 && s.Members[0].Host == ""
}

// Text is the content of /zookeeper/config: empty, not nil, for a standalone server.
func (s Set) Text() []byte {
	text := []byte{}
	if s.Standalone() || len(s.Members) == 0 {
		return text
	}
	for _, m := range s.Members {
		text = fmt.Appendln(text, m)
	}
	return fmt.Appendf(text, "version=%x", uint64(s.Version))
}
