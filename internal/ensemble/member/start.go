package member

import (
	"fmt"
	"slices"
	"strings"
)

const recoverRemedy = "if they are gone for good, start a new ensemble from this data with `paddock recover`"

// Start is what a server has when it starts: the membership in its data, and that in its configuration.
type Start struct {
	Self           uint64
	Stored, Listed Set
	Static         bool // reconfig is off
}

// Refusal returns why the server must not start, if so. A standalone server has no
// way to reach the other voters, and without them it may lack acknowledged writes.
func (s Start) Refusal() error {
	if !s.Listed.Standalone() || len(s.Stored.Members) == 0 || s.Stored.Standalone() || s.Stored.SameVoters(s.Listed) {
		return nil
	}
	const format = "the data belongs to an ensemble of the voters %v, but the configuration is for a standalone " +
		"server: restore the server.N lines, and remove the other voters while they run; %s"
	return fmt.Errorf(format, s.Stored.Voters(), recoverRemedy)
}

// Differences says, in sentences, how the two memberships differ and what comes of that.
func (s Start) Differences() []string {
	switch {
	case len(s.Stored.Members) == 0 || s.Stored.Standalone() && s.Listed.Standalone():
		return nil
	case s.Listed.Standalone():
		return []string{"the data has no other voter, so this server runs standalone"}
	case s.Stored.Standalone():
		return []string{s.firstVoter()}
	}
	var texts []string
	linesCount := s.Static || s.Stored.Growing()
	switch {
	case s.Stored.SameRoles(s.Listed):
	case linesCount:
		texts = s.resize()
	default:
		const format = "the data has %s, and the configuration lists %s. With reconfigEnabled the data decides: " +
			"change it with `paddock member add` and `paddock member remove`"
		texts = append(texts, fmt.Sprintf(format, s.Stored.Roles(), s.Listed.Roles()))
	}
	if moved := s.moved(); !linesCount && moved != "" {
		texts = append(texts, moved)
	}
	return texts
}

func (s Start) firstVoter() string {
	const format = "the data is a standalone server's, and the configuration lists %s. " +
		"This server becomes the first voter, and adds each of the others once it has caught up. Start them empty"
	text := fmt.Sprintf(format, s.Listed.Roles())
	if was := s.Stored.Members[0].ID; was != s.Self {
		text += fmt.Sprintf(". Its number changes from %d to %d, so it serves only once all of them run", was, s.Self)
	}
	return text
}

func (s Start) resize() []string {
	const format = "the data has %s, and the configuration lists %s. This server runs on the data's membership " +
		"until a majority of the voters %v list the same servers. The leader then changes one voter at a time"
	texts := []string{fmt.Sprintf(format, s.Stored.Roles(), s.Listed.Roles(), s.Stored.Voters())}
	if s.Stored.Level < LevelFolders {
		texts = append(texts, "nothing changes at feature level 0: first run this release on every member at once")
	}
	isListed := func(id uint64) bool {
		_, found := s.Listed.Find(id)
		return found
	}
	if !s.Stored.HasQuorum(isListed) {
		const format = "too few of the voters stay to agree on that. Keep the servers %v running, and first list " +
			"them as observers in every file; %s"
		texts = append(texts, fmt.Sprintf(format, slices.DeleteFunc(s.Stored.Voters(), isListed), recoverRemedy))
	}
	return texts
}

// moved names the members that the configuration gives another address. A wildcard host does not count as another.
func (s Start) moved() string {
	var pairs, lines []string
	for _, listed := range s.Listed.Members {
		stored, found := s.Stored.Find(listed.ID)
		if !found {
			continue
		}
		if listed.Wildcard() {
			listed.Host = stored.Host
		}
		if listed.PeerAddress() != stored.PeerAddress() {
			const format = "server %d is at %s in the data and at %s in the configuration"
			pairs = append(pairs, fmt.Sprintf(format, listed.ID, stored.PeerAddress(), listed.PeerAddress()))
			lines = append(lines, "'"+listed.String()+"'")
		}
	}
	if len(pairs) == 0 {
		return ""
	}
	const format = "%s. Both addresses are tried. If the configuration is right, run `paddock member add %s`"
	return fmt.Sprintf(format, strings.Join(pairs, ", "), strings.Join(lines, " "))
}
