package shell

import (
	"context"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/paddock/paddock/internal/ensemble/member"
)

// serverView is a member, a server given on the command line, or both.
type serverView struct {
	member  *member.Member // nil if the membership does not have this address
	address string         // empty if the membership does not tell it
	report
}

// survey is the state of an ensemble, as far as it can be seen.
type survey struct {
	servers       []serverView
	membershipErr error // why the membership could not be read from servers that serve
}

func (v survey) leader() (serverView, bool) {
	i := slices.IndexFunc(v.servers, func(s serverView) bool { return s.mode == "leader" })
	if i < 0 {
		return serverView{}, false
	}
	return v.servers[i], true
}

// survey asks the given servers, and then the members that they name.
func (t Target) survey(ctx context.Context) (v survey, err error) {
	p, err := t.prober()
	if err != nil {
		return v, err
	}
	given, _ := t.addresses()
	p.probeAll(ctx, given)
	var members []member.Member
	serving := slices.DeleteFunc(slices.Clone(given), func(a string) bool { return !p.reports[a].inQuorum() })
	if len(serving) > 0 {
		t.Server = strings.Join(serving, ",")
		members, v.membershipErr = t.readMembers(ctx)
	}

	// Ask the given servers again too: opening the session that read the membership advanced their zxids.
	var ask []string
	for i, m := range members {
		address := t.clientAddress(m, members)
		v.servers = append(v.servers, serverView{member: &members[i], address: address})
		if address != "" {
			ask = append(ask, address)
		}
	}
	ask = append(ask, given...)
	slices.Sort(ask)
	ask = slices.Compact(ask)
	p.probeAll(ctx, slices.DeleteFunc(slices.Clone(ask), func(a string) bool { return p.reports[a].err != nil }))
	// Followers are asked after the leader, so that writes in between do not look like lag.
	notFollowing := func(a string) bool { return p.reports[a].mode != "follower" && p.reports[a].mode != "observer" }
	p.probeAll(ctx, slices.DeleteFunc(ask, notFollowing))
	for i, s := range v.servers {
		v.servers[i].report = p.reports[s.address]
	}
	for _, address := range given {
		v.addGiven(ctx, p, address, members)
	}
	v.dropMembersSeenByAddress()
	return v, ctx.Err()
}

// addGiven lists a server of the command line, unless it is listed already. v.servers begins with members.
func (v *survey) addGiven(ctx context.Context, p *prober, address string, members []member.Member) {
	r := p.reports[address]
	sameServer := func(s serverView) bool { return s.address == address || r.remote != "" && s.remote == r.remote }
	if slices.ContainsFunc(v.servers, sameServer) {
		return
	}
	// The membership lacks this address, but may have the server: behind a proxy, or with no client port.
	i := -1
	if r.inQuorum() && len(members) > 0 {
		id, known := p.identify(ctx, address)
		i = slices.IndexFunc(members, func(m member.Member) bool { return known && m.ID == id })
	}
	if i < 0 {
		v.servers = append(v.servers, serverView{address: address, report: r})
	} else if !v.servers[i].inQuorum() {
		v.servers[i].address = address
		v.servers[i].report = r
	}
}

// dropMembersSeenByAddress avoids listing a server twice. If as many unmatched
// servers were given as there are members of unknown address, they are those members.
func (v *survey) dropMembersSeenByAddress() {
	unknown := 0
	for _, s := range v.servers {
		if s.address == "" {
			unknown++
		} else if s.member == nil {
			unknown--
		}
	}
	if unknown <= 0 {
		v.servers = slices.DeleteFunc(v.servers, func(s serverView) bool { return s.address == "" })
	}
}

func (t Target) readMembers(ctx context.Context) (members []member.Member, err error) {
	s := Session{Target: t}
	defer s.Close()
	err = s.do(ctx, func(c *call) error {
		set, err := c.members()
		members = set.Members
		return err
	})
	return members, err
}

// clientAddress is where m serves clients, or "". A line without a client port,
// or any line when TLS is used, is taken to mean the port of the first server
// given, unless members share the host.
func (t *Target) clientAddress(m member.Member, all []member.Member) string {
	host := m.ClientHost
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = m.Host
	}
	if m.ClientPort != 0 && !t.usesTLS() {
		return net.JoinHostPort(host, strconv.Itoa(m.ClientPort))
	}
	given, err := t.addresses()
	sharesHost := func(other member.Member) bool { return other.ID != m.ID && other.Host == m.Host }
	if err != nil || m.Wildcard() || slices.ContainsFunc(all, sharesHost) {
		return ""
	}
	_, port, _ := net.SplitHostPort(given[0])
	return net.JoinHostPort(host, port)
}
