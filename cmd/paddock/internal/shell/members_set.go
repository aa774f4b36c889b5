package shell

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/wire"
)

const setMembersPause = time.Second

// SetOptions qualify SetMembers.
type SetOptions struct {
	Wait       time.Duration // for a quorum, and for new servers to follow the leader
	RemoveOnly bool          // add no server, and change no line
}

// SetMembers makes the membership what lines say. If it is so already, that needs no super user.
func (s *Session) SetMembers(ctx context.Context, lines []string, o SetOptions) error {
	wanted, err := parseWanted(lines)
	if err != nil {
		return err
	}
	deadline := time.Now().Add(o.Wait)
	lastReason := ""
	for {
		err := s.trySetMembers(ctx, wanted, o.RemoveOnly)
		if err == nil || !isTransient(err) || time.Now().After(deadline) {
			return err
		}
		if err.Error() != lastReason {
			lastReason = err.Error()
			s.remark("waiting: %s", lastReason)
		}
		// The session's server may be gone, and a name may have a new address. The shell's may own ephemerals.
		if !s.inShell() {
			s.Close()
		}
		if err := pause(ctx, setMembersPause); err != nil {
			return err
		}
	}
}

func parseWanted(lines []string) (member.Set, error) {
	var members []member.Member
	for _, line := range lines {
		m, err := parseMemberArgument(line)
		if err != nil {
			return member.Set{}, err
		}
		members = append(members, m)
	}
	set, err := member.NewSet(members)
	if err != nil {
		return set, Usagef("%w", err)
	}
	return set, nil
}

func parseMemberArgument(line string) (member.Member, error) {
	m, err := member.ParseLine("server." + strings.TrimPrefix(line, "server."))
	if err != nil {
		return m, Usagef("%w; a member is written 'server.4=host:2888:3888;2181', in quotes", err)
	}
	return m, nil
}

var errNoneStays = errors.New("the lines name none of the present voters: is this the right ensemble?")

// isTransient reports whether time alone can cure a failure to change the membership.
func isTransient(err error) bool {
	permanent := []error{errStandalone, errNoneStays, wire.ErrReconfigDisabled, client.ErrBadArguments}
	isPermanent := slices.ContainsFunc(permanent, func(kind error) bool { return errors.Is(err, kind) })
	return !isPermanent && ExitCode(err) != ExitUsage && ExitCode(err) != ExitDenied
}

func (s *Session) trySetMembers(ctx context.Context, wanted member.Set, removeOnly bool) error {
	var present member.Set
	err := s.do(ctx, func(c *call) (err error) {
		if err := c.Sync(c.ctx); err != nil {
			return err
		}
		present, err = c.members()
		return err
	})
	switch {
	case err != nil:
		return err
	case len(present.Members) == 0:
		return errStandalone
	case !slices.ContainsFunc(present.Voters(), wanted.IsVoter):
		return errNoneStays
	}
	target := wanted.Members
	if removeOnly {
		target = slices.DeleteFunc(slices.Clone(present.Members), func(m member.Member) bool {
			_, stays := wanted.Find(m.ID)
			return !stays
		})
	}
	if slices.Equal(target, present.Members) {
		return s.ListMembers(ctx)
	}
	var change client.Reconfiguration
	for _, m := range target {
		change.Members = append(change.Members, m.String())
	}
	return s.reconfigure(ctx, change, func(set member.Set) error { return s.checkNewcomers(ctx, set, target) })
}

func (s *Session) checkNewcomers(ctx context.Context, present member.Set, target []member.Member) error {
	for _, m := range target {
		if old, found := present.Find(m.ID); found && old.Observer == m.Observer {
			continue
		}
		if err := s.checkJoiner(ctx, m, target, false); err != nil {
			return fmt.Errorf("server %d %w", m.ID, err)
		}
	}
	return nil
}
