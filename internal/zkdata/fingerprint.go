package zkdata

import (
	"hash/crc32"
	"io"
	"path/filepath"
	"slices"
)

// Fingerprint is enough of a folder to tell later whether ZooKeeper has written to it.
type Fingerprint struct {
	Snapshots    []int64 `json:"snapshots"` // the zxids in their names, as for logs
	Logs         []int64 `json:"logs"`
	LastLogCRC   uint32  `json:"lastLogCRC"` // ZooKeeper appends to no other
	CurrentEpoch uint32  `json:"currentEpoch"`
	// Renamed counts files such as snapshot.5.bak. They are data, but no sign that ZooKeeper has run.
	Renamed int `json:"renamed,omitempty"`
}

// Fingerprint reads the folders' names, and the newest log.
func (f Folders) Fingerprint() (p Fingerprint, err error) {
	snapshots, logs, err := f.files()
	if err != nil {
		return p, err
	}
	all := len(snapshots) + len(logs)
	isRenamed := func(file dataFile) bool { return file.renamed }
	snapshots = slices.DeleteFunc(snapshots, isRenamed)
	logs = slices.DeleteFunc(logs, isRenamed)
	p.Renamed = all - len(snapshots) - len(logs)
	for _, s := range snapshots {
		p.Snapshots = append(p.Snapshots, s.zxid)
	}
	for _, log := range logs {
		p.Logs = append(p.Logs, log.zxid)
	}
	if len(logs) > 0 {
		sum := crc32.NewIEEE()
		err = f.read(logs[len(logs)-1].path, func(file *io.SectionReader) error {
			_, err := io.Copy(sum, file)
			return err
		})
		p.LastLogCRC = sum.Sum32()
	}
	if err == nil && !p.Empty() {
		p.CurrentEpoch, err = f.epoch("currentEpoch")
	}
	return p, err
}

// Empty reports that there is no snapshot and no log.
func (p Fingerprint) Empty() bool { return len(p.Snapshots)+len(p.Logs)+p.Renamed == 0 }

// WrittenSince names a file that ZooKeeper has written since old was taken, when
// the data stood at zxid, or returns "". Files that are gone do not count, nor
// does the snapshot that ZooKeeper takes of the same data when it starts.
func (p Fingerprint) WrittenSince(old Fingerprint, zxid int64) string {
	for i, log := range p.Logs {
		bothLast := i == len(p.Logs)-1 && slices.Index(old.Logs, log) == len(old.Logs)-1
		if !slices.Contains(old.Logs, log) || bothLast && p.LastLogCRC != old.LastLogCRC {
			return filepath.Join(Subfolder, logName(log))
		}
	}
	for _, s := range p.Snapshots {
		if !slices.Contains(old.Snapshots, s) && (s > zxid || old.Empty()) {
			return filepath.Join(Subfolder, SnapshotName(s))
		}
	}
	if p.CurrentEpoch > old.CurrentEpoch {
		return filepath.Join(Subfolder, "currentEpoch")
	}
	return ""
}
