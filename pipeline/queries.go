package pipeline

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/paddock/paddock/internal/session"
	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/internal/znode/tree"
)

const (
	// maxListedPathBytes is for all sessions; a report of them takes several times as much.
	maxListedPathBytes = 16 << 20
	// itemsPerHold bounds what a query reads in one hold of the state's lock.
	itemsPerHold = 4096
)

// ConnInfo describes a client connection.
type ConnInfo = session.ConnInfo

// Conns describes the open connections, oldest first. It returns none if ctx ends first.
func (r *Replica) Conns(ctx context.Context, withWatches bool) []ConnInfo {
	return r.hub.Conns(ctx, withWatches)
}

// SessionInfo describes a session of the ensemble.
type SessionInfo struct {
	ID         int64
	Timeout    time.Duration
	Ephemerals []string // sorted
	Unlisted   int      // ephemerals for which there was no room
}

// Sessions describes every session, by id, with up to 16 MiB of paths in all. Writes go on meanwhile.
func (r *Replica) Sessions() []SessionInfo { return r.listSessions(maxListedPathBytes) }

func (r *Replica) listSessions(pathBytes int) []SessionInfo {
	l := sessionLister{after: math.MinInt64, room: pathBytes}
	for !l.done {
		r.state.Lend(l.listSome)
	}
	for i := range l.infos {
		slices.Sort(l.infos[i].Ephemerals)
	}
	return l.infos
}

type sessionLister struct {
	infos []SessionInfo
	room  int
	done  bool

	after     int64    // the last session that is complete
	afterNode tree.Ref // if not 0, the last of infos has more ephemerals after this one
}

func (l *sessionLister) listSome(st *state.State) {
	items := itemsPerHold
	if l.afterNode != 0 && !l.listEphemerals(st, &items) {
		return
	}
	for s := range st.SessionsAfter(l.after) {
		l.infos = append(l.infos, SessionInfo{ID: s.ID, Timeout: time.Duration(s.Timeout) * time.Millisecond})
		items--
		if !l.listEphemerals(st, &items) || items <= 0 {
			return
		}
	}
	l.done = true
}

// listEphemerals goes on with the last of infos, and reports whether that is complete.
func (l *sessionLister) listEphemerals(st *state.State, items *int) bool {
	info := &l.infos[len(l.infos)-1]
	for node := range st.EphemeralsAfter(info.ID, l.afterNode) {
		if l.room <= 0 {
			info.Unlisted = max(1, st.EphemeralCountOf(info.ID)-len(info.Ephemerals))
			break
		}
		path := st.Tree.AppendPath(nil, node)
		info.Ephemerals = append(info.Ephemerals, string(path))
		l.room -= len(path)
		l.afterNode = node
		*items--
		if *items <= 0 {
			return false
		}
	}
	l.after = info.ID
	l.afterNode = 0
	return true
}
