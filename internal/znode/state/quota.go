package state

import (
	"bytes"
	"fmt"
	"strconv"

	"github.com/paddock/paddock/internal/znode/tree"
	"github.com/paddock/paddock/wire"
)

// A quota on /p is the node /zookeeper/quota/p/zookeeper_limits. Usage is not
// stored: the tree keeps totals for every subtree.
const (
	limitsName = "zookeeper_limits"
	statsName  = "zookeeper_stats"

	// Only this much of a limits node is read, since every write under the quota parses it.
	maxLimitsBytes = 256
)

// Quota is the usage and the limits of a subtree. A limit of -1 is none.
type Quota struct {
	Path                          string
	Count, Bytes                  int64 // nodes, with Path itself, and their data
	CountLimit, ByteLimit         int64
	CountHardLimit, ByteHardLimit int64
}

// Quota returns the quota of path, which need not exist, or of its nearest
// ancestor that has one. The root can have none.
func (s *State) Quota(path []byte) (q Quota, ok bool) {
	if s.Tree.NumChildren(s.quotaRoot) == 0 || len(path) == 0 {
		return Quota{}, false
	}
	var limits tree.Ref
	var governed []byte
	mirror := s.quotaRoot // the node below quotaPath that stands for path[:end]
	end := 0
	for name := range bytes.SplitSeq(path[1:], []byte("/")) {
		mirror = s.Tree.Child(mirror, name)
		if mirror == 0 {
			break
		}
		end += 1 + len(name)
		if r := s.Tree.Child(mirror, []byte(limitsName)); r != 0 {
			limits, governed = r, path[:end]
		}
	}
	if limits == 0 {
		return Quota{}, false
	}
	q = ParseLimits(s.Tree.Data(limits))
	q.Path = string(governed)
	q.Count, q.Bytes = s.usage(governed)
	return q, true
}

// OutermostQuotas returns the quotas that lie in no other, in the order of their
// paths. It looks at up to limit nodes. after is nil in the first call, and then
// the previous call's next. next is nil at the end.
func (s *State) OutermostQuotas(after []byte, limit int) (quotas []Quota, next []byte) {
	for path := range s.Tree.Walk([]byte(quotaPath), after) {
		governed, isLimits := bytes.CutSuffix(path[len(quotaPath):], []byte("/"+limitsName))
		if isLimits && len(governed) > 0 {
			parent, _ := wire.SplitPath(governed)
			if _, isNested := s.Quota(parent); !isNested {
				q, _ := s.Quota(governed)
				quotas = append(quotas, q)
			}
		}
		limit--
		if limit == 0 {
			return quotas, bytes.Clone(path)
		}
	}
	return quotas, nil
}

func (s *State) usage(path []byte) (count, size int64) {
	r := s.Tree.Find(path)
	if r == 0 {
		return 0, 0
	}
	return int64(s.Tree.Descendants(r)) + 1, s.Tree.SubtreeBytes(r)
}

// reportedPath returns the path whose usage r reports, or nil if r is not a quota's stats node.
func (s *State) reportedPath(r tree.Ref) []byte {
	if string(s.Tree.Name(r)) != statsName {
		return nil
	}
	governed, found := bytes.CutPrefix(s.Tree.AppendPath(nil, s.Tree.Parent(r)), []byte(quotaPath))
	if !found || len(governed) == 0 || governed[0] != '/' {
		return nil
	}
	return governed
}

// usageText returns what clients see in the stats node of path's quota.
func (s *State) usageText(path []byte) []byte {
	count, size := s.usage(path)
	return fmt.Appendf(nil, "count=%d,bytes=%d", count, size)
}

// ParseLimits reads "count=N,bytes=N" or ZooKeeper's longer form,
// "count=N,bytes=N=;byteHardLimit=N;countHardLimit=N". Clients may store
// anything there: what is not understood sets no limit.
func ParseLimits(text []byte) Quota {
	q := Quota{CountLimit: -1, ByteLimit: -1, CountHardLimit: -1, ByteHardLimit: -1}
	if len(text) > maxLimitsBytes {
		return q
	}
	for field := range bytes.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == ';' }) {
		key, value, _ := bytes.Cut(bytes.TrimSpace(field), []byte("="))
		limit, err := strconv.ParseInt(string(bytes.TrimSuffix(value, []byte("="))), 10, 64)
		if err != nil || limit < 0 {
			continue
		}
		switch string(key) {
		case "count":
			q.CountLimit = limit
		case "bytes":
			q.ByteLimit = limit
		case "countHardLimit":
			q.CountHardLimit = limit
		case "byteHardLimit":
			q.ByteHardLimit = limit
		}
	}
	return q
}
