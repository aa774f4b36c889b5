package offline

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/paddock/paddock/internal/ensemble/store"
	"github.com/paddock/paddock/internal/vfs"
	"github.com/paddock/paddock/internal/zkdata"
)

// markerName is the file in dataDir that holds the marker.
const markerName = "zookeeper-import.json"

// marker records the ZooKeeper folder that Paddock's data has superseded. It is
// written before that data, so the data is never there without it. It is a separate
// file, so that an Importer can tell a first start from the loss of Paddock's data.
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
