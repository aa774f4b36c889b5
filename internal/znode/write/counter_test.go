package write

import (
	"testing"

	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/znode/acl"
	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

// A member of the first release would acknowledge these changes, and then not understand them.
func TestNewOperationsOfAMultiWaitForTheirLevel(t *testing.T) {
	open := wire.EncodeACL([]wire.ACL{{Perms: wire.PermAll, Scheme: "world", ID: "anyone"}})
	for level, want := range map[member.Level]wire.Code{member.LevelBase: wire.ErrUnimplemented, member.LevelFolders: wire.OK} {
		for _, op := range []wire.Request{
			{Op: wire.OpRaiseCounter, Path: []byte("/"), Version: 9},
			{Op: wire.OpSetACL, Path: []byte("/"), ACL: open, Version: -1},
		} {
			st := state.New()
			defer st.Close()
			st.Members.Level = level
			p := NewPlanner(st, Rules{ACL: &acl.Policy{}}, nil)
			planned := p.Begin(txn.Write, 1)
			p.Plan(&wire.Request{Op: wire.OpMulti, Ops: []wire.Request{op}}, nil)
			if planned.Failure.Err != want {
				t.Errorf("%v at level %d: got %v, want %v", op.Op, level, planned.Failure.Err, want)
			}
		}
	}
}
