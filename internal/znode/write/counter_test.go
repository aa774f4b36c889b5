package write

import (
	"testing"

	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/znode/acl"
	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

// A member of the first release would acknowledge the change, and then fail to read it.
func TestRaiseCounterWaitsForItsLevel(t *testing.T) {
	for level, want := range map[member.Level]wire.Code{member.LevelBase: wire.ErrUnimplemented, member.LevelFolders: wire.OK} {
		st := state.New()
		defer st.Close()
		st.Members.Level = level
		p := NewPlanner(st, Rules{ACL: &acl.Policy{}}, nil)
		planned := p.Begin(txn.Write, 1)
		p.Plan(&wire.Request{Op: wire.OpMulti, Ops: []wire.Request{{Op: wire.OpRaiseCounter, Path: []byte("/"), Version: 9}}}, nil)
		if planned.Failure.Err != want {
			t.Errorf("at level %d: got %v, want %v", level, planned.Failure.Err, want)
		}
	}
}
