package session

import "github.com/paddock/paddock/internal/fifo"

// syncs gathers a lane's syncs under tickets, so that the leader is asked once for many.
type syncs struct {
	issued, completed uint64
	wanted            bool // somebody waits for the ticket after issued
	waiters           fifo.Queue[syncWaiter]
}

type syncWaiter struct {
	ticket uint64
	conn   *Conn
}

// add returns the ticket that c must wait for. Its session is renewed first, which lets a sync serve as a lease.
func (s *syncs) add(c *Conn) (ticket uint64) {
	waiter := syncWaiter{s.issued + 1, c}
	if all := s.waiters.Items(); len(all) == 0 || all[len(all)-1] != waiter {
		s.waiters.Push(waiter)
		s.wanted = true
		c.lane.submitter.noteAlive(c.caller.Session)
	}
	return waiter.ticket
}

func (s *syncs) issue() (ticket uint64, isNew bool) {
	if !s.wanted {
		return 0, false
	}
	s.wanted = false
	s.issued++
	return s.issued, true
}

// askAgain makes one new ticket stand for all that an earlier leader left unanswered.
func (s *syncs) askAgain() {
	for _, w := range s.waiters.Items() {
		if w.conn.state == open {
			s.wanted = true
			w.conn.lane.submitter.noteAlive(w.conn.caller.Session)
		}
	}
}

func (s *syncs) complete(ticket uint64) {
	s.completed = max(s.completed, ticket)
	for s.waiters.Len() > 0 && s.waiters.First().ticket <= s.completed {
		s.waiters.Pop().conn.markReady()
	}
}
