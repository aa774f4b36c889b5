package shell

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/paddock/paddock/internal/ensemble/member"
)

const sparePause = 500 * time.Millisecond

// SpareOptions qualify AwaitSpare.
type SpareOptions struct {
	Wait time.Duration
	// Settle is how long to go on waiting after the answer. Servers that are stopped together
	// then all look before the first goes. It also keeps an election from passing for a lost quorum.
	Settle time.Duration
}

// need is what the quorum stands to lose by one server's stop.
type need int

const (
	notNeeded need = iota
	needed
	noQuorum // nothing is left to lose, or so it seems for now
)

// AwaitSpare waits while the one server of the Target is all that keeps its
// ensemble's quorum, and the return of other voters would change that.
func (s *Session) AwaitSpare(ctx context.Context, o SpareOptions) error {
	given, err := s.addresses()
	if err != nil {
		return err
	}
	if len(given) != 1 {
		return Usagef("--server must name only the server that is to stop")
	}
	deadline := time.Now().Add(o.Wait)
	lastNeeded := time.Now()
	lastReason := ""
	for {
		verdict, reason, err := s.needOf(ctx, given[0])
		if err != nil {
			return err
		}
		if reason != lastReason {
			lastReason = reason
			s.remark("%s", reason)
		}
		switch {
		case verdict == notNeeded:
			return pause(ctx, o.Settle)
		case verdict == noQuorum && time.Since(lastNeeded) >= o.Settle:
			return nil
		case verdict == needed && time.Now().After(deadline):
			return &ExitError{ExitDegraded, fmt.Errorf("the quorum still needs this server after %v (--wait)", o.Wait)}
		case verdict == needed:
			lastNeeded = time.Now()
		}
		if err := pause(ctx, sparePause); err != nil {
			return err
		}
	}
}

// needOf opens no session, so it needs no login and works without a quorum.
func (t *Target) needOf(ctx context.Context, address string) (_ need, reason string, err error) {
	p, err := t.prober()
	if err != nil {
		return 0, "", err
	}
	conf, _, _ := p.ask(ctx, address, "conf")
	if conf == "" || strings.Contains(conf, "not currently serving") {
		return noQuorum, "this server does not serve", ctx.Err()
	}
	self, known := parseServerID(conf)
	if !known {
		return 0, "", fmt.Errorf("%s does not tell its members: add conf to 4lw.commands.whitelist", address)
	}
	set, err := parseMembers([]byte(conf))
	if err != nil {
		return 0, "", err
	}
	addresses := map[uint64]string{}
	var ask []string
	for _, m := range set.Members {
		addresses[m.ID] = t.clientAddress(m, set.Members)
		if m.ID == self {
			addresses[m.ID] = address
		}
		if addresses[m.ID] == "" {
			return 0, "", fmt.Errorf("server %d cannot be checked, since its client port is not known", m.ID)
		}
		ask = append(ask, addresses[m.ID])
	}
	p.probeAll(ctx, ask)
	verdict, reason := judgeNeed(set, self, func(id uint64) bool { return p.reports[addresses[id]].inQuorum() })
	return verdict, reason, ctx.Err()
}

func judgeNeed(set member.Set, self uint64, serves func(id uint64) bool) (_ need, reason string) {
	isOther := func(id uint64) bool { return id != self }
	switch {
	case !set.HasQuorum(isOther):
		return notNeeded, "the other voters are too few for a quorum, so waiting cannot help"
	case set.HasQuorum(func(id uint64) bool { return isOther(id) && serves(id) }):
		return notNeeded, "the quorum can spare this server"
	case !set.HasQuorum(serves):
		return noQuorum, "there is no quorum to keep"
	}
	absent := slices.DeleteFunc(set.Voters(), serves)
	return needed, fmt.Sprintf("the quorum needs this server while the voters %v do not serve", absent)
}
