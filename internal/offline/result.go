package offline

import (
	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/internal/znode/txn"
)

// Result describes the data that a job has written.
type Result struct {
	Path     string   `json:"path"`
	Zxid     string   `json:"zxid"`
	Znodes   int      `json:"znodes"`
	Sessions int      `json:"sessions"`
	Notes    []string `json:"notes,omitempty"` // what the operator must know or do next
}

func resultOf(path string, st *state.State) Result {
	return Result{Path: path, Zxid: txn.Hex(st.Zxid), Znodes: st.Tree.Len(), Sessions: st.SessionCount()}
}
