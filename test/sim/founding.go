package sim

import (
	"fmt"
	"path"
	"slices"

	"github.com/paddock/paddock/internal/vfs"
	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

// An imported history creates one node with each of its transactions.
const (
	importEpoch = 3
	importStart = importEpoch << 32
	importTxns  = 4
)

func importedPath(zxid int64) string { return fmt.Sprint("/i", zxid-importStart) }

// prepareFolders gives the founders imports that end at different points, or initialize files.
func (w *world) prepareFolders() {
	var points []int64
	for i, s := range w.servers[:w.voters] {
		switch {
		case w.imported && (i <= w.voters/2 || !w.oneIn(4)):
			point := importStart + 1 + w.rng.Int64N(importTxns)
			points = append(points, point)
			must(s.seed(point))
		case w.initialize && !w.imported:
			dir := s.folders().DataDir
			must(s.fs.MkdirAll(dir))
			must(vfs.WriteAtomic(s.fs, path.Join(dir, "initialize"), nil))
		}
	}
	slices.Sort(points)
	if w.imported {
		w.counts[imports]++
		w.ledger.importFloor = points[w.voters/2]
	}
}

func (s *server) seed(upTo int64) error {
	st := state.New()
	defer st.Close()
	for zxid := int64(importStart + 1); zxid <= upTo; zxid++ {
		change := txn.Change{Op: wire.OpCreate, Path: []byte(importedPath(zxid)), Version: int32(zxid - importStart)}
		st.Apply(&txn.Txn{Zxid: zxid, Changes: []txn.Change{change}}, nil)
	}
	return s.folders().Seed(st, importEpoch+s.w.rng.Uint32N(3), s.logger)
}

// adoptImport starts the model from the import that the first leader had.
func (m *model) adoptImport(upTo int64) {
	for zxid := int64(importStart + 1); zxid <= upTo; zxid++ {
		m.zxid = zxid
		m.execute(&wire.Request{Op: wire.OpCreate, Path: []byte(importedPath(zxid))}, caller{}, new(wire.Reply))
	}
}
