package recipe

import (
	"context"
	"errors"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/wire"
)

// errReload says that a cache has a gap that only a new listing closes.
var errReload = errors.New("the cache must be listed again")

// follower keeps a cache current through one session.
type follower struct {
	place
	cache *Cache
}

func (c *Cache) follow(ctx context.Context, session *client.Client) error {
	f := &follower{place{client: session, path: c.place.path}, c}
	for {
		var err error
		if session.Protocol() == wire.Native {
			err = f.followStream(ctx)
		} else {
			err = f.followWatch(ctx)
		}
		c.setCurrent(false)
		if !f.mustReload(ctx, err) {
			return err
		}
	}
}

func (f *follower) mustReload(ctx context.Context, err error) bool {
	serversReplaced := errors.Is(err, client.ErrNotSupported) && f.client.Protocol() == wire.ZooKeeper
	return f.interrupted(ctx, err) || serversReplaced || errors.Is(err, errReload) ||
		errors.Is(err, client.ErrOldServer) ||
		errors.Is(err, client.ErrHistoryLost) || errors.Is(err, client.ErrSlowConsumer)
}

// connection is a spell with one server that has a quorum. Its context ends with it.
type connection struct {
	context.Context
	release context.CancelFunc
	synced  int64 // the cache is current once it has this zxid
}

// connect waits for a connection. An empty cache does not wait for a read-only server to be left.
func (f *follower) connect(ctx context.Context) (connection, error) {
	for {
		conn, err := f.tryConnect(ctx)
		if err == nil {
			return conn, nil
		}
		conn.release()
		lostQuorum := errors.Is(err, client.ErrReadOnly) && f.cache.tree != nil
		if !lostQuorum && !f.interrupted(ctx, err) {
			return conn, err
		}
	}
}

func (f *follower) tryConnect(ctx context.Context) (conn connection, err error) {
	conn.Context, conn.release = context.WithCancel(ctx)
	states := f.client.States(conn)
	for state := range states {
		if state == client.StateConnected || state == client.StateReadOnly && f.cache.tree == nil {
			break
		}
	}
	go func(release context.CancelFunc) {
		<-states
		release()
	}(conn.release)
	sync := f.client.SyncAsync(ctx)
	err = sync.Err(ctx)
	conn.synced = sync.Zxid()
	return conn, err
}

// reloadAfterDisconnect explains the end of a wait under the context of a connection.
func reloadAfterDisconnect(ctx context.Context, err error) error {
	if errors.Is(err, context.Canceled) && ctx.Err() == nil {
		return errReload
	}
	return err
}
