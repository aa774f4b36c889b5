package recipe

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/paddock/paddock/client"
)

const (
	itemMarker = "item-"
	// lookAhead is how many waiting items one listing remembers.
	lookAhead = 10_000
	// A search for an item that others have not finished reads this many at once, doubling up to the most.
	firstProbes, mostProbes = 4, 1024
)

// Queue hands out items oldest first, each to one consumer at a time. An item
// stays until it is acknowledged, and returns if its consumer dies.
//
// Below its path, items holds the items and claims an ephemeral node for each
// that is out. Claims are made at a version of their parent, which keeps two from
// naming one item. Consumers line up in consumers, and only the first watches.
type Queue struct {
	place         place
	items, claims string

	mu    sync.Mutex
	known []string // the oldest items as last listed, less those since found to be gone
}

// NewQueue returns the queue at path.
func NewQueue(c *client.Client, path string, options ...Option) *Queue {
	return &Queue{place: newPlace(c, path, options), items: child(path, "items"), claims: child(path, "claims")}
}

// Put adds an item, never twice. An error that is [client.ErrOutcomeUnknown] may have added it.
func (q *Queue) Put(ctx context.Context, data []byte) error {
	p := &q.place
	for {
		_, err := p.client.Create(ctx, child(q.items, itemMarker), data, p.with(client.Sequential(), client.WithoutStat())...)
		if !errors.Is(err, client.ErrNoNode) {
			return p.failed(ctx, "put in queue", err)
		}
		if err := p.ensure(ctx, q.items); err != nil {
			return p.failed(ctx, "put in queue", notApplied(ctx, err))
		}
	}
}

// Take waits for an item.
func (q *Queue) Take(ctx context.Context) (*Item, error) {
	p := &q.place
	turn := p.newTicket(child(p.path, "consumers"), lockMarker)
	defer turn.abandon()
	claim := p.newTicket(q.claims, "")
	item := &Item{}
	hold, err := claim.acquire(ctx, "take from queue", func() error {
		for _, dir := range []string{q.items, q.claims} {
			if err := p.ensure(ctx, dir); err != nil {
				return err
			}
		}
		if err := turn.takeTurn(ctx, p.owner); err != nil {
			return err
		}
		for claim.node == "" {
			if err := q.tryClaim(ctx, claim, item); err != nil {
				return err
			}
		}
		node, err := p.get(ctx, item.node)
		item.Data = node.Data
		return err
	})
	if err != nil {
		return nil, err
	}
	item.Hold = hold
	return item, nil
}

// tryClaim claims the oldest free item, or waits until there may be one.
func (q *Queue) tryClaim(ctx context.Context, claim *ticket, item *Item) error {
	p := &q.place
	claims, err := read(ctx, p, func() (client.Node, error) { return p.client.List(ctx, q.claims) })
	if err != nil {
		return err
	}
	name, err := q.oldestFree(ctx, claimedItems(claims.Children))
	if err != nil {
		return err
	}
	if name == "" {
		return q.awaitFree(ctx)
	}
	item.node = child(q.items, name)
	err = claim.createBy(ctx, func() (string, error) {
		node := claim.prefix + name
		_, err := p.client.Multi(ctx,
			client.SetOp(q.claims, nil, claims.Stat.Version),
			client.CheckOp(item.node, client.AnyVersion),
			client.CreateOp(node, p.owner, p.with(client.Ephemeral())...))
		return node, err
	})
	return ignore(ignore(err, client.ErrBadVersion), client.ErrNoNode)
}

func claimedItems(claims []string) map[string]bool {
	claimed := make(map[string]bool, len(claims))
	for _, name := range claims {
		if at := strings.LastIndex(name, itemMarker); at >= 0 {
			claimed[name[at:]] = true
		}
	}
	return claimed
}

// oldestFree returns "" if every item is claimed. It lists the items only when
// those it knows are used up, so a long queue is not read for each item.
func (q *Queue) oldestFree(ctx context.Context, claimed map[string]bool) (string, error) {
	q.mu.Lock() // uncontended, since only the first consumer in line gets here
	defer q.mu.Unlock()
	if name, err := q.probeKnown(ctx, claimed); name != "" || err != nil {
		return name, err
	}
	err := q.place.retry(ctx, func() error {
		q.known = nil
		for name, err := range q.place.client.AllChildren(ctx, q.items) {
			if err != nil || len(q.known) == len(claimed)+lookAhead {
				return err
			}
			if strings.HasPrefix(name, itemMarker) {
				q.known = append(q.known, name)
			}
		}
		return nil
	})
	if at := slices.IndexFunc(q.known, func(name string) bool { return !claimed[name] }); at >= 0 && err == nil {
		return q.known[at], nil
	}
	return "", err
}

// probeKnown returns the first known item that is unclaimed and still exists, and forgets those that do not.
func (q *Queue) probeKnown(ctx context.Context, claimed map[string]bool) (string, error) {
	p := &q.place
	for batch := firstProbes; ; batch = min(2*batch, mostProbes) {
		var names []string
		var probes []*client.Future[*client.Stat]
		for _, name := range q.known {
			if len(names) == batch {
				break
			}
			if !claimed[name] {
				names = append(names, name)
				probes = append(probes, p.client.ExistsAsync(ctx, child(q.items, name)))
			}
		}
		gone := map[string]bool{}
		found := ""
		for i, probe := range probes {
			stat, err := probe.Wait(ctx)
			if err != nil && !p.interrupted(ctx, err) {
				return "", err
			}
			if stat != nil || err != nil { // the claim checks again
				found = names[i]
				break
			}
			gone[names[i]] = true
		}
		q.forget(gone)
		if found != "" || len(names) == 0 {
			return found, nil
		}
	}
}

// forget drops items from near the front of known, without moving the rest.
func (q *Queue) forget(gone map[string]bool) {
	var kept []string
	end := 0
	for ; end-len(kept) < len(gone); end++ {
		if !gone[q.known[end]] {
			kept = append(kept, q.known[end])
		}
	}
	q.known = q.known[end-len(kept):]
	copy(q.known, kept)
}

// awaitFree waits for an item to come or a claim to go, unless one already has.
func (q *Queue) awaitFree(ctx context.Context) error {
	claims, claimsWatch, err := q.place.childrenW(ctx, q.claims)
	if err != nil {
		return err
	}
	defer claimsWatch.Close()
	items, itemsWatch, err := q.place.childrenW(ctx, q.items)
	if err != nil {
		return err
	}
	defer itemsWatch.Close()
	claimed := claimedItems(claims)
	free := func(name string) bool { return strings.HasPrefix(name, itemMarker) && !claimed[name] }
	if slices.ContainsFunc(items, free) {
		return nil
	}
	select {
	case <-claimsWatch.Events():
	case <-itemsWatch.Events():
	case <-ctx.Done():
	}
	return ctx.Err()
}
