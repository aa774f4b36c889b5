package bench

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/paddock/paddock/wire"
)

// parallelDials fits a server's queue of connections to accept.
const parallelDials = 32

func childPath(parent string, i int) string { return fmt.Sprintf("%s/node-%07d", parent, i) }

func createRequest(path string, mode wire.CreateMode) wire.Request {
	return wire.Request{Op: wire.OpCreate, Path: []byte(path), Mode: mode}
}

func setRequest(path string, value []byte) wire.Request {
	return wire.Request{Op: wire.OpSetData, Path: []byte(path), Data: value, Version: wire.AnyVersion}
}

func syncRequest() wire.Request { return wire.Request{Op: wire.OpSync, Path: []byte("/")} }

func (s *rawSession) sync() error { return s.do(syncRequest()) }

func watchTreeRequest(path string) wire.Request {
	return wire.Request{Op: wire.OpAddWatch, Path: []byte(path), WatchKind: wire.WatchRecursive}
}

// inParallel does work for 0 to count-1, parallelDials at a time.
func inParallel(count int, work func(i int) error) error {
	var group errgroup.Group
	group.SetLimit(parallelDials)
	for i := range count {
		group.Go(func() error { return work(i) })
	}
	return group.Wait()
}

// openMany opens sessions, and has prepare set up each.
func (d rawDialer) openMany(ctx context.Context, count int, prepare func(*rawSession) error) ([]*rawSession, error) {
	sessions := make([]*rawSession, count)
	return sessions, inParallel(count, func(i int) (err error) {
		sessions[i], err = d.open(ctx)
		if err != nil {
			return err
		}
		return prepare(sessions[i])
	})
}

// createChildren makes parent and count children of it.
func (s *rawSession) createChildren(parent string, count int, mode wire.CreateMode) error {
	const perMulti, window = 250, 4
	if err := s.do(createRequest(parent, wire.Persistent)); err != nil {
		return err
	}
	return s.pipeline((count+perMulti-1)/perMulti, window, func(i int) wire.Request {
		var creates []wire.Request
		for child := i * perMulti; child < min(count, (i+1)*perMulti); child++ {
			creates = append(creates, createRequest(childPath(parent, child), mode))
		}
		return wire.Request{Op: wire.OpMulti, Ops: creates}
	})
}
