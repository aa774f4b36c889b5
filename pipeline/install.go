package pipeline

import (
	"errors"

	"github.com/paddock/paddock/internal/ensemble/store"
	"github.com/paddock/paddock/internal/ensemble/zab"
	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/internal/znode/txn"
)

// A server that takes a leader's snapshot never holds two trees. The Core frees
// its state before the last piece goes to the log writer, and applies and serves
// nothing until that hands it another. The files change only once the snapshot has
// loaded, so they can give the old state back: to the log writer if the snapshot
// is bad, and to the next start if the process dies.

// releaseStateFor frees the state if one of ops is about to load another.
func (c *core) releaseStateFor(ops []zab.DiskOp) {
	for i := range ops {
		if ops[i].Kind == zab.OpPiece && ops[i].Last {
			c.releaseState()
		}
	}
}

func (c *core) releaseState() {
	c.released = true
	c.serving.ReadOnly = false
	c.disk.writer.releasedZxid.Store(c.state.Zxid)
	c.disk.writer.store.Released()
	c.useState(state.New())
}

// receive stores a piece of a snapshot. After the last it has a state for the Core, or an error.
func (w *logWriter) receive(op *zab.DiskOp, stored *storedOps) (err error) {
	stored.installed, err = w.store.Receive(op.Offset, op.Piece, op.Last)
	if errors.Is(err, store.ErrNoRoom) {
		w.warnings.Alarm("cannot catch up until the disk has more space", "reason", err)
		stored.noRoom = true
		err = nil
	}
	if err != nil || !op.Last || stored.installed != nil {
		return err
	}
	stored.reloaded = true
	stored.installed, err = w.store.Reload(w.releasedZxid.Load())
	return err
}

// install adopts the state of a leader's snapshot.
func (c *core) install(installed *state.State) {
	c.node.Installed(installed.Zxid, installed.Members)
	c.sinceSnapshot = logGrowth{}
	c.metrics.lastSnapshot.Store(&SnapshotMark{installed.Zxid, c.now})
	c.metrics.lastSnapshotFailed.Store(false)
	c.adopt(installed)
	c.opts.Logger.Info("installed the leader's snapshot", "zxid", txn.Hex(installed.Zxid),
		"znodes", installed.Tree.Len())
}

// adopt undoes releaseState.
func (c *core) adopt(next *state.State) {
	c.released = false
	c.useState(next)
	c.disk.snapshotter.resume()
}

func (c *core) useState(next *state.State) {
	replaceState(c.state, next)
	c.final.routes.clear()
	c.serving.Installs = c.state.Installs
	c.tellLanes(false)
}
