package pipeline

import (
	"bytes"
	"maps"
	"sync"

	"github.com/paddock/paddock/internal/znode/state"
)

// maxNamespaces bounds the namespaces that have figures of their own.
const maxNamespaces = 1000

// Namespace adds up the outermost quotas at or below a child of the root.
// A limit is the hard one where that is set, and -1 if no quota sets any.
type Namespace struct {
	Name                  string
	Count, Bytes          int64
	CountLimit, ByteLimit int64
	Refusals              int64 // writes that this server refused, as leader, for a hard limit
}

// Namespaces describes the first maxNamespaces that have a quota, by name. Writes go on meanwhile.
func (r *Replica) Namespaces() (all []Namespace) {
	var quotas []state.Quota
	var after []byte
	refusals := r.metrics.quotaRefusals.read()
	for {
		r.state.Lend(func(st *state.State) { quotas, after = st.OutermostQuotas(after, itemsPerHold/8) })
		for _, q := range quotas {
			name := string(namespaceOf([]byte(q.Path)))
			if len(all) == 0 || all[len(all)-1].Name != name {
				if len(all) == maxNamespaces {
					return all
				}
				all = append(all, Namespace{Name: name, CountLimit: -1, ByteLimit: -1, Refusals: refusals[name]})
			}
			all[len(all)-1].add(q)
		}
		if after == nil {
			return all
		}
	}
}

func (n *Namespace) add(q state.Quota) {
	n.Count += q.Count
	n.Bytes += q.Bytes
	n.CountLimit = addLimit(n.CountLimit, q.CountHardLimit, q.CountLimit)
	n.ByteLimit = addLimit(n.ByteLimit, q.ByteHardLimit, q.ByteLimit)
}

func addLimit(total, hard, soft int64) int64 {
	limit := hard
	if hard < 0 {
		limit = soft
	}
	if limit < 0 {
		return total
	}
	// If the sum overflows, the larger of its two terms stands for it.
	return max(total, limit, max(total, 0)+limit)
}

func namespaceOf(path []byte) []byte {
	name, _, _ := bytes.Cut(bytes.TrimPrefix(path, []byte("/")), []byte("/"))
	return name
}

// quotaRefusals counts refused writes by namespace.
type quotaRefusals struct {
	mu     sync.Mutex
	counts map[string]int64
}

func (q *quotaRefusals) add(path []byte) {
	name := string(namespaceOf(path))
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.counts == nil {
		q.counts = map[string]int64{}
	}
	if len(q.counts) < maxNamespaces || q.counts[name] > 0 {
		q.counts[name]++
	}
}

func (q *quotaRefusals) read() map[string]int64 {
	q.mu.Lock()
	defer q.mu.Unlock()
	return maps.Clone(q.counts)
}
