package statetest

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"strings"

	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

// Churn opens, changes and closes many sessions at random, and touches no node.
// Its clients acknowledge results and sometimes reuse a request id.
type Churn struct {
	rng *rand.Rand
	ids int64
}

// NewChurn returns a Churn over this many session ids, half of them negative.
func NewChurn(seed uint64, ids int64) *Churn {
	return &Churn{rng: rand.New(rand.NewPCG(seed, 3)), ids: ids}
}

// Apply applies count more transactions to s.
func (c *Churn) Apply(s *state.State, count int) {
	for range count {
		t := c.next(s)
		s.Apply(&t, nil)
	}
}

func (c *Churn) next(s *state.State) txn.Txn {
	t := txn.Txn{Zxid: s.Zxid + 1, Session: c.rng.Int64N(c.ids) - c.ids/2}
	session := s.Session(t.Session)
	if session == nil {
		t.Kind = txn.OpenSession
		t.Secret = secretOf(t.Zxid)
		return t
	}
	switch c.rng.IntN(20) {
	case 0:
		t.Kind = txn.CloseSession
	case 1:
		t.Kind = txn.ClosingSession
	case 2:
		t.Kind = txn.AttachSession
		t.Generation = session.Generation + 1
	default:
		t.Op = wire.OpDelete
		t.Failure = txn.Failure{Err: wire.ErrNoNode, Path: fmt.Append(nil, "/", t.Zxid)}
		t.Seq = session.Seq + 1
		t.RequestID = max(1, session.LastWriteID+pick[int64](c.rng, 1, 1, 1, 1, 2, 0, -1))
		t.Acked = max(0, t.RequestID-1-c.rng.Int64N(6))
	}
	return t
}

// DescribeSessions returns a line for each session, with all its fields and results.
func DescribeSessions(sessions iter.Seq[*state.Session]) (lines []string) {
	for s := range sessions {
		var line strings.Builder
		fmt.Fprint(&line, s.ID, s.Timeout, s.Secret, s.Generation, s.Seq, s.LastWriteID, s.Closing)
		for id, body := range s.Results() {
			fmt.Fprintf(&line, " %d:%x", id, body)
		}
		lines = append(lines, line.String())
	}
	return lines
}
