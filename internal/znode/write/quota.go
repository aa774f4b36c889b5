package write

import (
	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/wire"
)

// maxNestedQuotas bounds the work for one change. A quota further up learns of it once it is applied.
const maxNestedQuotas = 8

// usage is a change in the nodes and the bytes of data under a quota.
type usage struct{ nodes, bytes int64 }

// pendingUsage is what the transactions in flight add under each quota. Writes under none leave no trace here.
type pendingUsage struct {
	totals  map[string]usage // by the path that the quota governs
	changes []usageChange    // oldest first
}

type usageChange struct {
	zxid int64
	path string
	usage
}

// chargeQuota counts a change at path, unless that would grow its nearest quota past a hard limit.
func (p *Planner) chargeQuota(path []byte, change usage) wire.Code {
	q, found := p.state.Quota(path)
	if !found {
		return wire.OK
	}
	inFlight := p.quotas.totals[q.Path]
	count := q.Count + inFlight.nodes + change.nodes
	size := q.Bytes + inFlight.bytes + change.bytes
	over := func(countLimit, byteLimit int64) bool {
		return change.nodes > 0 && countLimit >= 0 && count > countLimit ||
			change.bytes > 0 && byteLimit >= 0 && size > byteLimit
	}
	switch {
	case over(q.CountHardLimit, q.ByteHardLimit):
		return wire.ErrQuotaExceeded
	case over(q.CountLimit, q.ByteLimit):
		p.log.Warn("a soft quota is exceeded", "path", q.Path, "count", count, "bytes", size)
	}
	p.countUnder(q, change)
	return wire.OK
}

// countUsage counts a change at path that no quota can refuse.
func (p *Planner) countUsage(path []byte, change usage) {
	if q, found := p.state.Quota(path); found {
		p.countUnder(q, change)
	}
}

// countUnder counts a change for q and for the quotas above it, as the state will.
func (p *Planner) countUnder(q state.Quota, change usage) {
	found := true
	for depth := 0; found && depth < maxNestedQuotas; depth++ {
		p.quotas.add(usageChange{p.zxid, q.Path, change})
		parent, _ := wire.SplitPath([]byte(q.Path))
		q, found = p.state.Quota(parent)
	}
}

func (u *pendingUsage) add(c usageChange) {
	u.changes = append(u.changes, c)
	u.adjust(c, 1)
}

func (u *pendingUsage) adjust(c usageChange, sign int64) {
	if u.totals == nil {
		u.totals = map[string]usage{}
	}
	total := u.totals[c.path]
	total.nodes += sign * c.nodes
	total.bytes += sign * c.bytes
	u.totals[c.path] = total
	if total == (usage{}) {
		delete(u.totals, c.path)
	}
}

// undo takes back what the newest transaction counted before it failed.
func (u *pendingUsage) undo(zxid int64) {
	for last := len(u.changes) - 1; last >= 0 && u.changes[last].zxid == zxid; last-- {
		u.adjust(u.changes[last], -1)
		u.changes = u.changes[:last]
	}
}

func (u *pendingUsage) forgetApplied(applied int64) {
	for len(u.changes) > 0 && u.changes[0].zxid <= applied {
		u.adjust(u.changes[0], -1)
		u.changes = u.changes[1:]
	}
}
