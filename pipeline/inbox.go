package pipeline

import (
	"sync"

	"github.com/paddock/paddock/internal/ensemble/zab"
	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/internal/znode/txn"
)

// inbox is what other goroutines leave for the Core.
type inbox struct {
	mu        sync.Mutex
	ready     []*Conn // have something to forward
	stored    int     // disk operations that are now durable
	installed *state.State
	fetched   []*zab.Fetched
	calls     []func()
}

// post changes the inbox and wakes the Core.
func (r *Replica) post(change func(*inbox)) {
	r.inbox.mu.Lock()
	change(&r.inbox)
	r.inbox.mu.Unlock()
	r.opts.Wake(Core)
}

// onCore runs f in the Core's next step.
func (r *Replica) onCore(f func()) {
	r.post(func(in *inbox) { in.calls = append(in.calls, f) })
}

func (r *Replica) takeInbox() {
	in := &r.inbox
	in.mu.Lock()
	r.ready = append(r.ready, in.ready...)
	clear(in.ready)
	stored, installed, fetched, calls := in.stored, in.installed, in.fetched, in.calls
	in.ready, in.stored, in.installed, in.fetched, in.calls = in.ready[:0], 0, nil, nil, nil
	in.mu.Unlock()

	if installed != nil {
		// An install is the last operation in its queue; those before it belong to the old log.
		r.node.Stored(stored - 1)
		r.adopt(installed)
		stored = 1
	}
	r.node.Stored(stored)
	for _, got := range fetched {
		r.node.Fetched(got)
	}
	for _, call := range calls {
		call()
	}
}

// adopt replaces the state with a leader's snapshot. Watches would miss the
// changes in between, so every connection must start again.
func (r *Replica) adopt(installed *state.State) {
	r.mu.Lock()
	r.closeConns("the state was replaced by a snapshot", func(*Conn) bool { return true })
	r.state.Close()
	r.state = installed
	r.mu.Unlock()
	r.node.Installed(installed.Zxid, installed.Members)
	r.keeper.logBytes, r.keeper.logTxns = 0, 0
	r.store.Adopted()
	r.opts.Logger.Info("installed the leader's snapshot", "zxid", txn.Hex(installed.Zxid), "znodes", installed.Tree.Len())
}
