package pipeline

import (
	"bytes"
	"context"

	"github.com/paddock/paddock/internal/ensemble/store"
	"github.com/paddock/paddock/internal/session"
	"github.com/paddock/paddock/internal/session/top"
	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/internal/znode/tree"
	"github.com/paddock/paddock/wire"
)

// itemsPerHold bounds what a query reads in one hold of the state's lock.
const itemsPerHold = 4096

// ConnInfo describes a client connection.
type ConnInfo = session.ConnInfo

// Conns describes the open connections, oldest first. It returns none if ctx ends first.
func (r *Replica) Conns(ctx context.Context, withWatches bool) []ConnInfo {
	return r.hub.Conns(ctx, withWatches)
}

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

// HoldPast returns the files of this server's history, which the caller closes,
// and the zxid up to which that history is applied, and so committed.
func (r *Replica) HoldPast() (past *store.Past, applied int64, err error) {
	past, err = r.store.HoldPast()
	r.state.Lend(func(st *state.State) { applied = st.Zxid })
	return past, applied, err
}
