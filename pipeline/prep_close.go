package pipeline

import (
	"slices"
	"time"

	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/internal/znode/tree"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

// closeJob deletes a session's ephemerals, and then the session. That is one
// transaction if they fit; otherwise earlier ones, a step each, take the surplus.
type closeJob struct {
	session *liveSession
	applied []tree.Ref         // its ephemerals in the tree
	pending []pendingEphemeral // and those on their way there
	last    txn.Txn            // answers the client, if it asked
}

func (job *closeJob) hasMore() bool { return len(job.applied)+len(job.pending) > 0 }

// nextPath returns nil for a node that has left the tree meanwhile.
func (job *closeJob) nextPath(st *state.State) (path []byte) {
	if len(job.applied) > 0 {
		path, job.applied = st.EphemeralPath(job.session.id, job.applied[0]), job.applied[1:]
	} else {
		path, job.pending = []byte(job.pending[0].path), job.pending[1:]
	}
	return path
}

func (p *prep) newCloseJob(s *liveSession, last txn.Txn) *closeJob {
	job := &closeJob{session: s, applied: p.r.state.Ephemerals(s.id), pending: slices.Clone(s.ephemerals), last: last}
	job.last.Kind, job.last.Op, job.last.Changes = txn.CloseSession, wire.OpCloseSession, nil
	return job
}

// closeSession turns the begun transaction into the session's close. The first
// part is proposed at once, so that no sync can be confirmed ahead of the decision.
func (p *prep) closeSession(s *liveSession) {
	s.closing = true
	if job := p.newCloseJob(s, p.txn); !p.stepClose(job) {
		p.sessions.closes = append(p.sessions.closes, job)
	}
}

func (p *prep) stepClose(job *closeJob) (done bool) {
	const stepBytes = 4 << 20
	t, id := p.begin(txn.ClosingSession), job.session.id
	for job.hasMore() {
		if p.txnBytes > min(stepBytes, 16*p.r.opts.BatchBytes) {
			t.Session = id
			p.emit()
			return false
		}
		path := job.nextPath(p.r.state)
		if path == nil {
			continue
		}
		if n := p.pending.get(path); n.exists && n.lifetime == txn.Ephemeral && n.owner == id {
			p.remove(path, &n)
		}
	}
	job.last.Changes = t.Changes
	*t = job.last
	p.emit()
	delete(p.sessions.byID, id)
	return true
}

// stepCloses begins to close the sessions whose time is up, and goes on with unfinished closes.
func (p *prep) stepCloses() {
	table := &p.sessions
	if len(table.overdue) == 0 && p.r.now.After(table.earliest) {
		table.findOverdue(p.r.now)
	}
	for ; len(table.overdue) > 0 && p.budget > 0; table.overdue = table.overdue[1:] {
		switch s := table.byID[table.overdue[0]]; {
		case s == nil || s.closing || !p.r.now.After(s.deadline):
		case s.attachedAt > p.r.state.Zxid:
			p.renew(s.id) // its client still waits to be welcomed
		default:
			p.r.opts.Logger.Debug("expiring a session", "session", txn.Hex(s.id), "timeout", s.timeout)
			p.r.metrics.expired.Add(1)
			p.begin(txn.CloseSession).Session = s.id
			p.closeSession(s)
		}
	}
	for len(table.closes) > 0 && p.budget > 0 {
		if p.stepClose(table.closes[0]) {
			table.closes = slices.Delete(table.closes, 0, 1)
		}
	}
}

func (t *sessionTable) findOverdue(now time.Time) {
	t.earliest = now.Add(time.Hour)
	for id, s := range t.byID {
		if now.After(s.deadline) {
			t.overdue = append(t.overdue, id)
		} else if s.deadline.Before(t.earliest) {
			t.earliest = s.deadline
		}
	}
	slices.Sort(t.overdue)
}
