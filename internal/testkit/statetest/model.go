// Package statetest makes random histories, and checks a state against a naive
// model of their outcome.
package statetest

import (
	"bytes"
	"fmt"
	"iter"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/internal/znode/tree"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

type node struct {
	data     []byte
	acl      wire.ACLList
	stat     wire.Stat // counted as clients see it, not derived as the state does
	counter  int32
	lifetime txn.Lifetime
}

type session struct {
	timeout     int32
	generation  uint32
	seq         uint64
	lastWriteID int64
	acked       int64
	closing     bool
	results     map[int64][]byte
}

type model struct {
	zxid     int64
	nodes    map[string]*node
	sessions map[int64]*session
	members  member.Set
}

func newModel() model {
	readOnly := wire.EncodeACL([]wire.ACL{{Perms: wire.PermRead, Scheme: "world", ID: "anyone"}})
	return model{sessions: map[int64]*session{}, nodes: map[string]*node{
		"/":                 {data: []byte{}, stat: wire.Stat{Cversion: -1, NumChildren: 1}},
		"/zookeeper":        {data: []byte{}, stat: wire.Stat{Cversion: -2, NumChildren: 2}},
		"/zookeeper/quota":  {data: []byte{}},
		"/zookeeper/config": {data: []byte{}, acl: readOnly, stat: wire.Stat{Aversion: -1}},
	}}
}

func secretOf(id int64) txn.Secret { return txn.SecretOf(fmt.Append(nil, id)) }

func (m *model) paths(keep func(string, *node) bool) (paths []string) {
	for p, n := range m.nodes {
		if keep(p, n) {
			paths = append(paths, p)
		}
	}
	slices.Sort(paths)
	return paths
}

func (m *model) ephemerals(id int64) []string {
	return m.paths(func(_ string, n *node) bool { return n.stat.EphemeralOwner == id })
}

func (m *model) subtree(root string) []string {
	return m.paths(func(p string, _ *node) bool { return p == root || strings.HasPrefix(p, root+"/") })
}

// visible returns a node as clients see it.
func (m *model) visible(p string) ([]byte, wire.Stat) {
	data, stat := m.nodes[p].data, m.nodes[p].stat
	if governed, ok := strings.CutPrefix(path.Dir(p), "/zookeeper/quota/"); ok && path.Base(p) == "zookeeper_stats" {
		count, size := 0, 0
		for _, below := range m.subtree("/" + governed) {
			count++
			size += len(m.nodes[below].data)
		}
		data = fmt.Appendf(nil, "count=%d,bytes=%d", count, size)
	}
	stat.DataLength = int32(len(data))
	return data, stat
}

// Check returns the first difference between s and the model.
func (m *model) Check(s *state.State) error {
	if s.Zxid != m.zxid || s.Tree.Len() != len(m.nodes) || s.SessionCount() != len(m.sessions) {
		return fmt.Errorf("zxid %d, %d nodes, %d sessions; want %d, %d, %d",
			s.Zxid, s.Tree.Len(), s.SessionCount(), m.zxid, len(m.nodes), len(m.sessions))
	}
	if !bytes.Equal(s.Members.Append(nil), m.members.Append(nil)) {
		return fmt.Errorf("members %v, want %v", s.Members, m.members)
	}
	if err := m.checkNodes(s); err != nil {
		return err
	}
	return m.checkSessions(s)
}

func (m *model) checkNodes(s *state.State) error {
	for p, n := range m.nodes {
		r := s.Tree.Find([]byte(p))
		if r == 0 {
			return fmt.Errorf("%s is missing", p)
		}
		var got wire.Stat
		s.Stat(r, &got)
		data, want := m.visible(p)
		if got != want || !reflect.DeepEqual(s.Data(r), data) || !bytes.Equal(s.Tree.ACL(r), n.acl) {
			return fmt.Errorf("%s is %+v %q %q, want %+v %q %q", p, got, s.Data(r), s.Tree.ACL(r), want, data, n.acl)
		}
	}
	got := sortedPaths(s, s.ExpirableAfter(0))
	want := m.paths(func(_ string, n *node) bool { return n.lifetime >= txn.Container })
	if !slices.Equal(got, want) {
		return fmt.Errorf("expirable nodes are %q, want %q", got, want)
	}
	return nil
}

func (m *model) checkSessions(s *state.State) error {
	ephemerals := 0
	for id, want := range m.sessions {
		got := s.Session(id)
		if got == nil || got.Secret != secretOf(id) || !want.matches(got) {
			return fmt.Errorf("session %d is %+v, want %+v", id, got, want)
		}
		owned := m.ephemerals(id)
		if paths := sortedPaths(s, s.EphemeralsAfter(id, 0)); !slices.Equal(paths, owned) {
			return fmt.Errorf("session %d owns %q, want %q", id, paths, owned)
		}
		ephemerals += len(owned)
	}
	if s.EphemeralCount() != ephemerals {
		return fmt.Errorf("%d ephemeral nodes, want %d", s.EphemeralCount(), ephemerals)
	}
	return nil
}

func (s *session) matches(got *state.Session) bool {
	return got.Timeout == s.timeout &&
		got.Generation == s.generation &&
		got.Seq == s.seq &&
		got.LastWriteID == s.lastWriteID &&
		got.Closing == s.closing &&
		maps.EqualFunc(maps.Collect(got.Results()), s.results, bytes.Equal)
}

func sortedPaths(s *state.State, nodes iter.Seq[tree.Ref]) (paths []string) {
	for r := range nodes {
		paths = append(paths, string(s.Tree.AppendPath(nil, r)))
	}
	slices.Sort(paths)
	return paths
}
