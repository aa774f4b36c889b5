package zab

import (
	"fmt"
	"slices"

	"github.com/paddock/paddock/internal/ensemble/member"
)

// Without reconfig, an operator resizes an ensemble by editing the server.N lines
// and restarting. A file never decides a quorum: each server runs on the membership
// in its log, and tells its leader what its file lists. Once a quorum of the voters
// list the same servers, the leader takes the steps that a reconfig would.

// Listing is what a server's configuration says of the membership.
type Listing struct {
	Set    member.Set
	Static bool
}

// ownListing is nil for a build that does not tell its leader.
func (n *Node) ownListing() *Listing {
	if n.cfg.Known < member.LevelFolders {
		return nil
	}
	return &n.listing
}

// listingOf returns the listing of this server or of a follower, or nil.
func (n *Node) listingOf(id uint64) *Listing {
	if id == n.cfg.ID {
		return n.ownListing()
	}
	if p := n.peer(id); p != nil && p.follower != nil {
		return p.follower.position.Listing
	}
	return nil
}

// asksFor reports whether a server's file lists the servers of set, and is meant to change the membership.
func (n *Node) asksFor(id uint64, set member.Set) bool {
	l := n.listingOf(id)
	return l != nil && (l.Static || n.log.Members().Growing()) && l.Set.SameRoles(set)
}

// agreedListing returns another membership than the present one, if a quorum asks for it.
func (n *Node) agreedListing() (member.Set, bool) {
	current := n.log.Members()
	isAgreed := func(l *Listing) bool {
		return l != nil && !l.Set.SameRoles(current) &&
			current.HasQuorum(func(id uint64) bool { return n.asksFor(id, l.Set) })
	}
	if isAgreed(n.ownListing()) {
		return n.cfg.Listed, true
	}
	for _, p := range n.peers {
		if f := p.follower; f != nil && isAgreed(f.position.Listing) {
			return f.position.Listing.Set, true
		}
	}
	return member.Set{}, false
}

// Contacts returns the servers to keep links to: the members, and those that a
// quorum asks for. A newcomer cannot call a leader that its file no longer lists.
func (n *Node) Contacts() []member.Member {
	contacts := n.Members().Members
	if n.role != Leading {
		return contacts
	}
	asked, _ := n.agreedListing()
	for _, m := range n.withoutWildcards(asked).Members {
		if _, isMember := n.Members().Find(m.ID); !isMember {
			contacts = append(slices.Clip(contacts), m)
		}
	}
	return contacts
}

// stepToListing returns the next membership on the way to the one that a quorum
// asks for, once that step is safe to take.
func (n *Node) stepToListing() (next member.Set, ok bool) {
	current := n.log.Members()
	// A server of the base level refuses to start on data that differs from its file.
	if current.Level < member.LevelFolders || !n.cfg.Static && !current.Growing() {
		return next, false
	}
	target, ok := n.agreedListing()
	if !ok {
		return next, false
	}
	// A newcomer that asks for something else would take the agreement's majority away.
	isReady := func(id uint64) bool {
		return n.IsSynced(id) && (current.IsVoter(id) || n.HasJoined(id) && n.asksFor(id, target))
	}
	next, _ = current.StepToward(n.withoutWildcards(target), n.cfg.ID, isReady)
	for _, id := range next.Voters() {
		if !current.IsVoter(id) && !isReady(id) {
			return next, false
		}
	}
	return next, next.HasQuorum(isReady)
}

// withoutWildcards replaces a host such as 0.0.0.0, by which a server names itself, with what others call it.
func (n *Node) withoutWildcards(set member.Set) member.Set {
	if !slices.ContainsFunc(set.Members, member.Member.Wildcard) {
		return set
	}
	set = set.WithHostsFrom(n.cfg.Listed)
	for _, p := range n.peers {
		if l := n.listingOf(p.id); l != nil {
			set = set.WithHostsFrom(l.Set)
		}
	}
	return set.WithHostsFrom(n.log.Members())
}

// openingMembers returns the membership with which this server opens its epoch. Its voters are the present ones.
func (n *Node) openingMembers() member.Set {
	set, listed := n.Members(), n.cfg.Listed
	fits := set.SameRoles(listed)
	if set.Level < member.LevelFolders || listed.Standalone() {
		fits = set.SameVoters(listed)
	}
	switch {
	case fits && (n.cfg.Static || set.Standalone() || listed.Standalone()):
		set.Members = listed.Members
	case set.Standalone():
		self, _ := listed.Find(n.cfg.ID)
		self.Observer = false
		set.Members = []member.Member{self}
	}
	if n.ownListing() == nil {
		return set
	}
	return n.withoutWildcards(set)
}

// renumbered reports whether the data is that of a standalone server with another
// number. One without a myid is server 0, and gets a myid only to join others.
func (n *Node) renumbered() bool {
	set := n.log.Members()
	return n.trusted && set.Standalone() && set.Members[0].ID != n.cfg.ID
}

// awaitedEmpty returns the listed servers that a renumbered one must yet see empty. Its
// data may have been copied to them, and each copy would take itself for the only voter.
func (n *Node) awaitedEmpty() (ids []uint64) {
	if !n.renumbered() {
		return nil
	}
	for _, m := range n.cfg.Listed.Members {
		p := n.peer(m.ID)
		isEmpty := p != nil && n.reachable(p) && (!p.status.Trusted || p.status.blank())
		if m.ID != n.cfg.ID && !isEmpty {
			ids = append(ids, m.ID)
		}
	}
	return ids
}

// unlistedObstacle explains the missing voters that the operator has taken out of the file, if there are any.
func (n *Node) unlistedObstacle(missing []uint64) string {
	unlisted := slices.DeleteFunc(missing, n.cfg.Listed.IsVoter)
	if len(unlisted) == 0 {
		return ""
	}
	const format = "; %v are not voters in the configuration, but count until a quorum has removed them: " +
		"start them, or if a majority is gone for good use `paddock recover`"
	return fmt.Sprintf(format, unlisted)
}
