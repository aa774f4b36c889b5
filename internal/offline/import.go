// Package offline moves a server's data in and out while it is not serving: from
// and to Apache ZooKeeper, and from and to backup files.
//
// Whatever fills the folders leaves them provisional, as store.Folders.Seed
// describes. A crash at any point leaves the old content, the new, or folders
// that no server starts on until the same job has been run again.
package offline

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"path/filepath"
	"time"

	"github.com/paddock/paddock/internal/ensemble/store"
	"github.com/paddock/paddock/internal/vfs"
	"github.com/paddock/paddock/internal/zkdata"
	"github.com/paddock/paddock/internal/znode/txn"
)

// markerName is the file in dataDir that holds the marker.
const markerName = "zookeeper-import.json"

// marker records the ZooKeeper folder that Paddock's data has superseded. It is
// written before that data, so the data is never there without it. It is a separate
// file, so that Import can tell a first start from the loss of Paddock's data.
type marker struct {
	Source zkdata.Fingerprint `json:"source"`
	Zxid   int64              `json:"zxid"`
	// Importing is cleared before a server may use the data. Until then the marker
	// also keeps the promise of the data that is being replaced.
	Importing     bool   `json:"importing,omitempty"`
	AcceptedEpoch uint32 `json:"acceptedEpoch,omitempty"`
}

func markerPath(f store.Folders) string { return filepath.Join(f.DataDir, markerName) }

func loadMarker(f store.Folders) (m marker, err error) {
	text, err := vfs.ReadFile(f.FS, markerPath(f))
	if errors.Is(err, fs.ErrNotExist) {
		return m, nil
	} else if err != nil {
		return m, err
	}
	if err := json.Unmarshal(text, &m); err != nil {
		return m, fmt.Errorf("%s is damaged: %w. Move %s away to start without it", markerPath(f), err, zkdata.Subfolder)
	}
	return m, nil
}

func (m marker) save(f store.Folders) error {
	text, err := json.Marshal(m)
	if err != nil {
		return err
	}
	// The lock keeps the marker of a running server as it is.
	lock, err := f.FS.Lock(f.DataDir)
	if err != nil {
		return err
	}
	return errors.Join(vfs.WriteAtomic(f.FS, markerPath(f), append(text, '\n')), lock.Close())
}

// Import prepares folders that ZooKeeper may have used for a server's start. It
// imports ZooKeeper's data the first time, and from then on fails if ZooKeeper
// has written more. hasPeers says whether lost data can come from other servers.
func Import(f store.Folders, hasPeers bool, logger *slog.Logger) error {
	source, err := zkdata.Folders(f).Fingerprint()
	if err != nil {
		return err
	}
	m, err := loadMarker(f)
	if source.Empty() && m.Importing {
		// A server may use the folders from here on, so nothing may be imported over them.
		return marker{Source: m.Source, Zxid: m.Zxid}.save(f)
	} else if source.Empty() {
		return checkNothingIsMisplaced(f)
	} else if err != nil {
		return err
	}
	empty, err := f.Empty()
	if err != nil {
		return err
	}
	written := source.WrittenSince(m.Source, m.Zxid)
	switch {
	case m.Importing, empty && m.Source.Empty():
		// No server has used these folders since the marker was written, if it was.
		return importFrom(f, source, m.AcceptedEpoch, logger)
	case empty && hasPeers && written == "":
		// Do not import again: the server would vote with stale data, as if it had lost no write.
		logger.Warn("Paddock's files are gone, and ZooKeeper's are older: starting empty, to catch up from the other servers",
			"marker", markerPath(f))
		return nil
	case empty:
		return fmt.Errorf("the Paddock data that replaced ZooKeeper's in %s is gone: restore a backup, "+
			"or delete %s to import ZooKeeper's data again and lose what Paddock wrote", f.DataDir, markerPath(f))
	case written == "":
		return nil
	}
	if accepted, unused := m.unused(f); unused {
		return importFrom(f, source, accepted, logger)
	}
	return fmt.Errorf("ZooKeeper's files have changed since Paddock's data in %s was made (%s is new), "+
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

// unused reports whether the folders hold the import and nothing since, as they
// do when Paddock was started beside ZooKeeper and found its ports taken.
func (m marker) unused(f store.Folders) (acceptedEpoch uint32, unused bool) {
	st, promise, err := f.Load()
	if err != nil {
		return 0, false
	}
	defer st.Close()
	return promise.AcceptedEpoch, !m.Source.Empty() && st.Zxid == m.Zxid && len(st.Members.Members) == 0
}

func importFrom(f store.Folders, source zkdata.Fingerprint, acceptedEpoch uint32, logger *slog.Logger) error {
	started := time.Now()
	logger.Info("importing ZooKeeper's data", "from", filepath.Join(f.DataDir, zkdata.Subfolder))
	loaded, err := zkdata.Folders(f).Load(logger)
	if err != nil {
		return fmt.Errorf("importing ZooKeeper's data: %w", err)
	}
	st := loaded.State
	defer st.Close()
	after, err := zkdata.Folders(f).Fingerprint()
	if err != nil {
		return err
	}
	if written := after.WrittenSince(source, st.Zxid); written != "" {
		return fmt.Errorf("ZooKeeper wrote %s during the import: stop it, then start Paddock again", written)
	}
	importing := marker{Source: source, Zxid: st.Zxid, Importing: true, AcceptedEpoch: acceptedEpoch}
	if err := importing.save(f); err != nil {
		return err
	}
	if err := f.Seed(st, max(acceptedEpoch, loaded.AcceptedEpoch), logger); err != nil {
		return err
	}
	logger.Info("imported ZooKeeper's data",
		"snapshot", loaded.Snapshot,
		"transactions", loaded.Transactions,
		"zxid", txn.Hex(st.Zxid),
		"znodes", st.Tree.Len(),
		"sessions", st.SessionCount(),
		"took", time.Since(started).Round(time.Millisecond))
	return marker{Source: source, Zxid: st.Zxid}.save(f)
}
