package session

import (
	"github.com/paddock/paddock/internal/logging"
	"github.com/paddock/paddock/internal/znode/acl"
	"github.com/paddock/paddock/internal/znode/read"
	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/wire"
)

// view is a lane's access to the shared state during one turn. It takes the read
// lock only when a request needs it, so a turn of writes never waits for the Core.
type view struct {
	shared *state.Shared
	reader read.Reader
	locked bool
	// current says that the connection has heard of all that the state holds about its session.
	current bool

	// The current request, and its reply.
	request wire.Request
	reply   wire.Reply
}

func newView(shared *state.Shared, policy *acl.Policy, warnings *logging.Deferred) view {
	return view{shared: shared, reader: read.Reader{Policy: policy, Warnings: warnings}}
}

// lock returns the state, and holds it still until unlock.
func (v *view) lock(c *Conn) *state.State {
	if !v.locked {
		v.takeLock(c)
	}
	return v.shared.State
}

func (v *view) takeLock(c *Conn) {
	v.shared.RLock()
	v.locked = true
	v.current = v.isCurrent(c)
}

// mayAnswer reports whether c's next read may be answered from the state. If
// not, an outcome is on its way that will settle the read or end the connection.
func (v *view) mayAnswer(c *Conn) bool {
	if !v.locked {
		v.takeLock(c)
	}
	return v.current
}

func (v *view) isCurrent(c *Conn) bool {
	if v.shared.Installs != c.lane.serving.Installs {
		return false
	}
	if c.readOnly {
		return true
	}
	s := v.shared.Session(c.caller.Session)
	return s != nil && !s.Closing && s.Generation == c.generation && s.Seq <= c.writes.answered
}

// unlock ends the turn, and returns how many nodes it has looked at.
func (v *view) unlock() (visited int) {
	if v.locked {
		v.locked = false
		v.reader.Ahead.Reset()
		v.shared.RUnlock()
	}
	visited = v.reader.Visited
	v.reader.Visited = 0
	return visited
}

// trim lets go of the room that one large request or reply took.
func (v *view) trim() {
	if read.IsOversized(&v.reply) {
		v.reply = wire.Reply{}
	}
	if cap(v.request.Ops)+cap(v.request.Watches) > wire.WindowRequests {
		v.request = wire.Request{}
	}
}
