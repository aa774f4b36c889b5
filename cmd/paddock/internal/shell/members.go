package shell

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/wire"
)

var errStandalone = errors.New("the server is standalone, so it has no membership to change")

// parseMembers reads the content of /zookeeper/config, which is empty on a standalone server.
func parseMembers(text []byte) (set member.Set, err error) {
	var members []member.Member
	for _, line := range strings.Fields(string(text)) {
		if !strings.HasPrefix(line, "server.") {
			continue
		}
		m, err := member.ParseLine(line)
		if err != nil {
			return set, fmt.Errorf("/zookeeper/config: %w", err)
		}
		members = append(members, m)
	}
	if len(members) == 0 {
		return set, nil
	}
	return member.NewSet(members)
}

func (c *call) members() (member.Set, error) {
	node, err := c.Membership(c.ctx)
	if err != nil {
		return member.Set{}, err
	}
	return parseMembers(node.Data)
}

// ListMembers prints the ensemble's server lines.
func (s *Session) ListMembers(ctx context.Context) error {
	return s.do(ctx, func(c *call) error {
		set, err := c.members()
		if err != nil {
			return err
		}
		if len(set.Members) == 0 {
			s.remark("the server is standalone")
		}
		return s.printMembers(c, set)
	})
}

func (s *Session) printMembers(c *call, set member.Set) error {
	type jsonMember struct {
		ID    uint64 `json:"id"`
		Voter bool   `json:"voter"`
		Peer  string `json:"peerAddress"`
		Line  string `json:"line"`
	}
	list := []jsonMember{}
	for _, m := range set.Members {
		list = append(list, jsonMember{m.ID, !m.Observer, m.PeerAddress(), m.String()})
	}
	if s.JSON {
		return WriteJSON(c.out, list)
	}
	for _, m := range list {
		fmt.Fprintln(c.out, Escape(m.Line))
	}
	return nil
}

// AddMembers adds servers, or replaces their lines. Unless forced, it first
// checks that each follows the leader: a server accepts an absent voter as long
// as a quorum remains, but the ensemble then survives fewer failures than before.
func (s *Session) AddMembers(ctx context.Context, lines []string, force bool) error {
	var joiners []member.Member
	var change client.Reconfiguration
	for _, line := range lines {
		m, err := parseMemberArgument(line)
		if err != nil {
			return err
		}
		joiners = append(joiners, m)
		change.Joining = append(change.Joining, m.String())
	}
	return s.reconfigure(ctx, change, func(set member.Set) error {
		for _, m := range joiners {
			if err := s.checkJoiner(ctx, m, slices.Concat(set.Members, joiners), force); err != nil {
				const remedy = "Start it empty, with reconfigEnabled=true and the present members plus itself " +
					"in its zoo.cfg; --force skips this check"
				return fmt.Errorf("server %d %w. %s", m.ID, err, remedy)
			}
		}
		return nil
	})
}

func (s *Session) checkJoiner(ctx context.Context, m member.Member, all []member.Member, force bool) error {
	p, err := s.prober()
	if err != nil || force {
		return err
	}
	address := s.clientAddress(m, all)
	if address == "" {
		return errors.New("cannot be checked, since its client port is not known")
	}
	switch r := p.probe(ctx, address); {
	case r.err != nil:
		return fmt.Errorf("is not running at %s (%w)", address, r.err)
	case r.mode == "standalone":
		return fmt.Errorf("at %s is standalone", address)
	case !r.inQuorum():
		return fmt.Errorf("at %s has not synchronised with the leader", address)
	}
	return nil
}

// RemoveMembers removes servers by id.
func (s *Session) RemoveMembers(ctx context.Context, arguments []string) error {
	var ids []uint64
	var change client.Reconfiguration
	for _, argument := range arguments {
		id, err := member.ParseID(argument)
		if err != nil {
			return Usagef("%w", err)
		}
		ids = append(ids, id)
		change.Leaving = append(change.Leaving, strconv.FormatUint(id, 10))
	}
	return s.reconfigure(ctx, change, func(set member.Set) error {
		for _, id := range ids {
			if _, found := set.Find(id); !found {
				return fmt.Errorf("server %d is not a member; paddock member list shows who is", id)
			}
		}
		return nil
	})
}

func (s *Session) reconfigure(ctx context.Context, change client.Reconfiguration, check func(member.Set) error) error {
	var set member.Set
	err := s.do(ctx, func(c *call) (err error) {
		set, err = c.members()
		if err == nil && len(set.Members) == 0 {
			err = errStandalone
		}
		return err
	})
	if err != nil {
		return err
	}
	if err := check(set); err != nil {
		return err
	}
	return explainReconfig(s.do(ctx, func(c *call) error {
		node, err := c.Reconfig(c.ctx, change)
		if err != nil {
			return err
		}
		set, err = parseMembers(node.Data)
		if err != nil {
			return err
		}
		return s.printMembers(c, set)
	}))
}

func explainReconfig(err error) error {
	var remedy string
	switch {
	case errors.Is(err, wire.ErrReconfigDisabled):
		remedy = "edit the server.N lines, or set reconfigEnabled=true, on every server, and restart them in turn"
	case errors.Is(err, client.ErrNoAuth):
		remedy = "this needs the super user: " +
			"give --auth or PADDOCK_AUTH the user:password behind DigestAuthenticationProvider.superDigest"
	case errors.Is(err, wire.ErrNewConfigNoQuorum):
		remedy = "too many of its voters are not running or have not caught up; paddock status shows which"
	case errors.Is(err, client.ErrBadArguments):
		remedy = "no two members may share an address, and two voters must remain unless standaloneEnabled=false; " +
			"the leader's log has the reason"
	case errors.Is(err, client.ErrOutcomeUnknown):
		remedy = "paddock member list shows whether the change was made"
	default:
		return err
	}
	return fmt.Errorf("%w; %s", err, remedy)
}
