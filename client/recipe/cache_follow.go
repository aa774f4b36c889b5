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
	f := &follower{place{client: session, path: c.root}, c}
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
	movedToZooKeeper := errors.Is(err, client.ErrNotSupported) && f.client.Protocol() == wire.ZooKeeper
	movedToOldServer := errors.Is(err, client.ErrOldServer)
	fellBehind := errors.Is(err, client.ErrHistoryLost) || errors.Is(err, client.ErrSlowConsumer)
	return errors.Is(err, errReload) || f.interrupted(ctx, err) || movedToZooKeeper || movedToOldServer || fellBehind
}

// connection is a context that ends when the client loses its present server.
type connection struct {
	context.Context
	release context.CancelFunc
	synced  int64 // the cache is current once it has this zxid
}

// connect waits for a server that has a quorum. Before the first listing, a read-only server makes it fail instead.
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
		<-states // any next state ends the connection
		release()
	}(conn.release)
	sync := f.client.SyncAsync(ctx)
	err = sync.Err(ctx)
	conn.synced = sync.Zxid()
	return conn, err
}
