// Package offline moves a server's data in and out while it is not serving: from
// and to Apache ZooKeeper, and from and to backup files.
//
// Whatever fills the folders leaves them provisional, as store.Folders.Seed
// describes. A crash at any point leaves the old content, the new, or folders
// that no server starts on until the same job has been run again.
package offline

import (
	"fmt"
	"path/filepath"
	"time"

	"github.com/paddock/paddock/internal/ensemble/store"
	"github.com/paddock/paddock/internal/zkdata"
	"github.com/paddock/paddock/internal/znode/txn"
)

// Importer prepares folders that ZooKeeper may have used for a server's start.
type Importer struct {
	// Reader names the folders. What it has read already is not read again.
	Reader *zkdata.Reader
	// HasPeers says whether lost data can come from other servers.
	HasPeers bool
}

// importStep is what a start does about ZooKeeper's data.
type importStep uint8

const (
	leaveAlone importStep = iota
	endImport             // an import was interrupted, and its source is gone
	catchUp               // the imported data is gone, and the peers have it
	importAfresh
)

type importPlan struct {
	step          importStep
	source        zkdata.Fingerprint
	marker        marker
	acceptedEpoch uint32 // promised by the data that an import replaces
}

func (i Importer) folders() store.Folders { return store.Folders(i.Reader.Folders) }

// Run imports ZooKeeper's data the first time, and from then on fails if ZooKeeper
// has written more. It closes the Reader.
func (i Importer) Run() error {
	defer i.Reader.Close()
	p, err := i.plan()
	if err != nil {
		return err
	}
	switch p.step {
	case endImport:
		// A server may use the folders from here on, so nothing may be imported over them.
		return marker{Source: p.marker.Source, Zxid: p.marker.Zxid}.save(i.folders())
	case catchUp:
		i.Reader.Logger.Warn("Paddock's files are gone, and ZooKeeper's are older: "+
			"starting empty, to catch up from the other servers", "marker", markerPath(i.folders()))
	case importAfresh:
		return i.importAfresh(p)
	}
	return nil
}

// Rehearse fails as Run would, and changes nothing. ZooKeeper may be running. It describes
// the data that Run would import, or returns false if there is none.
func (i Importer) Rehearse() (_ Result, imports bool, _ error) {
	p, err := i.plan()
	if err != nil || p.step != importAfresh {
		return Result{}, false, err
	}
	loaded, err := i.load()
	if err != nil {
		return Result{}, false, err
	}
	defer loaded.State.Close()
	return resultOf(filepath.Join(i.Reader.DataDir, zkdata.Subfolder), loaded.State), true, nil
}

func (i Importer) plan() (p importPlan, err error) {
	f := i.folders()
	p.source, err = i.Reader.Fingerprint()
	if err != nil {
		return p, err
	}
	p.marker, err = loadMarker(f)
	m := p.marker
	switch {
	case p.source.Empty() && m.Importing:
		p.step = endImport
		return p, nil
	case p.source.Empty():
		return p, checkNothingIsMisplaced(f)
	case err != nil:
		return p, err
	}
	empty, err := f.Empty()
	if err != nil {
		return p, err
	}
	written := p.source.WrittenSince(m.Source, m.Zxid)
	switch {
	case m.Importing, empty && m.Source.Empty():
		// No server has used these folders since the marker was written, if it was.
		p.step = importAfresh
		p.acceptedEpoch = m.AcceptedEpoch
		return p, nil
	case empty && i.HasPeers && written == "":
		// Do not import again: the server would vote with stale data, as if it had lost no write.
		p.step = catchUp
		return p, nil
	case empty:
		return p, fmt.Errorf("the Paddock data that replaced ZooKeeper's in %s is gone: restore a backup, "+
			"or delete %s to import ZooKeeper's data again and lose what Paddock wrote", f.DataDir, markerPath(f))
	case written == "":
		return p, nil
	}
	if accepted, unused := m.unused(f); unused {
		p.step = importAfresh
		p.acceptedEpoch = accepted
		return p, nil
	}
	return p, fmt.Errorf("ZooKeeper's files have changed since Paddock's data in %s was made (%s is new), "+
		"so that data may be stale. "+
		"To go on from ZooKeeper's data, delete promise, snapshot-*, txnlog-* and %s on every member. "+
		"To go on from Paddock's, move %s out of dataDir and dataLogDir",
		f.DataDir, written, markerName, zkdata.Subfolder)
}

// checkNothingIsMisplaced keeps a first start from serving an empty tree beside ZooKeeper's data.
func checkNothingIsMisplaced(f store.Folders) error {
	misplaced := zkdata.Folders(f).CheckLayout()
	if misplaced == nil {
		return nil
	}
	if empty, err := f.Empty(); err != nil || !empty {
		return err
	}
	return misplaced
}

// CheckCanTakeOver fails unless the folders hold ZooKeeper's data, or have held it. If ZooKeeper is
// running, it also fails unless Run would import whatever ZooKeeper writes from now on.
func (i Importer) CheckCanTakeOver(zooKeeperRuns bool) error {
	p, err := i.plan()
	if err != nil || p.step == importAfresh {
		return err
	}
	f := i.folders()
	empty, err := f.Empty()
	switch {
	case err != nil:
		return err
	case empty && p.source.Empty() && p.marker.Source.Empty():
		const format = "there is nothing to take over: %s holds no data of ZooKeeper's. " +
			"Give the dataDir that ZooKeeper has, or start without --take-over"
		return fmt.Errorf(format, f.DataDir)
	case !zooKeeperRuns:
		return nil
	}
	if _, unused := p.marker.unused(f); unused {
		return nil
	}
	const format = "%s is already taken over by Paddock, and another process holds its ports: " +
		"stop it, and if it is ZooKeeper, keep it from starting again"
	return fmt.Errorf(format, f.DataDir)
}

func (i Importer) load() (zkdata.Loaded, error) {
	loaded, err := i.Reader.Finish()
	if err != nil {
		return loaded, fmt.Errorf("importing ZooKeeper's data: %w", err)
	}
	return loaded, nil
}

func (i Importer) importAfresh(p importPlan) error {
	f := i.folders()
	logger := i.Reader.Logger
	started := time.Now()
	logger.Info("importing ZooKeeper's data", "from", filepath.Join(f.DataDir, zkdata.Subfolder))
	loaded, err := i.load()
	if err != nil {
		return err
	}
	st := loaded.State
	defer st.Close()
	after, err := i.Reader.Fingerprint()
	if err != nil {
		return err
	}
	if written := after.WrittenSince(p.source, st.Zxid); written != "" {
		const remedy = "stop it first, or start Paddock on ZooKeeper's own ports with --take-over"
		return fmt.Errorf("ZooKeeper wrote %s during the import: %s", written, remedy)
	}
	importing := marker{Source: p.source, Zxid: st.Zxid, Importing: true, AcceptedEpoch: p.acceptedEpoch}
	if err := importing.save(f); err != nil {
		return err
	}
	if err := f.Seed(st, max(p.acceptedEpoch, loaded.AcceptedEpoch), logger); err != nil {
		return err
	}
	logger.Info("imported ZooKeeper's data",
		"snapshot", loaded.Snapshot,
		"transactions", loaded.Transactions,
		"zxid", txn.Hex(st.Zxid),
		"znodes", st.Tree.Len(),
		"sessions", st.SessionCount(),
		"took", time.Since(started).Round(time.Millisecond))
	return marker{Source: p.source, Zxid: st.Zxid}.save(f)
}
