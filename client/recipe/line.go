package recipe

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/paddock/paddock/client"
)

// What comes before the sequence number in Curator's names, and in kazoo's.
const (
	lockMarker       = "lock-"
	latchMarker      = "latch-"
	readMarker       = "__READ__"
	writeMarker      = "__WRIT__"
	kazooLockMarker  = "__lock__"
	kazooReadMarker  = "__rlock__"
	sequenceDigits   = 10
	maxProbedWaiters = 64 // past this many, one listing is cheaper than a read for each
)

// contender is a node in the line for a lock or a leadership.
type contender struct {
	name     string
	sequence uint64
	shared   bool
}

func parseContender(name string) (contender, bool) {
	cut := max(len(name)-sequenceDigits, 0)
	sequence, err := strconv.ParseUint(name[cut:], 10, 64)
	marked := func(markers ...string) bool {
		return slices.ContainsFunc(markers, func(marker string) bool { return strings.HasSuffix(name[:cut], marker) })
	}
	shared := marked(readMarker, kazooReadMarker)
	known := shared || marked(lockMarker, latchMarker, writeMarker, kazooLockMarker)
	return contender{name, sequence, shared}, known && err == nil
}

// inLine returns the contenders among names, first to last.
func inLine(names []string) []contender {
	line := make([]contender, 0, len(names))
	for _, name := range names {
		if c, ok := parseContender(name); ok {
			line = append(line, c)
		}
	}
	slices.SortFunc(line, func(a, b contender) int { return cmp.Compare(a.sequence, b.sequence) })
	return line
}

// joinLine creates the node, and returns those that keep it from its turn.
func (t *ticket) joinLine(ctx context.Context, data []byte) ([]contender, error) {
	if err := t.create(ctx, data, client.Container()); err != nil {
		return nil, err
	}
	if own, ok := parseContender(t.name()); !ok || own.sequence >= math.MaxInt32 {
		return nil, fmt.Errorf("%w: %q has used up its sequence numbers, and must be deleted", client.ErrLimitReached, t.dir)
	}
	return t.listBlockers(ctx)
}

func (t *ticket) listBlockers(ctx context.Context) ([]contender, error) {
	names, err := t.children(ctx, t.dir)
	if ignore(err, client.ErrNoNode) != nil {
		return nil, err
	}
	line := inLine(names)
	name := t.name()
	at := slices.IndexFunc(line, func(c contender) bool { return c.name == name })
	if at < 0 {
		return nil, ErrNodeDeleted
	}
	shared := line[at].shared
	return slices.DeleteFunc(line[:at], func(c contender) bool { return shared && c.shared }), nil
}

// takeTurn joins the line and waits, watching only the nearest blocker. Since
// nobody joins ahead, the blockers only get fewer.
func (t *ticket) takeTurn(ctx context.Context, data []byte) error {
	blockers, err := t.joinLine(ctx, data)
	for err == nil && len(blockers) > 0 {
		last := len(blockers) - 1
		if err := t.awaitDeletion(ctx, child(t.dir, blockers[last].name)); err != nil {
			return err
		}
		if last > maxProbedWaiters {
			blockers, err = t.listBlockers(ctx)
		} else {
			blockers, err = t.probeBlockers(ctx, blockers[:last])
		}
	}
	return err
}

// probeBlockers returns the blockers that still exist. It reads each one, so that
// the many readers behind a writer do not all list the whole line.
func (t *ticket) probeBlockers(ctx context.Context, blockers []contender) ([]contender, error) {
	probes := make([]*client.Future[*client.Stat], len(blockers))
	for i, blocker := range blockers {
		probes[i] = t.client.ExistsAsync(ctx, child(t.dir, blocker.name))
	}
	var remaining []contender
	for i, probe := range probes {
		stat, err := probe.Wait(ctx)
		if err != nil && !t.interrupted(ctx, err) {
			return nil, err
		}
		if stat != nil || err != nil {
			remaining = append(remaining, blockers[i])
		}
	}
	return remaining, nil
}

// lock waits in the line at the recipe's path.
func (p *place) lock(ctx context.Context, what, marker string, data []byte) (*Hold, error) {
	t := p.newTicket(p.path, marker)
	return t.acquire(ctx, what, func() error { return t.takeTurn(ctx, data) })
}
