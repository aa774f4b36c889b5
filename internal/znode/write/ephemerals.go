package write

// pendingEphemerals are the ephemerals that have been planned and may not be in the tree yet.
type pendingEphemerals struct {
	bySession map[int64][]pendingEphemeral
	owners    []int64 // the session of each pending ephemeral, oldest first
}

type pendingEphemeral struct {
	path string
	zxid int64
}

func (e *pendingEphemerals) add(session int64, path []byte, zxid int64) {
	if e.bySession == nil {
		e.bySession = map[int64][]pendingEphemeral{}
	}
	e.bySession[session] = append(e.bySession[session], pendingEphemeral{string(path), zxid})
	e.owners = append(e.owners, session)
}

func (e *pendingEphemerals) forgetApplied(applied int64) {
	for len(e.owners) > 0 {
		owner := e.owners[0]
		owned := e.bySession[owner]
		if owned[0].zxid > applied {
			return
		}
		e.owners = e.owners[1:]
		owned[0] = pendingEphemeral{}
		if len(owned) == 1 {
			delete(e.bySession, owner)
		} else {
			e.bySession[owner] = owned[1:]
		}
	}
}

// PendingEphemerals returns the paths of the session's ephemerals that the state may still lack.
func (p *Planner) PendingEphemerals(session int64) (paths []string) {
	for _, e := range p.ephemerals.bySession[session] {
		paths = append(paths, e.path)
	}
	return paths
}
