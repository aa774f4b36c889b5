package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/paddock/paddock/client"
)

// SetACLBelow replaces the ACLs of root and all below it. Children go first, so
// that it can be run again after an interruption, whatever the new ACL allows.
func (s *Session) SetACLBelow(ctx context.Context, root string, entries []string) error {
	acl, err := parseACL(entries)
	if err != nil {
		return err
	}
	return s.on(ctx, root, func(c *call) error {
		// The ACLs under /zookeeper say who may change the members and the quotas.
		skipsZooKeeper := c.ServerPath(root) == "/"
		var paths []string
		unread, err := c.descend(root, func(e entry) {
			if !skipsZooKeeper || !isWithin(e.path, "/zookeeper") {
				paths = append(paths, e.path)
			}
		})
		if err != nil {
			return err
		}
		if skipsZooKeeper {
			s.remark("leaving /zookeeper as it is; name it to change it")
		}
		slices.Reverse(paths)
		changed, refusal, err := c.setEachACL(paths, acl)
		err = cmp.Or(err, refusal, incomplete(unread))
		if err != nil {
			s.remark("changed the ACLs of %d of %d nodes", changed, len(paths))
			return err
		}
		if s.JSON {
			return WriteJSON(c.out, map[string]int{"changed": changed})
		}
		return nil
	})
}

// setEachACL goes on past nodes that it may not change, and returns the first such refusal.
func (c *call) setEachACL(paths []string, acl []client.ACL) (changed int, refusal, err error) {
	for batch := range slices.Chunk(paths, requestsAtOnce) {
		writes := make([]*client.Future[client.Stat], len(batch))
		for i, path := range batch {
			writes[i] = c.SetACLAsync(c.ctx, path, acl, client.AnyVersion)
		}
		for _, write := range writes {
			switch failure := write.Err(c.ctx); {
			case failure == nil:
				changed++
			case errors.Is(failure, client.ErrNoAuth):
				refusal = cmp.Or(refusal, fmt.Errorf("some nodes keep their ACLs: %w", failure))
			default:
				err = cmp.Or(err, ignoreMissing(failure))
			}
			c.progress()
		}
		if err != nil {
			break
		}
	}
	return changed, refusal, err
}
