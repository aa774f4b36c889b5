package monitor

import (
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/paddock/paddock/internal/vfs"
	"github.com/paddock/paddock/pipeline"
	"github.com/paddock/paddock/snapshot"
)

// addCapacity touches no disk, so that a stalled one cannot hold up the metrics that report it.
func (m *Monitor) addCapacity(l *figureList, s *pipeline.Status) {
	l.gauge("memory_used_bytes", s.Memory.Used, "Memory of the tree and the watches, which counts towards memoryLimit.")
	l.gauge("memory_limit_bytes", s.Memory.Limit, "memoryLimit, or 0 if there is none.")
	if d := s.Disk; d != nil {
		const help = "Free space on the volume of dataDir or dataLogDir."
		l.labelled(gaugeFigure, "disk_free_bytes", property{"dir", "data"}, d.DataFree, help)
		l.labelled(gaugeFigure, "disk_free_bytes", property{"dir", "log"}, d.LogFree, help)
		l.gauge("disk_room_bytes", d.Room, "Free space less what the next snapshot needs.")
		l.gauge("min_free_disk_bytes", d.MinRoom, "minFreeDisk: the least room at which the data may grow.")
		l.gauge("log_since_snapshot_bytes", d.SinceSnapshot, "Bytes logged since the newest snapshot began.")
	}
	at := m.snapshotAtStart
	if s.LastSnapshot != nil {
		at = s.LastSnapshot.At
	}
	if !at.IsZero() {
		l.gauge("snapshot_age", max(time.Since(at), 0).Milliseconds(), "Time since the newest snapshot was written, in ms.")
	}
}

// newestSnapshotTime returns the zero time if dir shows no snapshot.
func newestSnapshotTime(dir string) time.Time {
	all, err := snapshot.List(vfs.OS{}, dir)
	if err != nil || len(all) == 0 {
		return time.Time{}
	}
	info, err := os.Stat(filepath.Join(dir, all[0].Name))
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// namespaceKey is a namespace's name, if a client with no identity could find that by listing.
// Otherwise it is its place among the namespaces, with a slash so that it is no other's name.
func (m *Monitor) namespaceKey(name string, place int) string {
	mayList := m.cfg.PublicPaths || !m.cfg.EnforcesAuth
	if mayList && (m.replica.IsPublic("/"+name) || m.replica.IsPublic("/zookeeper/quota/"+name)) {
		return name
	}
	return "hidden/" + strconv.Itoa(place)
}

func (m *Monitor) addQuotas(l *figureList) {
	for i, n := range m.replica.Namespaces() {
		key := property{"key", m.namespaceKey(n.Name, i+1)}
		l.labelled(gaugeFigure, "quota_count_usage_per_namespace", key, n.Count, "Znodes under a namespace's quotas.")
		l.labelled(gaugeFigure, "quota_count_limit_per_namespace", key, n.CountLimit, "Their limit on znodes, or -1.")
		l.labelled(gaugeFigure, "quota_bytes_usage_per_namespace", key, n.Bytes, "Data under a namespace's quotas.")
		l.labelled(gaugeFigure, "quota_bytes_limit_per_namespace", key, n.ByteLimit, "Their limit on data, or -1.")
		l.labelled(counterFigure, "quota_exceeded_error_per_namespace", key, n.Refusals,
			"Writes that this server refused, as leader, for a hard quota.")
	}
}
