package pipeline

import (
	"slices"

	"github.com/paddock/paddock/internal/fifo"
	"github.com/paddock/paddock/internal/session"
)

// maxForwardedBytes is what a leader holds of one follower's requests. A lane's window keeps it far below that.
const maxForwardedBytes = 256 << 20

// message is hellos and writes on their way to prep.
type message struct {
	from    uint64 // a server
	records []byte
	owner   *session.Submission // holds the records, if they are this server's own
}

// intake holds the messages that prep has not taken, and gives each server its turn.
type intake struct {
	recycle  func(*session.Submission)
	sources  []*source
	next     int
	messages int
}

type source struct {
	id       uint64
	messages fifo.Queue[message]
	bytes    int
	taken    int // bytes, in this turn
}

func newIntake(recycle func(*session.Submission)) intake { return intake{recycle: recycle} }

func (in *intake) source(id uint64) *source {
	for _, s := range in.sources {
		if s.id == id {
			return s
		}
	}
	s := &source{id: id}
	in.sources = append(in.sources, s)
	return s
}

func (in *intake) add(m message) {
	s := in.source(m.from)
	s.messages.Push(m)
	s.bytes += len(m.records)
	in.messages++
}

func (in *intake) bytesFrom(id uint64) int { return in.source(id).bytes }

// bytesExcept returns what all servers but one have waiting.
func (in *intake) bytesExcept(id uint64) (bytes int) {
	for _, s := range in.sources {
		if s.id != id {
			bytes += s.bytes
		}
	}
	return bytes
}

// take returns the next message, of which there must be one. The caller owes a release.
func (in *intake) take(turnBytes int) message {
	for {
		s := in.sources[in.next%len(in.sources)]
		if s.messages.Len() > 0 && s.taken < turnBytes {
			m := s.messages.Pop()
			s.bytes -= len(m.records)
			s.taken += len(m.records)
			in.messages--
			return m
		}
		s.taken = 0
		in.next = (in.next + 1) % len(in.sources)
	}
}

func (in *intake) release(m message) {
	if m.owner != nil {
		in.recycle(m.owner)
	}
}

// drop forgets a server's messages. It will send again whatever is still undone.
func (in *intake) drop(id uint64) {
	in.messages -= in.source(id).messages.Len()
	in.sources = slices.DeleteFunc(in.sources, func(s *source) bool { return s.id == id })
}
