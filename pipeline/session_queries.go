package pipeline

import (
	"crypto/subtle"
	"math"
	"slices"
	"time"

	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/internal/znode/tree"
)

// maxListedPathBytes is for all sessions; a report of them takes several times as much.
const maxListedPathBytes = 16 << 20

// SessionInfo describes a session of the ensemble.
type SessionInfo struct {
	ID         int64
	Timeout    time.Duration
	Ephemerals []string // sorted
	Unlisted   int      // ephemerals for which there was no room
}

// Sessions describes every session, by id, with up to 16 MiB of paths in all. Writes go on meanwhile.
func (r *Replica) Sessions() []SessionInfo { return r.listSessions(maxListedPathBytes) }

// SessionsWithoutPaths is Sessions with every ephemeral unlisted.
func (r *Replica) SessionsWithoutPaths() []SessionInfo { return r.listSessions(0) }

// Session describes one session, with up to maxPaths of its ephemerals.
func (r *Replica) Session(id int64, maxPaths int) (info SessionInfo, exists bool) {
	r.state.Lend(func(st *state.State) {
		s := st.Session(id)
		if s == nil {
			return
		}
		exists = true
		info = SessionInfo{ID: id, Timeout: time.Duration(s.Timeout) * time.Millisecond}
		for node := range st.EphemeralsAfter(id, 0) {
			if len(info.Ephemerals) == maxPaths {
				break
			}
			info.Ephemerals = append(info.Ephemerals, string(st.Tree.AppendPath(nil, node)))
		}
		info.Unlisted = st.EphemeralCountOf(id) - len(info.Ephemerals)
	})
	slices.Sort(info.Ephemerals)
	return info, exists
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

// sessionLister lists the sessions over many holds of the state's lock.
type sessionLister struct {
	infos []SessionInfo
	room  int // bytes of paths that may still be listed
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
