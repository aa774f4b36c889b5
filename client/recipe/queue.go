package recipe

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/paddock/paddock/client"
)

const itemMarker = "item-"

// Queue hands out items oldest first, each to one consumer at a time. An item
// stays until it is acknowledged, and returns if its consumer dies.
//
// Below its path, items holds the items and claims an ephemeral node for each
// that is out. Claims are made at a version of their parent, which keeps two from
// naming one item. Consumers line up in consumers, and only the first watches.
//
// What else is known of an item is kept beside it, where consumers of the first release
// leave it alone. The version of its node in attempts counts its claims after the first.
// Its delay is a persistent node in claims, whose name says when that ends.
type Queue struct {
	place                   place
	items, claims, attempts string

	mu    sync.Mutex
	known []string // the oldest items as last listed, less those since found to be gone
}

// NewQueue returns the queue at path.
func NewQueue(c *client.Client, path string, options ...Option) *Queue {
	return &Queue{
		place:    newPlace(c, path, options),
		items:    child(path, "items"),
		claims:   child(path, "claims"),
		attempts: child(path, "attempts"),
	}
}

// Put adds an item, never twice. An error that is [client.ErrOutcomeUnknown] may have added it.
func (q *Queue) Put(ctx context.Context, data []byte) error {
	p := &q.place
	options := p.with(client.Sequential(), client.WithoutStat())
	for {
		_, err := p.client.Create(ctx, child(q.items, itemMarker), data, options...)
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
		return item.load(ctx, p)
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
	withheld := readClaims(claims.Children, time.Now())
	name, err := q.oldestFree(ctx, withheld.items)
	if err != nil {
		return err
	}
	if name == "" {
		return q.awaitFree(ctx)
	}
	item.node = child(q.items, name)
	item.counter = child(q.attempts, name)
	node := claim.prefix + name
	ops := []client.Op{
		client.SetOp(q.claims, nil, claims.Stat.Version),
		client.CheckOp(item.node, client.AnyVersion),
		client.CreateOp(node, p.owner, p.with(client.Ephemeral())...),
	}
	if delay, ended := withheld.endedDelays[name]; ended {
		ops = append(ops, client.DeleteOp(child(q.claims, delay), client.AnyVersion))
	}
	claimWith := func(count client.Op) error {
		return claim.createBy(ctx, func() (string, error) {
			_, err := p.client.Multi(ctx, append(ops, count)...)
			return node, err
		})
	}
	err = claimWith(client.CreateOp(item.counter, nil, p.acl...))
	if errors.Is(err, client.ErrNodeExists) {
		err = claimWith(client.SetOp(item.counter, nil, client.AnyVersion))
	}
	if lacksNodeAt(err, len(ops)) {
		return p.ensure(ctx, q.attempts)
	}
	return ignore(ignore(err, client.ErrBadVersion), client.ErrNoNode)
}

// awaitFree waits for an item to come, a claim to go or a delay to end, unless one already has.
func (q *Queue) awaitFree(ctx context.Context) error {
	claims, claimsWatch, err := q.place.childrenW(ctx, q.claims)
	if err != nil {
		return err
	}
	defer claimsWatch.Close()
	counters, err := q.place.children(ctx, q.attempts)
	if ignore(err, client.ErrNoNode) != nil {
		return err
	}
	items, itemsWatch, err := q.place.childrenW(ctx, q.items)
	if err != nil {
		return err
	}
	defer itemsWatch.Close()
	withheld := readClaims(claims, time.Now())
	free := func(name string) bool { return strings.HasPrefix(name, itemMarker) && !withheld.items[name] }
	if slices.ContainsFunc(items, free) {
		return nil
	}
	q.sweep(ctx, items, counters, withheld)
	var delayEnds <-chan time.Time
	if !withheld.nextEnd.IsZero() {
		delayEnds = time.After(time.Until(withheld.nextEnd))
	}
	select {
	case <-claimsWatch.Events():
	case <-itemsWatch.Events():
	case <-delayEnds:
	case <-ctx.Done():
	}
	return ctx.Err()
}

// sweep removes the counters and delays of items that an operator or a consumer of the first release has
// deleted. items must be sorted, and listed after the rest. What one sweep fails to remove waits for the next.
func (q *Queue) sweep(ctx context.Context, items, counters []string, withheld claimList) {
	remove := func(item, node string) {
		if _, exists := slices.BinarySearch(items, item); !exists {
			q.place.client.DeleteAsync(ctx, node, client.AnyVersion)
		}
	}
	for _, item := range counters {
		remove(item, child(q.attempts, item))
	}
	for item, delay := range withheld.endedDelays {
		remove(item, child(q.claims, delay))
	}
}
