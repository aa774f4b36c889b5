package sim

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

// model is a sequential ZooKeeper that remembers every version of every node.
// From the committed history it takes only the order of the clients' requests
// and the leader's own decisions; it works out each result by itself.
type model struct {
	w          *world
	zxid, time int64
	versions   map[string][]version
	journal    []version
	sessions   map[int64]*modelSession
	members    member.Set
}

type modelSession struct {
	conn        *conn
	generation  uint32
	seq         uint64
	lastWriteID int64
	closing     bool
	closedAt    int64 // a zxid
	// It must not expire before lease. expiredAt is 0 unless it did expire.
	lease, expiredAt time.Duration
	holders          []holder
}

// holder is the connection that may read for a session from a zxid on. It is nil once the close has begun.
type holder struct {
	conn *conn
	from int64
}

func (s *modelSession) holderAt(zxid int64) holder {
	for _, h := range slices.Backward(s.holders) {
		if h.from <= zxid {
			return h
		}
	}
	return holder{}
}

// handOver gives the session to another connection, or to none. The old one sends reads that race with the move.
func (s *modelSession) handOver(to *conn, zxid int64) {
	if s.conn != nil {
		s.conn.probe()
	}
	s.holders = append(s.holders, holder{to, zxid})
}

func (s *modelSession) matches(got *state.Session) bool {
	return got.Generation == s.generation && got.Seq == s.seq && got.LastWriteID == s.lastWriteID
}

func newModel(w *world) model {
	m := model{w: w, versions: map[string][]version{}, sessions: map[int64]*modelSession{}}
	m.put("/", &znode{children: []string{"zookeeper"}, stat: wire.Stat{Cversion: -1}}, 0)
	m.put("/zookeeper", &znode{children: []string{"config", "quota"}, stat: wire.Stat{Cversion: -2}}, 0)
	readOnly := wire.EncodeACL([]wire.ACL{worldEntry(wire.PermRead)})
	m.put(member.ConfigPath, &znode{acl: readOnly, stat: wire.Stat{Aversion: -1}}, 0)
	m.put("/zookeeper/quota", &znode{}, 0)
	return m
}

func (m *model) begun() bool { return len(m.members.Members) > 0 }

func (m *model) failf(format string, args ...any) {
	m.w.failf("transaction %#x: %s", m.zxid, fmt.Sprintf(format, args...))
}

func (m *model) applyBatch(b txn.Batch) {
	var t txn.Txn
	for txns := b.Txns(); txns.Next(&t); {
		m.zxid, m.time = t.Zxid, t.Time
		if m.w.trace != nil {
			m.w.tracef("committed %#x: kind %d, %v, session %#x generation %d seq %d, %v",
				t.Zxid, t.Kind, t.Op, t.Session, t.Generation, t.Seq, t.Failure.Err)
		}
		m.apply(&t)
	}
}

func (m *model) apply(t *txn.Txn) {
	var o *op
	var who users
	if t.Seq > 0 {
		o, who = m.takeRequest(t)
	}
	switch {
	case t.Kind.IsHandshake():
		m.handshake(t)
	case t.Kind == txn.ClosingSession || t.Kind == txn.CloseSession:
		m.closeSession(t)
	case t.Kind == txn.SetMembers:
		m.setMembers(t, o, who)
	case o == nil:
		m.sweep(t)
	case o.Op == wire.OpReconfig:
		m.refuseReconfig(o, who, t.Failure.Err)
	default:
		m.execute(&o.Request, caller{t.Session, who}, &o.want)
		if o.want.Err != t.Failure.Err {
			m.failf("%v ends with %q, but should with %q", o, t.Failure.Err, o.want.Err)
		}
	}
}

// takeRequest finds the write that t answers, which must be its session's next, and new.
func (m *model) takeRequest(t *txn.Txn) (*op, users) {
	s := m.sessions[t.Session]
	if s == nil || s.closedAt != 0 || t.Generation != s.generation || t.Seq != s.seq+1 || int(t.Seq) > len(s.conn.writes) {
		m.failf("write %d of generation %d is out of order in session %#x: %+v", t.Seq, t.Generation, t.Session, s)
	}
	sent := s.conn.writes[s.seq]
	o := sent.op
	if o.want.Zxid != 0 {
		m.failf("%v was already applied at %#x", o, o.want.Zxid)
	}
	s.seq++
	if s.conn.client.native {
		if o.previousWrite != s.lastWriteID {
			m.failf("%v follows write %d, not %d", o, s.lastWriteID, o.previousWrite)
		}
		s.lastWriteID = o.ID
	}
	o.want.Op, o.want.Zxid = o.Op, t.Zxid
	m.extendLease(t.Session, o.sentAt+m.w.leaseLength(s.conn.timeout))
	return o, sent.who
}

// mayYetApply reports whether a write that was sent could still be committed.
func (m *model) mayYetApply(o *op) bool {
	s := m.sessions[o.session]
	onConn := slices.ContainsFunc(s.conn.writes, func(sent sentWrite) bool { return sent.op == o })
	return o.want.Zxid == 0 && s.closedAt == 0 && (s.conn.client.native || onConn)
}

func (m *model) handshake(t *txn.Txn) {
	if t.Kind == txn.RefuseSession {
		if t.Failure.Err != wire.ErrSessionExpired && t.Failure.Err != wire.OK {
			m.failf("a client is refused with %v", t.Failure.Err)
		}
		return
	}
	c := m.w.connOf(t.Token)
	if t.Kind == txn.OpenSession && m.sessions[t.Session] == nil {
		m.sessions[t.Session] = &modelSession{}
	}
	s := m.sessions[t.Session]
	if s == nil || s.closing || t.Generation != s.generation+1 {
		m.failf("generation %d cannot attach to session %#x: %+v", t.Generation, t.Session, s)
	}
	m.w.countIf(s.conn != nil && c.timeout < s.conn.timeout, shrunkTimeouts)
	s.handOver(c, t.Zxid)
	s.conn = c
	s.generation = t.Generation
	s.seq = 0
	c.lastWriteID = s.lastWriteID
	m.extendLease(t.Session, c.openedAt+m.w.leaseLength(c.timeout))
}

// extendLease notes that a leader with a quorum has heard from a session, which must therefore live until a time.
func (m *model) extendLease(id int64, until time.Duration) {
	s := m.sessions[id]
	s.lease = max(s.lease, until)
	if s.expiredAt != 0 && s.expiredAt < s.lease {
		m.failf("session %#x expired at %v, but was promised until %v", id, s.expiredAt, s.lease)
	}
}

func (m *model) closeSession(t *txn.Txn) {
	s := m.sessions[t.Session]
	if s == nil || s.closedAt != 0 {
		m.failf("session %#x is not open", t.Session)
	}
	if c := s.conn; !s.closing && !c.client.askedToClose[t.Session] {
		m.w.counts[expiries]++
		leader := m.w.servers[m.w.ledger.leaders[txn.Epoch(t.Zxid)]-1]
		s.expiredAt = leader.clock.trueTime(time.UnixMilli(t.Time + 1))
		m.extendLease(t.Session, 0)
		if c.steadySince != 0 && c.steadySince < s.expiredAt && c.client.conn == c && c.process.alive() {
			m.failf("session %#x expired, though connected to a healed server since %v", t.Session, c.steadySince)
		}
	}
	if !s.closing {
		s.handOver(nil, t.Zxid)
	}
	s.closing = true
	for _, change := range t.Changes {
		if n := m.node(string(change.Path)); n == nil || n.stat.EphemeralOwner != t.Session {
			m.failf("session %#x does not own %s", t.Session, change.Path)
		}
		m.remove(string(change.Path))
	}
	if t.Kind == txn.ClosingSession {
		m.w.counts[steppedCloses]++
		return
	}
	s.closedAt = t.Zxid
	for _, p := range m.subtree("/", m.zxid) {
		if m.node(p).stat.EphemeralOwner == t.Session {
			m.failf("%s outlives its session", p)
		}
	}
}

// sweep checks a write of the leader's own.
func (m *model) sweep(t *txn.Txn) {
	for _, change := range t.Changes {
		n := m.node(string(change.Path))
		if change.Op != wire.OpDelete || n == nil || !n.container || n.created == 0 || len(n.children) > 0 {
			m.failf("%s is not a spent container", change.Path)
		}
		m.w.counts[sweeps]++
		m.remove(string(change.Path))
	}
}

// refuseReconfig accepts the leader's reason, since the model does not know which followers are in step.
func (m *model) refuseReconfig(o *op, who users, reason wire.Code) {
	o.want.Err = reason
	switch {
	case reason == wire.ErrReconfigInProgress, reason == wire.ErrNewConfigNoQuorum, reason == wire.ErrBadArguments:
	case reason == wire.ErrNoAuth && !who.has(superUser):
	default:
		m.failf("a reconfig changes nothing, with %v", reason)
	}
}

func (m *model) setMembers(t *txn.Txn, o *op, who users) {
	next, err := member.Decode(t.Members)
	changed := changedVoters(m.members, next)
	if err != nil || m.begun() && (changed > 1 || next.Ensemble != m.members.Ensemble) {
		m.failf("the membership goes from %v to %v: %v", m.members, next, err)
	}
	if m.begun() {
		m.w.counts[memberChanges] += changed
	}
	if next.Level < m.members.Level {
		m.failf("the level falls to %d", next.Level)
	}
	m.w.countIf(m.begun() && next.Level > m.members.Level, levelRises)
	if len(m.members.Voters()) == 2 && len(next.Voters()) == 3 {
		m.w.ledger.grewToThreeAt = m.zxid
	}
	m.w.noteRecords(next, m.zxid)
	m.w.checkResize(m.members, next)
	m.members = next
	config := *m.node(member.ConfigPath)
	if !bytes.Equal(config.data, next.Text()) {
		config.data = next.Text()
		config.stat.Version = -1
		config.stat.Mzxid, config.stat.Mtime = m.zxid, m.time
		m.put(member.ConfigPath, &config, wire.NodeDataChanged)
	}
	if o == nil {
		return
	}
	if !slices.Equal(next.Members, o.target.Members) {
		m.failf("a reconfig to %v ends at %v", o.target.Members, next.Members)
	}
	if !who.may(wire.PermWrite, config.acl) {
		m.failf("%v succeeds without the right to write the configuration", o)
	}
	o.want.Data = config.data
	o.want.HasStat, o.want.Stat = true, config.stat
	m.w.countIf(o.severalVoters, multiVoterChanges)
}

func changedVoters(a, b member.Set) (count int) {
	for id := uint64(1); id <= maxServers; id++ {
		if a.IsVoter(id) != b.IsVoter(id) {
			count++
		}
	}
	return count
}

// compare returns the first difference between a server's state and the model as of the same zxid.
func (m *model) compare(st *state.State) error {
	var got wire.Stat
	for p, ref := range st.Tree.Walk([]byte("/"), nil) {
		// Equal counts of children leave no room for a missing node.
		want := m.at(string(p), st.Zxid)
		st.Stat(ref, &got)
		if want == nil || got != want.stat || !bytes.Equal(st.Data(ref), want.data) {
			return fmt.Errorf("%s is %q %+v, want %+v", p, st.Data(ref), got, want)
		}
		if list := st.Tree.ACL(ref); !bytes.Equal(list, want.acl) {
			return fmt.Errorf("%s has the ACL %v, want %v", p, list.Decode(), want.acl.Decode())
		}
	}
	open := 0
	for id, want := range m.sessions {
		if id > st.Zxid || want.closedAt != 0 && want.closedAt <= st.Zxid {
			continue
		}
		open++
		got := st.Session(id)
		if got == nil || st.Zxid == m.zxid && !want.matches(got) {
			return fmt.Errorf("session %#x is %+v, want %+v", id, got, want)
		}
	}
	if open != st.SessionCount() {
		return fmt.Errorf("it has %d sessions, want %d", st.SessionCount(), open)
	}
	return nil
}
