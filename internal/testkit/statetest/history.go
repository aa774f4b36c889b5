package statetest

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"strings"

	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

// History is a random log over a few paths, so that nodes are often deleted
// and created again, with the state that it should lead to.
type History struct {
	model
	rng *rand.Rand
	log []txn.Batch

	txn   txn.Txn
	reply wire.Reply
}

// NewHistory returns an empty history.
func NewHistory(seed uint64) *History {
	return &History{model: newModel(), rng: rand.New(rand.NewPCG(seed, 1))}
}

// Next adds a batch to the log and returns it.
func (h *History) Next() txn.Batch {
	header := txn.Header{Prev: h.zxid, First: h.zxid + 1, Time: 1e12 + h.rng.Int64N(1000), Count: 1 + h.rng.IntN(3)}
	if h.rng.IntN(50) == 0 {
		header.First = txn.FirstZxid(txn.Epoch(h.zxid) + 1)
	}
	var encoded []byte
	for i := range header.Count {
		h.zxid = header.First + int64(i)
		h.txn = txn.Txn{Zxid: h.zxid, Time: header.Time}
		h.reply = wire.Reply{Zxid: h.zxid, Index: -1}
		h.step()
		encoded = h.txn.Append(encoded)
	}
	h.log = append(h.log, txn.NewBatch(header, encoded))
	return h.log[len(h.log)-1]
}

// Read returns the next few batches after a zxid.
func (h *History) Read(after int64, _ int) ([]txn.Batch, error) {
	i := slices.IndexFunc(h.log, func(b txn.Batch) bool { return b.Last() > after })
	if i < 0 {
		return nil, nil
	}
	return h.log[i:min(i+3, len(h.log))], nil
}

func pick[T any](rng *rand.Rand, items ...T) T { return items[rng.IntN(len(items))] }

func (h *History) step() {
	t := &h.txn
	if len(h.sessions) == 0 || len(h.sessions) < 4 && h.rng.IntN(10) == 0 {
		t.Kind = txn.OpenSession
		t.Session = h.zxid
		t.Secret = secretOf(h.zxid)
		t.Timeout = 4000
		h.sessions[t.Session] = &session{timeout: t.Timeout, generation: 1, results: map[int64][]byte{}}
		return
	}
	t.Session = pick(h.rng, slices.Sorted(maps.Keys(h.sessions))...)
	s := h.sessions[t.Session]
	switch choice := h.rng.IntN(40); choice {
	case 0:
		s.generation++
		s.timeout++
		s.seq = 0
		t.Kind = txn.AttachSession
		t.Generation = s.generation
		t.Timeout = s.timeout
	case 1:
		t.Kind = txn.ClosingSession
		s.closing = true
	case 2:
		t.Kind = txn.CloseSession
		for _, p := range h.ephemerals(t.Session) {
			h.delete(p)
		}
		delete(h.sessions, t.Session)
	case 3:
		only := member.Member{ID: 1, Host: "a", QuorumPort: 1, ElectionPort: 2}
		h.members = member.Set{Ensemble: 7, Version: h.zxid, Members: []member.Member{only}}
		t.Kind = txn.SetMembers
		t.Members = h.members.Append(nil)
		h.setData("/zookeeper/config", h.members.Text())
	default:
		h.write(choice)
		s.seq++
		t.Generation, t.Seq = s.generation, s.seq
		if h.rng.IntN(2) == 0 {
			s.acked += h.rng.Int64N(s.lastWriteID-s.acked+1) / 2
			s.lastWriteID += 1 + h.rng.Int64N(3)
			t.RequestID, t.Acked = s.lastWriteID, s.acked
			maps.DeleteFunc(s.results, func(id int64, _ []byte) bool { return id <= s.acked })
			h.reply.Op, h.reply.ID = t.Op, t.RequestID
			s.results[t.RequestID] = wire.AppendReplyBody(nil, &h.reply)
		}
	}
}

func (h *History) write(choice int) {
	t := &h.txn
	switch {
	case choice < 6:
		t.Op = wire.OpSetData
		t.Failure = txn.Failure{Err: wire.ErrBadVersion, Index: -1, Version: 3, Path: []byte("/a")}
		h.reply.Err = wire.ErrBadVersion
		h.reply.Version = 3
		h.reply.Path = []byte("/a")
	case choice < 8:
		t.Op = wire.OpDeleteTree
		for _, p := range slices.Backward(h.subtree(pick(h.rng, "/a", "/b", "/a/a", "/zookeeper/quota/a"))) {
			h.delete(p)
			h.reply.Count++
		}
	case choice < 18:
		t.Op = wire.OpMulti
		for range h.rng.IntN(6) {
			h.change(h.reply.AddResult(wire.OpInvalid))
		}
	default:
		h.change(&h.reply)
		t.Op = h.reply.Op
	}
}

// change makes one valid change, and fills in the result that it should have.
func (h *History) change(result *wire.Reply) {
	p := pick(h.rng, h.paths(func(string, *node) bool { return true })...)
	n := h.nodes[p]
	child := path.Join(p, pick(h.rng, "a", "a", "a-", "b", "zookeeper_stats"))
	data := pick(h.rng, nil, []byte{}, bytes.Repeat([]byte{byte(h.zxid)}, h.rng.IntN(40)))
	private := wire.ACL{Perms: wire.PermAll, Scheme: "digest", ID: fmt.Sprint(h.zxid / 8)}
	acl := pick(h.rng, nil, nil, wire.EncodeACL([]wire.ACL{private}))
	hasRoom := strings.Count(child, "/") <= 4 && len(h.nodes) < 30
	reserved := p == "/" || p == "/zookeeper" || p == "/zookeeper/quota" || p == "/zookeeper/config"
	switch choice := h.rng.IntN(10); {
	case choice < 6 && h.nodes[child] == nil && n.lifetime != txn.Ephemeral && hasRoom:
		p = child
		result.Path = []byte(child)
		h.create(p, data, acl)
	case choice < 8 && n.stat.NumChildren == 0 && !reserved:
		h.delete(p)
	case choice == 8:
		n.stat.Aversion++
		n.acl = acl
		h.add(txn.Change{Op: wire.OpSetACL, Version: n.stat.Aversion}, p)
	case choice == 7 && n.lifetime != txn.Ephemeral:
		n.counter += 100
		n.stat.Cversion += 200
		n.stat.Pzxid = h.zxid
		h.add(txn.Change{Op: wire.OpRaiseCounter, Version: n.counter}, p)
	default:
		h.setData(p, data)
	}
	c := &h.txn.Changes[len(h.txn.Changes)-1]
	result.Op = c.Op
	if c.Op != wire.OpDelete && h.rng.IntN(2) == 0 {
		c.WantStat, result.HasStat = true, true
		_, result.Stat = h.visible(p)
	}
}

func (h *History) add(c txn.Change, p string) {
	c.Path = []byte(p)
	c.ACL = h.nodes[p].acl
	h.txn.Changes = append(h.txn.Changes, c)
}

func (h *History) create(p string, data []byte, acl wire.ACLList) {
	parent := h.nodes[path.Dir(p)]
	parent.counter++
	parent.stat.Cversion++
	parent.stat.NumChildren++
	parent.stat.Pzxid = h.zxid
	c := txn.Change{Op: wire.OpCreate, Version: parent.counter, Data: data}
	c.Lifetime = pick(h.rng, txn.Persistent, txn.Persistent, txn.Ephemeral, txn.Container, txn.TTL)
	n := &node{data: data, acl: acl, lifetime: c.Lifetime}
	n.stat = wire.Stat{Czxid: h.zxid, Mzxid: h.zxid, Pzxid: h.zxid, Ctime: h.txn.Time, Mtime: h.txn.Time}
	switch c.Lifetime {
	case txn.Ephemeral:
		c.Owner = h.txn.Session
		n.stat.EphemeralOwner = h.txn.Session
	case txn.TTL:
		c.Owner = 5000
	}
	h.nodes[p] = n
	h.add(c, p)
}

func (h *History) delete(p string) {
	parent := h.nodes[path.Dir(p)]
	parent.stat.Cversion++
	parent.stat.NumChildren--
	parent.stat.Pzxid = h.zxid
	h.add(txn.Change{Op: wire.OpDelete}, p)
	delete(h.nodes, p)
}

func (h *History) setData(p string, data []byte) {
	n := h.nodes[p]
	n.stat.Version++
	n.data = data
	n.stat.Mzxid, n.stat.Mtime = h.zxid, h.txn.Time
	h.add(txn.Change{Op: wire.OpSetData, Version: n.stat.Version, Data: data}, p)
}
