package zkdata

import (
	"fmt"
	"log/slog"
	"maps"
	"slices"

	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/internal/znode/txn"
)

const configPath = member.ConfigPath

// loader builds a state from one snapshot and the log after it.
type loader struct {
	builder      *state.Builder
	start, zxid  int64
	epochEnds    map[uint32]int64 // the last zxid of each epoch that the replay has left
	transactions int
	snapshotEnd  int64               // the last zxid that the snapshot may show, if it says
	lackingACL   map[string]struct{} // by path
}

func newLoader(zxid int64) *loader {
	return &loader{
		builder:    state.NewBuilder(),
		start:      zxid,
		zxid:       zxid,
		epochEnds:  map[uint32]int64{},
		lackingACL: map[string]struct{}{},
	}
}

// replayed reports whether zxid is a write that the loader has replayed.
func (l *loader) replayed(zxid int64) bool {
	epoch := txn.Epoch(zxid)
	end := l.epochEnds[epoch]
	if epoch == txn.Epoch(l.zxid) {
		end = l.zxid
	}
	return zxid > max(l.start, txn.FirstZxid(epoch)) && zxid <= end
}

// checkEphemerals finds what finish would refuse, while ZooKeeper may still be there to mend it.
func (l *loader) checkEphemerals() error {
	st := l.builder.State()
	for _, owner := range st.EphemeralOwners() {
		for r := range st.EphemeralsAfter(owner, 0) {
			if st.Tree.NumChildren(r) > 0 && st.Session(owner) != nil {
				const format = "the ephemeral node %.200q has children: delete them in ZooKeeper"
				return fmt.Errorf(format, st.Tree.AppendPath(nil, r))
			}
		}
	}
	return nil
}

func (l *loader) finish(zxid int64, logger *slog.Logger) (*state.State, error) {
	st := l.builder.State()
	ephemerals := st.EphemeralCount()
	for _, owner := range st.EphemeralOwners() {
		if st.Session(owner) == nil {
			l.closeSession(owner)
		}
	}
	if removed := ephemerals - st.EphemeralCount(); removed > 0 {
		logger.Warn("leaving out ephemeral nodes whose sessions have ended, as ZooKeeper would", "nodes", removed)
	}
	if l.snapshotEnd > l.zxid {
		logger.Warn("ZooKeeper's log ends before its snapshot was finished, "+
			"so the last changes may be there in part: is a log missing?",
			"log", txn.Hex(l.zxid), "snapshot", txn.Hex(l.snapshotEnd))
	}
	for _, path := range slices.Sorted(maps.Keys(l.lackingACL)) {
		if st.Tree.Find([]byte(path)) != 0 {
			logger.Warn("ZooKeeper has lost the ACL of a node, which only the super user can now use", "path", path)
		}
	}
	// The membership comes from the configuration, and a leader publishes it.
	config := st.Tree.Find([]byte(configPath))
	if err := l.builder.PutNode([]byte(configPath), []byte{}, st.Tree.ACL(config), st.Tree.Meta(config)); err != nil {
		return nil, err
	}
	return l.builder.Finish(zxid)
}
