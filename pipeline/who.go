package pipeline

import (
	"bytes"
	"context"
	"crypto/subtle"
	"slices"
	"time"

	"github.com/paddock/paddock/internal/session/top"
	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/internal/znode/tree"
	"github.com/paddock/paddock/wire"
)

// Top ranks this server's clients and their paths. It fails only if ctx ends first.
func (r *Replica) Top(ctx context.Context, rows int) (top.Report, error) { return r.hub.Top(ctx, rows) }

// IsPublic reports whether a client with no identity could find a path by listing from the root down.
func (r *Replica) IsPublic(path string) (isPublic bool) {
	if !wire.ValidPath([]byte(path)) {
		return false
	}
	r.state.Lend(func(st *state.State) {
		node := tree.Root
		for name := range bytes.FieldsFuncSeq([]byte(path), func(r rune) bool { return r == '/' }) {
			if !r.opts.ACL.Allows(st.Tree.ACL(node), nil, wire.PermRead) {
				return
			}
			node = st.Tree.Child(node, name)
			if node == 0 {
				return
			}
		}
		isPublic = true
	})
	return isPublic
}

// IssuedSession reports whether this ensemble opened a session with that secret, which is still open.
// One imported from ZooKeeper does not count, since its password follows from its id.
func (r *Replica) IssuedSession(id int64, secret []byte) (issued bool) {
	r.state.Lend(func(st *state.State) {
		s := st.Session(id)
		isZxid := id > 0 && id <= st.Zxid
		issued = s != nil && isZxid && subtle.ConstantTimeCompare(s.Secret[:], secret) == 1
	})
	return issued
}

// SessionsWithoutPaths is Sessions with every ephemeral unlisted.
func (r *Replica) SessionsWithoutPaths() []SessionInfo { return r.listSessions(0) }

// Session describes one session, with up to so many of its ephemerals.
func (r *Replica) Session(id int64, ephemerals int) (info SessionInfo, exists bool) {
	r.state.Lend(func(st *state.State) {
		s := st.Session(id)
		if s == nil {
			return
		}
		exists = true
		info = SessionInfo{ID: id, Timeout: time.Duration(s.Timeout) * time.Millisecond}
		for node := range st.EphemeralsAfter(id, 0) {
			if len(info.Ephemerals) == ephemerals {
				break
			}
			info.Ephemerals = append(info.Ephemerals, string(st.Tree.AppendPath(nil, node)))
		}
		info.Unlisted = st.EphemeralCountOf(id) - len(info.Ephemerals)
	})
	slices.Sort(info.Ephemerals)
	return info, exists
}
