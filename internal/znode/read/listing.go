package read

import (
	"bytes"
	"maps"
	"slices"

	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/internal/znode/tree"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

// Listing gathers a node's children, or a session's ephemerals, over many holds
// of the lock, and still gives them exactly as of one zxid. Like a snapshot, it
// walks a state that is changing, and then corrects what it saw from the log.
//
// The caller calls Gather until it is done, and then Sort likewise. It passes
// Observe every change from before the first Gather up to some zxid after the last.
type Listing struct {
	parent  []byte // nil for ephemerals
	session int64
	prefix  []byte

	lastName []byte
	lastNode tree.Ref
	bytes    int
	count    int
	runs     [][][]byte      // each is sorted
	exists   map[string]bool // by the latest change of each name
}

// NewListing begins the listing that req, a getChildren or a getEphemerals, asks for.
// The session must create no ephemeral meanwhile.
func NewListing(caller *Caller, req *wire.Request) *Listing {
	l := &Listing{exists: map[string]bool{}}
	if req.Op == wire.OpGetEphemerals {
		l.session = caller.Session
		l.prefix = bytes.Clone(EphemeralPrefix(req))
	} else {
		l.parent = bytes.Clone(Path(req))
	}
	return l
}

// Bytes returns the size of the names that have been gathered, in a reply.
func (l *Listing) Bytes() int { return l.bytes }

// Gather copies up to limit more names, and returns how many it looked at. None means that it is done.
func (l *Listing) Gather(st *state.State, limit int) (visited int) {
	var text []byte
	var ends []int
	hasRoom := func() bool { return visited < limit && len(text) < MaxPageBytes }
	if l.parent == nil {
		for node := range st.EphemeralsAfter(l.session, l.lastNode) {
			text = st.Tree.AppendPath(text, node)
			ends = append(ends, len(text))
			l.lastNode = node
			visited++
			if !hasRoom() {
				break
			}
		}
	} else if node := st.Tree.Find(l.parent); node != 0 {
		for name := range st.Tree.Children(node, l.lastName) {
			text = append(text, name...)
			ends = append(ends, len(text))
			visited++
			if !hasRoom() {
				break
			}
		}
	}
	l.addRun(text, ends)
	return visited
}

func (l *Listing) addRun(text []byte, ends []int) {
	run := make([][]byte, 0, len(ends))
	start := 0
	for _, end := range ends {
		l.lastName = text[start:end]
		start = end
		if bytes.HasPrefix(l.lastName, l.prefix) {
			run = append(run, l.lastName)
			l.bytes += len(l.lastName) + NameOverhead
		}
	}
	if len(run) == 0 {
		return
	}
	if l.parent == nil {
		slices.SortFunc(run, bytes.Compare)
	}
	l.runs = append(l.runs, run)
	l.count += len(run)
}

// Sort merges two runs of names, and reports whether that was the last of its work. It needs no lock.
func (l *Listing) Sort() (done bool) {
	switch {
	case len(l.runs) < 2:
	case l.parent != nil: // children come in order
		l.joinFirstRuns()
	default:
		merged := merge(l.runs[0], l.runs[1])
		l.runs = append(slices.Delete(l.runs, 0, 2), merged)
	}
	return len(l.runs) < 2
}

// joinFirstRuns appends the second run to the first. Joining all the runs in one step would stall the lane.
func (l *Listing) joinFirstRuns() {
	if cap(l.runs[0]) < l.count {
		l.runs[0] = append(make([][]byte, 0, l.count), l.runs[0]...)
	}
	l.runs[0] = append(l.runs[0], l.runs[1]...)
	l.runs = slices.Delete(l.runs, 1, 2)
}

func merge(a, b [][]byte) [][]byte {
	merged := make([][]byte, 0, len(a)+len(b))
	for len(a) > 0 && len(b) > 0 {
		if bytes.Compare(a[0], b[0]) > 0 {
			a, b = b, a
		}
		merged = append(merged, a[0])
		a = a[1:]
	}
	merged = append(merged, a...)
	return append(merged, b...)
}

// Observe notes a change that the walk may have missed.
func (l *Listing) Observe(change *txn.Change) {
	created := change.Op == wire.OpCreate
	if !created && change.Op != wire.OpDelete {
		return
	}
	if l.parent == nil {
		if bytes.HasPrefix(change.Path, l.prefix) {
			l.exists[string(change.Path)] = created && change.Lifetime == txn.Ephemeral && change.Owner == l.session
		}
	} else if parent, name := wire.SplitPath(change.Path); bytes.Equal(parent, l.parent) {
		l.exists[string(name)] = created
	}
}

// Names returns the sorted names as of the last change observed.
func (l *Listing) Names() [][]byte {
	var walked [][]byte
	if len(l.runs) > 0 {
		walked = l.runs[0]
	}
	if len(l.exists) == 0 {
		return walked
	}
	names := make([][]byte, 0, len(walked)+len(l.exists))
	for _, changed := range slices.Sorted(maps.Keys(l.exists)) {
		name := []byte(changed)
		before, found := slices.BinarySearchFunc(walked, name, bytes.Compare)
		names = append(names, walked[:before]...)
		walked = walked[before:]
		if found {
			walked = walked[1:]
		}
		if l.exists[changed] {
			names = append(names, name)
		}
	}
	return append(names, walked...)
}
