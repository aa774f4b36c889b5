package dump

import (
	"context"
	"slices"

	"github.com/paddock/paddock/client"
)

// replaceInSteps sets data and ACL where no transaction can hold both. Meanwhile only those may read
// whom both ACLs let. Each step waits for the one before, since a failure must not open the old data.
func (l *loader) replaceInSteps(ctx context.Context, it *item) []waiter {
	aversion := it.found.Stat.Aversion
	if narrow := withCommonReaders(it.found.ACL, it.acl()); !slices.Equal(narrow, it.found.ACL) {
		narrowing := l.SetACLAsync(ctx, it.Path, narrow, aversion)
		if narrowing.Err(ctx) != nil {
			return []waiter{narrowing}
		}
		aversion++
	}
	set := l.SetAsync(ctx, it.Path, it.data, it.found.Stat.Version)
	if set.Err(ctx) != nil {
		return []waiter{set}
	}
	return []waiter{l.SetACLAsync(ctx, it.Path, it.acl(), aversion)}
}

// withCommonReaders returns the old ACL, with READ only for those to whom the next gives it too.
func withCommonReaders(old, next []client.ACL) []client.ACL {
	everyone := client.Identity{Scheme: "world", ID: "anyone"}
	oldReaders, nextReaders := readersOf(old), readersOf(next)
	if nextReaders[everyone] {
		return old
	}
	narrow := slices.Clone(old)
	for i, entry := range narrow {
		if !nextReaders[identityOf(entry)] {
			narrow[i].Perms &^= client.PermRead
		}
	}
	for _, entry := range next {
		// These could read only as part of everyone.
		if oldReaders[everyone] && entry.Perms&client.PermRead != 0 && !oldReaders[identityOf(entry)] {
			entry.Perms = client.PermRead
			narrow = append(narrow, entry)
		}
	}
	return narrow
}

func readersOf(acl []client.ACL) map[client.Identity]bool {
	readers := map[client.Identity]bool{}
	for _, entry := range acl {
		if entry.Perms&client.PermRead != 0 {
			readers[identityOf(entry)] = true
		}
	}
	return readers
}

func identityOf(entry client.ACL) client.Identity {
	return client.Identity{Scheme: entry.Scheme, ID: entry.ID}
}
