package pipeline

import (
	"github.com/paddock/paddock/internal/ensemble/store"
	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/internal/znode/txn"
)

// HoldPast returns the files of this server's history, which the caller closes,
// and the zxid up to which that history is applied, and so committed.
func (r *Replica) HoldPast() (past *store.Past, applied int64, err error) {
	past, err = r.store.HoldPast()
	r.state.Lend(func(st *state.State) { applied = st.Zxid })
	return past, applied, err
}

// HasSession reports whether a session with this id and secret is open.
func (r *Replica) HasSession(id int64, secret txn.Secret) (found bool) {
	r.state.Lend(func(st *state.State) {
		session := st.Session(id)
		found = session != nil && session.Secret == secret
	})
	return found
}
