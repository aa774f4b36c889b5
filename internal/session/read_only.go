package session

import (
	"crypto/subtle"
	"encoding/binary"
	"io"

	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

// localSessionMark is the top byte of a session that only one connection knows.
// Replicated ids are zxids, which never get this high.
const localSessionMark = 0x7f

func (c *Conn) hasLocalSession() bool { return c.readOnly && c.caller.Session>>56 == localSessionMark }

// openReadOnly answers a hello without a quorum. No other server will know of the connection.
func (c *Conn) openReadOnly() {
	switch {
	case !c.hello.ReadOnly || c.hello.LastZxid > c.lane.received:
		c.hangUp()
	case c.hello.Session == 0:
		c.openLocalSession()
	case c.mayResumeReadOnly():
		c.caller.Session = c.hello.Session
		c.readOnly = true
		c.welcome()
	default:
		c.hangUp()
	}
}

func (c *Conn) openLocalSession() {
	var id [8]byte
	if _, err := io.ReadFull(c.lane.opts.Secrets, id[:]); err != nil {
		c.hangUp()
		return
	}
	c.caller.Session = int64(binary.LittleEndian.Uint64(id[:])>>8 | localSessionMark<<56)
	c.readOnly = true
	c.welcome()
}

// mayResumeReadOnly reports whether a client may go on reading under its session's id.
// A quorum elsewhere may expire that session, so it must hold no ephemeral node:
// some clients take any connection as proof that their locks still stand. A native
// client would resend its writes, whose outcomes this server cannot know.
func (c *Conn) mayResumeReadOnly() bool {
	if c.hello.Protocol != wire.ZooKeeper {
		return false
	}
	shared := c.lane.view.shared
	shared.RLock()
	defer shared.RUnlock()
	s := shared.Session(c.hello.Session)
	if s == nil {
		return c.hello.Session>>56 == localSessionMark
	}
	secret := txn.SecretOf(c.password[:])
	return !s.Closing && subtle.ConstantTimeCompare(secret[:], s.Secret[:]) == 1 && shared.EphemeralCountOf(s.ID) == 0
}
