package pipeline

import (
	"github.com/paddock/paddock/internal/fifo"
	"github.com/paddock/paddock/internal/znode/tree"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

// wholeCloseBytes of deletions still make a session's close one transaction.
const wholeCloseBytes = 4 << 20

// closes is the work of ending sessions, by expiry or because one transaction
// was not enough. It goes in rounds of a batch. Each waits until the lanes have
// delivered the last, so other clients' writes never queue behind more than one.
type closes struct {
	jobs      fifo.Queue[*closeJob]
	lastRound int64 // the zxid at which it ended
	delivered func(zxid int64) bool
}

// closeJob deletes a session's ephemerals, and then the session.
type closeJob struct {
	session *liveSession
	after   tree.Ref // the last of its ephemerals in the tree that has been deleted
	pending []string // its ephemerals that are proposed, and not yet in the tree
	last    txn.Txn  // answers the client, if it asked
}

func (p *prep) newCloseJob(s *liveSession, last txn.Txn) *closeJob {
	last.Kind = txn.CloseSession
	last.Op = wire.OpCloseSession
	last.Session = s.id
	return &closeJob{session: s, pending: p.planner.PendingEphemerals(s.id), last: last}
}

func (p *prep) resumeClose(s *liveSession) { p.closes.jobs.Push(p.newCloseJob(s, txn.Txn{})) }

// closeSession proposes the first part at once, so that no sync can be confirmed ahead of the decision.
func (p *prep) closeSession(s *liveSession, answer txn.Txn) {
	p.sessions.markClosing(s)
	job := p.newCloseJob(s, answer)
	done := p.stepClose(job, min(wholeCloseBytes, 16*p.opts.BatchBytes))
	if !done {
		p.closes.jobs.Push(job)
		p.closes.lastRound = p.zxid - 1
	}
}

// stepClose makes one transaction of about limit bytes.
func (p *prep) stepClose(job *closeJob, limit int) (done bool) {
	t := p.begin(txn.ClosingSession)
	t.Session = job.session.id
	done = p.removeEphemerals(job, limit)
	if done {
		job.last.Changes = t.Changes
		*t = job.last
		p.sessions.remove(job.session)
	}
	p.emit()
	return done
}

func (p *prep) removeEphemerals(job *closeJob, limit int) (done bool) {
	id := job.session.id
	for ; len(job.pending) > 0; job.pending = job.pending[1:] {
		if p.planner.Bytes() > limit {
			return false
		}
		p.planner.RemoveEphemeral([]byte(job.pending[0]), id)
	}
	for node := range p.state.EphemeralsAfter(id, job.after) {
		if p.planner.Bytes() > limit {
			return false
		}
		job.after = node
		p.planner.RemoveEphemeral(p.state.Tree.AppendPath(nil, node), id)
	}
	return true
}

func (p *prep) hasCloseToStep() bool {
	return (p.closes.jobs.Len() > 0 || p.sessions.hasDue(p.now)) && p.closes.delivered(p.closes.lastRound)
}

// stepCloses runs a round: first the sessions whose time is up, and then the unfinished closes, in turn.
func (p *prep) stepCloses() {
	if !p.hasCloseToStep() {
		return
	}
	first := p.zxid
	for checks := 0; checks < sessionsPerStep && p.room > 0 && p.sessions.hasDue(p.now); checks++ {
		if s := p.sessions.checkFirst(p.now); s != nil {
			p.expire(s)
		}
	}
	for p.room > 0 && p.closes.jobs.Len() > 0 {
		job := p.closes.jobs.Pop()
		done := p.stepClose(job, p.opts.BatchBytes)
		if !done {
			p.closes.jobs.Push(job)
			break
		}
	}
	if p.zxid > first {
		p.closes.lastRound = p.zxid - 1
	}
}
