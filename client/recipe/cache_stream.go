package recipe

import (
	"context"
	"errors"
	"slices"

	"github.com/paddock/paddock/client"
)

// cacheStream fills a cache from a stream, in the native protocol.
type cacheStream struct {
	*follower
	stream *client.Stream
	audit  *audit // nil unless the server is too old to report changes of ACLs
}

func (f *follower) followStream(ctx context.Context) error {
	conn, err := f.connect(ctx)
	if err != nil {
		return err
	}
	defer func() { conn.release() }()
	s := &cacheStream{follower: f}
	if err := s.open(ctx); err != nil {
		return err
	}
	defer s.stream.Close()
	listing, err := s.stream.Next(ctx)
	if err != nil {
		return err
	}
	f.cache.replace(listing.Changes, conn.Err() == nil)
	for {
		err := s.followOn(conn)
		if !errors.Is(err, context.Canceled) || ctx.Err() != nil {
			return err
		}
		// The stream outlives the connection, and goes on from its place.
		f.cache.setCurrent(false)
		conn, err = f.connect(ctx)
		if err != nil {
			return err
		}
	}
}

func (s *cacheStream) open(ctx context.Context) (err error) {
	options := []client.StreamOption{client.Subtree(), client.WithListing(), client.WithProgress()}
	s.stream, err = s.client.OpenStream(ctx, s.path, append(options, client.WithACLChanges())...)
	if errors.Is(err, client.ErrOldServer) {
		s.audit = newAudit(s.follower)
		s.stream, err = s.client.OpenStream(ctx, s.path, options...)
	}
	return err
}

// followOn applies changes until the connection ends, or the stream fails.
func (s *cacheStream) followOn(conn connection) error {
	if err := s.catchUp(conn, conn.synced, nil); err != nil {
		return err
	}
	s.cache.setCurrent(conn.Err() == nil)
	step := func(ctx context.Context) error {
		_, err := s.applyNext(ctx)
		return err
	}
	for conn.Err() == nil {
		var err error
		if s.audit == nil {
			err = step(conn)
		} else {
			err = s.audit.runAfter(conn, step, s.repair)
		}
		if err != nil {
			return err
		}
	}
	return conn.Err()
}

// catchUp applies the changes up to zxid, and takes their paths out of unexplained.
func (s *cacheStream) catchUp(ctx context.Context, zxid int64, unexplained map[string]bool) error {
	for s.stream.Checkpoint().Zxid < zxid {
		changes, err := s.applyNext(ctx)
		if err != nil {
			return err
		}
		for _, change := range changes {
			delete(unexplained, change.Path)
		}
	}
	return nil
}

// repair asks for a reload, unless changes that were still on their way explain all that an audit has found.
func (s *cacheStream) repair(ctx context.Context, found findings) error {
	if err := s.catchUp(ctx, found.zxid, found.paths); err != nil {
		return err
	}
	if len(found.paths) > 0 {
		return errReload
	}
	return nil
}

func (s *cacheStream) applyNext(ctx context.Context) ([]client.Change, error) {
	update, err := s.stream.Next(ctx)
	if err != nil {
		return nil, err
	}
	if s.cache.tree.mayGainNodes(s.path, update.Changes) {
		return nil, errReload
	}
	changes := slices.DeleteFunc(update.Changes, func(c client.Change) bool { return c.Type == client.NodeShown })
	s.cache.apply(changes)
	return changes, nil
}
