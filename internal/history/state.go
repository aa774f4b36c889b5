package history

import (
	"fmt"
	"time"

	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/snapshot"
)

// StateAt rebuilds the whole state at p. The caller closes it.
func (a *Archive) StateAt(p Point, now time.Time) (*state.State, Mark, error) {
	start, err := a.StartFor(p, now)
	if err != nil {
		return nil, Mark{}, err
	}
	st, err := a.load(start)
	if err != nil {
		return nil, Mark{}, err
	}
	reached, err := a.advance(st, start.Mark, p)
	if err != nil {
		st.Close()
		return nil, Mark{}, err
	}
	return st, reached, nil
}

func (a *Archive) load(start Start) (*state.State, error) {
	if start.file == "" {
		return state.New(), nil
	}
	return snapshot.Load(a.past.FS, start.file)
}

// RollForward brings the state of a backup up to p. After an error it is of no use.
func (a *Archive) RollForward(st *state.State, p Point, now time.Time) (Mark, error) {
	if err := a.checkReached(p, now); err != nil {
		return Mark{}, err
	}
	if base := a.past.Log.Base(); st.Zxid < base || st.Zxid > a.end {
		return Mark{}, fmt.Errorf("the backup is at zxid %#x, but the log leads from %#x to %#x", st.Zxid, base, a.end)
	}
	at, dated, err := a.past.TimeOf(st.Zxid)
	if err != nil {
		return Mark{}, err
	}
	start := Mark{st.Zxid, at}
	if !p.includes(start.Zxid, at) || !dated && p.kind == byTime {
		return Mark{}, fmt.Errorf("%v is before the backup, which is of %v", p, start)
	}
	return a.advance(st, start, p)
}

func (a *Archive) advance(st *state.State, last Mark, p Point) (Mark, error) {
	err := a.eachTxn(last.Zxid, func(t *txn.Txn) error {
		if !p.includes(t.Zxid, t.Time) {
			return errEnough
		}
		last = Mark{t.Zxid, t.Time}
		st.Apply(t, nil)
		return nil
	})
	return last, err
}
