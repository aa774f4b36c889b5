package state

// What a snapshot stores beside paths, data and results, roughly.
const (
	nodeOverheadBytes    = 32
	sessionOverheadBytes = 96
)

// SnapshotBytes estimates the sizes of a snapshot's nodes and sessions, before compression.
func (s *State) SnapshotBytes() (nodes, sessions int64) {
	nodes = s.Tree.DataBytes() + int64(s.Tree.Len())*nodeOverheadBytes
	sessions = int64(s.results.live) + int64(s.SessionCount())*sessionOverheadBytes
	return nodes, sessions
}
