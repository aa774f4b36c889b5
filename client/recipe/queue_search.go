package recipe

import (
	"context"
	"slices"
	"strings"

	"github.com/paddock/paddock/client"
)

const (
	// lookAhead is how many waiting items one listing remembers.
	lookAhead = 10_000
	// A search among the known items reads firstProbes of them at once, and doubles that up to maxProbes.
	firstProbes = 4
	maxProbes   = 1024
)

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
	at := slices.IndexFunc(q.known, func(name string) bool { return !claimed[name] })
	if err != nil || at < 0 {
		return "", err
	}
	return q.known[at], nil
}

// probeKnown returns the first known item that is unclaimed and still exists, and forgets those that do not.
func (q *Queue) probeKnown(ctx context.Context, claimed map[string]bool) (string, error) {
	p := &q.place
	for batch := firstProbes; ; batch = min(2*batch, maxProbes) {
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
