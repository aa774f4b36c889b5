package bench

import (
	"errors"

	"github.com/paddock/paddock/wire"
)

// The storms in this file are of the native protocol's streams, which all follow one znode.

const streamConnections = 20

func followedPath() string  { return childPath(stormRoot, 0) }
func unrelatedPath() string { return childPath(stormRoot, 1) }

func (s *storm) streamsPerConnection(total int) int {
	return (s.scaled(total) + streamConnections - 1) / streamConnections
}

func openStreamRequest(number int, afterZxid int64) wire.Request {
	path := []byte(followedPath())
	return wire.Request{Op: wire.OpOpenStream, Path: path, Zxid: afterZxid, Stream: uint32(number + 1)}
}

// stalledStreams times writes that no stream follows, without and with streams that nobody reads.
func stalledStreams(s *storm) error {
	writer, err := s.sessionWithChildren(stormRoot, 2, wire.Persistent)
	if err != nil {
		return err
	}
	writes := max(200, s.scaled(2000))
	unrelated := setRequest(unrelatedPath(), make([]byte, 100))
	write := func() error { return writer.pipeline(writes, 1, func(int) wire.Request { return unrelated }) }
	alone, err := s.recordCPU("a write's CPU beside none", writes, write)
	if err != nil {
		return err
	}
	stalled, err := s.stallStreams(writer)
	if err != nil {
		return err
	}
	beside, err := s.recordCPU("a write's CPU beside them", writes, write)
	if err != nil {
		return err
	}
	if alone > 0 { // a few writes can fall between two ticks of the CPU clock
		s.figure(cpuRiseFigure, times, beside/alone)
	}
	err = s.measure(burst{clients: 1, expected: 1, client: func(int) (int, error) { return oneReply(write()) }})
	// A server that has closed the connections had no streams to pay for.
	survivors := burst{clients: len(stalled), client: func(i int) (int, error) {
		return oneReply(stalled[i].sync())
	}}.run()
	s.figure("stalled connections closed", tally, float64(survivors.failed))
	return err
}

// stallStreams opens the streams, and sends each connection more than its socket holds.
func (s *storm) stallStreams(writer *rawSession) ([]*rawSession, error) {
	const bytesPerConnection, valueBytes = 16 << 20, 4 << 10
	streams := s.streamsPerConnection(20_000)
	sessions, err := s.dialer(wire.Native).openMany(s.connected, streamConnections, func(session *rawSession) error {
		return session.pipeline(streams, 100, func(i int) wire.Request { return openStreamRequest(i, -1) })
	})
	if err != nil {
		return nil, err
	}
	change := setRequest(followedPath(), randomValue(valueBytes))
	changes := bytesPerConnection/(streams*valueBytes) + 1
	if err := writer.pipeline(changes, 16, func(int) wire.Request { return change }); err != nil {
		return nil, err
	}
	return sessions, sleep(s.connected, s.options.Duration/3) // for the server to fill the sockets
}

// recordCPU records and returns the leader's CPU time for one of the operations that work does.
func (s *storm) recordCPU(name string, operations int, work func() error) (micros float64, err error) {
	before, errBefore := s.leader.usage()
	err = work()
	after, errAfter := s.leader.usage()
	if err := errors.Join(errBefore, err, errAfter); err != nil {
		return 0, err
	}
	micros = (after.cpuSeconds - before.cpuSeconds) * 1e6 / float64(operations)
	s.figure(name, microseconds, micros)
	return micros, nil
}

// resumingStreams opens streams at the start of a long history, of which few changes are theirs.
func resumingStreams(s *storm) error {
	const changes = 10
	writer, err := s.sessionWithChildren(stormRoot, 2, wire.Persistent)
	if err != nil {
		return err
	}
	reply, err := writer.call(setRequest(followedPath(), nil))
	if err != nil {
		return err
	}
	start := reply.Zxid
	period := s.scaled(200_000 / changes)
	value := randomValue(100)
	err = writer.pipeline(changes*period, 500, func(i int) wire.Request {
		if (i+1)%period == 0 {
			return setRequest(followedPath(), value)
		}
		return setRequest(unrelatedPath(), value)
	})
	if err != nil {
		return err
	}
	streams := s.streamsPerConnection(2000)
	sessions, err := s.dialer(wire.Native).openMany(s.connected, streamConnections, func(session *rawSession) error {
		for i := range streams {
			session.queue(openStreamRequest(i, start))
		}
		return nil
	})
	if err != nil {
		return err
	}
	return s.measure(burst{
		clients:  len(sessions),
		expected: len(sessions) * streams * changes,
		client:   func(i int) (int, error) { return readChanges(sessions[i], streams*changes) },
	})
}

// readChanges sends the requests that open a session's streams, and reads until they have given enough.
func readChanges(session *rawSession, enough int) (seen int, err error) {
	if err := session.flush(); err != nil {
		return 0, err
	}
	for seen < enough {
		event, err := session.next(wire.OpOpenStream)
		if err != nil {
			return seen, err
		}
		seen += len(event.Entries)
	}
	return seen, nil
}
