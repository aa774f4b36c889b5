package recipe

import (
	"context"

	"github.com/paddock/paddock/client"
)

// Mutex is a lock that is granted in the order asked for. It and Curator's
// InterProcessMutex exclude each other. It is not reentrant: each call of Lock
// waits its turn, even within one client.
type Mutex struct{ place place }

// NewMutex returns the lock at path.
func NewMutex(c *client.Client, path string, options ...Option) *Mutex {
	return &Mutex{newPlace(c, path, options)}
}

// Lock waits for the lock.
func (m *Mutex) Lock(ctx context.Context) (*Hold, error) {
	return m.place.lock(ctx, "lock", lockMarker, m.place.owner)
}

// TryLock fails with [ErrLocked] if anyone holds the lock or waits for it.
func (m *Mutex) TryLock(ctx context.Context) (*Hold, error) {
	t := m.place.newTicket(m.place.path, lockMarker)
	return t.acquire(ctx, "lock", func() error {
		blockers, err := t.joinLine(ctx, t.owner)
		if len(blockers) > 0 {
			return ErrLocked
		}
		return err
	})
}

// RWMutex is a lock for one writer or many readers, granted in the order asked
// for, so neither kind starves. It has the names of Curator's
// InterProcessReadWriteLock. It is not reentrant, and a reader cannot upgrade.
type RWMutex struct{ place place }

// NewRWMutex returns the read-write lock at path.
func NewRWMutex(c *client.Client, path string, options ...Option) *RWMutex {
	return &RWMutex{newPlace(c, path, options)}
}

// Lock waits until all who asked earlier have gone.
func (m *RWMutex) Lock(ctx context.Context) (*Hold, error) {
	return m.place.lock(ctx, "write lock", writeMarker, m.place.owner)
}

// RLock waits until the writers who asked earlier have gone.
func (m *RWMutex) RLock(ctx context.Context) (*Hold, error) {
	return m.place.lock(ctx, "read lock", readMarker, m.place.owner)
}
