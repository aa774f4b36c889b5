package recipe

import (
	"context"
	"slices"
	"time"

	"github.com/paddock/paddock/client"
)

// An audit reads auditNodes nodes every auditInterval, which keeps its load small whatever the size of the tree.
const (
	auditInterval = time.Second
	auditNodes    = 32
	// The rest after a pass doubles up to maxAuditRest, for as long as nothing is found.
	maxAuditRest = 5 * time.Second
	// maxIdleTime is how long an idle ensemble goes unaudited, since the client may have gained an identity.
	maxIdleTime = time.Minute
)

// audit finds where ACLs have made a cache differ from the tree, for servers that tell
// nobody of a new ACL. It goes through the tree again and again, unless the ensemble is idle.
type audit struct {
	*follower
	due  time.Time
	rest time.Duration
	todo []string // a stack of the nodes that the present pass has yet to check
	// The pass began at this time, with the ensemble at this zxid.
	began     time.Time
	beganZxid int64
}

// findings are the nodes that the cache lacked, had wrong or should not have had, as of zxid or earlier.
type findings struct {
	paths map[string]bool
	zxid  int64
}

func newAudit(f *follower) *audit { return &audit{follower: f, due: time.Now().Add(auditInterval)} }

// runAfter repeats step until the audit is due, which ends step's context.
// Then it checks the next nodes, and passes any findings to repair.
func (a *audit) runAfter(
	ctx context.Context, step func(context.Context) error, repair func(context.Context, findings) error,
) error {
	untilDue, cancel := context.WithDeadline(ctx, a.due)
	defer cancel()
	for untilDue.Err() == nil {
		if err := step(untilDue); ignore(err, context.DeadlineExceeded) != nil {
			return err
		}
	}
	found, err := a.checkSome(ctx)
	a.due = time.Now().Add(a.pauseAfter(found))
	if err != nil || len(found.paths) == 0 {
		return err
	}
	return repair(ctx, found)
}

func (a *audit) pauseAfter(found findings) time.Duration {
	if len(found.paths) > 0 {
		a.rest = 0
	}
	if len(a.todo) > 0 {
		return auditInterval
	}
	a.rest = min(max(2*a.rest, auditInterval), maxAuditRest)
	return a.rest
}

func (a *audit) checkSome(ctx context.Context) (findings, error) {
	found := findings{paths: map[string]bool{}}
	if len(a.todo) == 0 {
		probe := a.client.ExistsAsync(ctx, a.path, client.Repeatable())
		if err := probe.Err(ctx); err != nil {
			return found, err
		}
		if probe.Zxid() == a.beganZxid && time.Since(a.began) < maxIdleTime {
			return found, nil
		}
		a.todo = []string{a.path}
		a.began = time.Now()
		a.beganZxid = probe.Zxid()
	}
	for room := auditNodes; room > 0 && len(a.todo) > 0; {
		left := max(len(a.todo)-room, 0)
		batch := slices.Clone(a.todo[left:])
		a.todo = a.todo[:left]
		room -= len(batch)
		if err := a.check(ctx, batch, &found); err != nil {
			return found, err
		}
	}
	return found, nil
}

// check lists nodes, which takes the same permission as reading them, and adds their children to the pass.
func (a *audit) check(ctx context.Context, batch []string, found *findings) error {
	reads := make([]*client.Future[client.Node], len(batch))
	for i, path := range batch {
		reads[i] = a.client.ListAsync(ctx, path, client.Repeatable())
	}
	tree := a.cache.tree
	for i, path := range batch {
		node, err := reads[i].Wait(ctx)
		if err != nil && !a.isLeftOut(path, err) {
			return err
		}
		readable := err == nil
		found.zxid = max(found.zxid, reads[i].Zxid())
		entry, cached := tree.get(path)
		if tree.hasPlaceFor(a.path, path) && (cached != readable || entry.Mzxid != node.Stat.Mzxid) {
			found.paths[path] = true
		}
		if !cached || !readable {
			continue
		}
		names := make(map[string]bool, len(node.Children))
		for _, name := range node.Children {
			names[child(path, name)] = true
			a.todo = append(a.todo, child(path, name))
		}
		for cachedChild := range tree[path] {
			if !names[cachedChild] {
				found.paths[cachedChild] = true
			}
		}
	}
	return nil
}
