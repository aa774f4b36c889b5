package bench

import "github.com/paddock/paddock/wire"

// The storms in this file are single operations on a large part of the state.

// sessionClose counts an ephemeral as delivered once the parent no longer has it.
func sessionClose(s *storm) error {
	ephemerals := s.scaled(500_000)
	owner, err := s.sessionWithChildren(stormRoot, ephemerals, wire.Ephemeral)
	if err != nil {
		return err
	}
	observer, err := s.dialer(wire.ZooKeeper).open(s.connected)
	if err != nil {
		return err
	}
	return s.measure(burst{clients: 1, expected: ephemerals, client: func(int) (deleted int, err error) {
		if err := owner.do(wire.Request{Op: wire.OpCloseSession}); err != nil {
			return 0, err
		}
		for {
			parent, err := observer.call(wire.Request{Op: wire.OpExists, Path: []byte(stormRoot)})
			if err != nil {
				return deleted, err
			}
			deleted = ephemerals - int(parent.Stat.NumChildren)
			if deleted == ephemerals {
				return deleted, nil
			}
			if err := sleep(s.connected, pollInterval); err != nil {
				return deleted, err
			}
		}
	}})
}

func wideListing(s *storm) error {
	return s.listChildren(s.scaled(1_000_000), wire.Persistent, wire.OpGetChildren)
}

func getEphemerals(s *storm) error {
	return s.listChildren(s.scaled(500_000), wire.Ephemeral, wire.OpGetEphemerals)
}

func (s *storm) listChildren(children int, mode wire.CreateMode, listing wire.Op) error {
	session, err := s.sessionWithChildren(stormRoot, children, mode)
	if err != nil {
		return err
	}
	return s.measure(burst{clients: 1, expected: children, client: func(int) (int, error) {
		reply, err := session.call(wire.Request{Op: listing, Path: []byte(stormRoot)})
		if err != nil {
			return 0, err
		}
		return len(reply.Names), nil
	}})
}

func recursiveDelete(s *storm) error {
	nodes := s.scaled(90_000)
	if _, err := s.sessionWithChildren(stormRoot, nodes-1, wire.Persistent); err != nil {
		return err
	}
	session, err := s.dialer(wire.Native).open(s.connected)
	if err != nil {
		return err
	}
	request := wire.Request{Op: wire.OpDeleteTree, Path: []byte(stormRoot), Version: wire.AnyVersion}
	request.Limit = uint32(nodes)
	return s.measure(burst{clients: 1, expected: nodes, client: func(int) (int, error) {
		reply, err := session.call(request)
		if err != nil {
			return 0, err
		}
		return int(reply.Count), nil
	}})
}

// snapshotOfSessions leaves sessions behind that never acknowledged their results, so that the
// server keeps them. One client then writes until the leader has finished a snapshot.
func snapshotOfSessions(s *storm) error {
	const resultsPerSession = 20
	writer, err := s.sessionWithChildren(stormRoot, 0, wire.Persistent)
	if err != nil {
		return err
	}
	dialer := s.dialer(wire.Native)
	dialer.features = wire.FeatureExactlyOnce
	set := setRequest(stormRoot, nil)
	set.Flags = wire.FlagStat
	err = inParallel(s.scaled(50_000), func(int) error {
		session, err := dialer.open(s.connected)
		if err != nil {
			return err
		}
		defer session.close()
		return session.pipeline(resultsPerSession, resultsPerSession, func(int) wire.Request { return set })
	})
	if err != nil {
		return err
	}
	fill := setRequest(stormRoot, randomValue(64<<10))
	return s.measure(burst{clients: 1, expected: 1, client: func(int) (int, error) {
		before := s.leader.snapshotFiles().finished()
		for !s.leader.snapshotFiles().finished().writtenSince(before) {
			if err := writer.pipeline(16, 1, func(int) wire.Request { return fill }); err != nil {
				return 0, err
			}
		}
		return 1, nil
	}})
}
