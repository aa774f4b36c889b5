package bench

import (
	"crypto/rand"
	"strings"
	"sync/atomic"
	"time"

	"github.com/paddock/paddock/wire"
)

// The storms in this file come from many clients at once.

const stormRoot = "/storm"

// fanOut closes a session whose ephemerals all have many recursive watchers.
func fanOut(s *storm) error {
	ephemerals := s.scaled(20_000)
	owner, err := s.sessionWithChildren(stormRoot, ephemerals, wire.Ephemeral)
	if err != nil {
		return err
	}
	watch := func(session *rawSession) error { return session.do(watchTreeRequest(stormRoot)) }
	watchers, err := s.dialer(wire.ZooKeeper).openMany(s.connected, s.scaled(300), watch)
	if err != nil {
		return err
	}
	return s.measure(burst{
		clients:  len(watchers) + 1,
		expected: len(watchers) * ephemerals,
		client: func(i int) (int, error) {
			if i == len(watchers) {
				return 0, owner.do(wire.Request{Op: wire.OpCloseSession})
			}
			var seen atomic.Int64
			err := watchers[i].countNotifications(&seen, int64(ephemerals))
			return int(seen.Load()), err
		},
	})
}

// disconnects drops connections that hold many watches. It lasts until the server counts none.
func disconnects(s *storm) error {
	paths := s.scaled(100_000)
	if _, err := s.sessionWithChildren(stormRoot, paths, wire.Persistent); err != nil {
		return err
	}
	watchers, err := s.dialer(wire.ZooKeeper).openMany(s.connected, 30, func(session *rawSession) error {
		return session.pipeline(paths, 200, func(i int) wire.Request {
			return wire.Request{Op: wire.OpExists, Flags: wire.FlagWatch, Path: []byte(childPath(stormRoot, i))}
		})
	})
	if err != nil {
		return err
	}
	return s.measure(burst{clients: 1, expected: 1, client: func(int) (int, error) {
		for _, watcher := range watchers {
			watcher.close()
		}
		for !strings.Contains(s.leader.ask("mntr"), "zk_watch_count\t0\n") {
			if err := sleep(s.connected, 5*pollInterval); err != nil {
				return 0, err
			}
		}
		return 1, nil
	}})
}

// handshakes has each client connect over TLS and open a session, at one attempt.
func handshakes(s *storm) error {
	dialer := s.leader.secureDialer(s.certificate)
	clients := s.scaled(3000)
	return s.measure(burst{clients: clients, expected: clients, client: func(int) (int, error) {
		_, err := dialer.open(s.connected)
		return oneReply(err)
	}})
}

// largeSets has each client set its own znode. The requests are encoded beforehand.
func largeSets(s *storm) error {
	clients := s.scaled(1000)
	if _, err := s.sessionWithChildren(stormRoot, clients, wire.Persistent); err != nil {
		return err
	}
	sessions, err := s.dialer(wire.ZooKeeper).openMany(s.connected, clients, (*rawSession).sync)
	if err != nil {
		return err
	}
	value := randomValue(300_000)
	for i, session := range sessions {
		session.queue(setRequest(childPath(stormRoot, i), value))
	}
	return s.measure(burst{clients: clients, expected: clients, client: func(i int) (int, error) {
		if err := sessions[i].flush(); err != nil {
			return 0, err
		}
		_, err := sessions[i].await(wire.OpSetData)
		return oneReply(err)
	}})
}

// randomValue is one that a server cannot compress.
func randomValue(size int) []byte {
	value := make([]byte, size)
	_, _ = rand.Read(value) // never fails
	return value
}

// blockedAudit leaves the pipe of the leader's log unread, while a client writes enough to fill it.
func blockedAudit(s *storm) error {
	const writes, window = 20_000, 100
	session, err := s.sessionWithChildren(stormRoot, 0, wire.Persistent)
	if err != nil {
		return err
	}
	blocked := time.Duration(s.scaled(2000)) * time.Millisecond
	set := func(int) wire.Request { return setRequest(stormRoot, nil) }
	return s.measure(burst{clients: 1, expected: writes, client: func(int) (answered int, err error) {
		s.leader.logGate.Lock()
		time.AfterFunc(blocked, s.leader.logGate.Unlock)
		for ; answered < writes; answered += window {
			if err := session.pipeline(window, window, set); err != nil {
				return answered, err
			}
		}
		return answered, nil
	}})
}
