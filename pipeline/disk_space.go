package pipeline

import (
	"fmt"
	"math"
	"sync/atomic"
	"time"

	"github.com/paddock/paddock/internal/ensemble/store"
	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/txnlog"
)

// diskLevel says which writes the disk still has room for. Followers report its number to their leader.
type diskLevel uint8

const (
	diskRoomy     diskLevel = iota
	diskShort               // none that grow the data
	diskRationed            // and the rest only slowly, so that a snapshot can catch up
	diskExhausted           // and no large overwrites
)

const (
	// logCost is the most room that a logged byte takes: in the log, in the
	// next snapshot, and in the window of one that is being taken.
	logCost = 3
	// unlimitedRoom stands for room that is unknown. Sums with it do not overflow.
	unlimitedRoom = math.MaxInt64 / 4
	// The margin and the floor follow from minFreeDisk, up to these sizes.
	maxMarginBytes = 64 << 20
	maxFloorBytes  = 128 << 20
	// A snapshot that may not help follows the last after minRetryWait, and
	// after retryFactor times as long as that took.
	minRetryWait = 5 * time.Second
	retryFactor  = 10
)

// diskSpace keeps the disk from filling. Only a snapshot lets the log be purged,
// so the room that counts is the free space less what the next snapshot needs.
// As the room falls,
//
//   - below minFreeDisk plus a margin, spare history is given up and snapshots come early;
//   - below minFreeDisk, the level is diskShort;
//   - below the floor plus the margin, even the retained snapshots are given up;
//   - below the floor it is diskRationed, and below half of that diskExhausted.
//
// A snapshot is abandoned rather than leave the log less than a quarter of the floor.
//
// It belongs to the Snapshotter, whose steps can be long. So the Core estimates the
// room from the last check and what it has logged since, with noteLogged and level.
type diskSpace struct {
	environment
	store *store.Store
	state *state.Shared

	logged    atomic.Int64 // bytes, ever
	roomAtLog atomic.Int64 // the room, if logged were 0
	checkAt   atomic.Int64 // logged, when the next check is due

	inSnapshot bool
	// What logged was when the latest snapshot began, and when the latest that was finished began.
	begunAt, coveredAt int64
	lastFailed         bool
	retryAt            time.Time
}

// diskReport is what a check found.
type diskReport struct {
	// gain is about what a snapshot would free.
	gain int64
	// changed says that the state is newer than every snapshot.
	changed bool
}

func newDiskSpace(env environment, files *store.Store, shared *state.Shared) *diskSpace {
	d := &diskSpace{environment: env, store: files, state: shared}
	d.roomAtLog.Store(unlimitedRoom)
	return d
}

func (d *diskSpace) margin() int64 { return min(d.opts.MinFreeDisk/4, maxMarginBytes) }

func (d *diskSpace) floor() int64 { return min(d.opts.MinFreeDisk/2, maxFloorBytes) }

func (d *diskSpace) wantedRoom() int64 { return d.opts.MinFreeDisk + d.margin() }

func (d *diskSpace) room() int64 { return d.roomAtLog.Load() - logCost*d.logged.Load() }

func (d *diskSpace) isTight() bool { return d.room() < d.wantedRoom() }

func (d *diskSpace) hasRoomForSpare() bool { return d.room() >= d.wantedRoom()+txnlog.SpareBytes }

func (d *diskSpace) level() diskLevel {
	switch room := d.room(); {
	case room < d.floor()/2:
		return diskExhausted
	case room < d.floor():
		return diskRationed
	case room < d.opts.MinFreeDisk:
		return diskShort
	}
	return diskRoomy
}

func (d *diskSpace) noteLogged(bytes int) (checkDue bool) {
	return d.logged.Add(int64(bytes)) >= d.checkAt.Load()
}

// check measures the room, having removed files if there is too little.
func (d *diskSpace) check() (diskReport, error) {
	logged := d.logged.Load()
	uncovered := logged - d.coveredAt
	var zxid, nodeBytes, sessionBytes int64
	d.state.Lend(func(st *state.State) {
		zxid = st.Zxid
		nodeBytes, sessionBytes = st.SnapshotBytes()
	})
	// The second bound is the lower for data that compresses.
	nextSnapshot := func(u store.Usage) int64 { return min(nodeBytes, u.Newest.Bytes+uncovered) + sessionBytes }
	roomOf := func(u store.Usage) int64 {
		needed := nextSnapshot(u)
		if d.inSnapshot {
			needed = max(0, needed-u.Unfinished) + logged - d.begunAt
		}
		return min(u.DataFree-needed, u.LogFree, unlimitedRoom)
	}

	u, err := d.store.Usage()
	if err != nil {
		d.setRoom(unlimitedRoom, logged)
		return diskReport{}, err
	}
	if roomOf(u) < d.wantedRoom() {
		u, err = d.makeRoom(u, roomOf)
	}
	d.setRoom(roomOf(u), logged)
	d.metrics.disk.Store(&DiskFigures{
		DataFree:      u.DataFree,
		LogFree:       u.LogFree,
		Room:          roomOf(u),
		MinRoom:       d.opts.MinFreeDisk,
		SinceSnapshot: uncovered,
	})
	d.warn(min(u.DataFree, u.LogFree), nextSnapshot(u))
	gain := uncovered + max(0, u.Newest.Bytes-nextSnapshot(u))
	return diskReport{gain: gain, changed: zxid > u.Newest.Zxid}, err
}

// makeRoom keeps the retained snapshots until the floor is near. But once most of
// the data has been deleted, older snapshots of it must not keep writes refused.
func (d *diskSpace) makeRoom(before store.Usage, roomOf func(store.Usage) int64) (store.Usage, error) {
	trimmed, err := d.store.Trim(func(u store.Usage) bool { return roomOf(u) >= d.wantedRoom() })
	if err != nil {
		return before, err
	}
	enough := func(u store.Usage) bool {
		if u.Newest.Bytes < u.Oldest.Bytes/2 {
			return roomOf(u) >= d.wantedRoom()
		}
		return roomOf(u) >= d.floor()+d.margin()
	}
	if enough(trimmed) {
		return trimmed, nil
	}
	after, err := d.store.Reclaim(enough)
	if err != nil {
		return trimmed, err
	}
	if after.Snapshots < trimmed.Snapshots {
		d.warnings.Warn("removed older snapshots and their log, to make room on the disk", "snapshots", after.Snapshots)
	}
	return after, nil
}

// setRoom also schedules the next check, for when logging may have used half of the spare room.
func (d *diskSpace) setRoom(room, logged int64) {
	toSpare := max(room-d.wantedRoom(), d.margin())
	d.roomAtLog.Store(room + logCost*logged)
	d.checkAt.Store(logged + toSpare/(2*logCost))
}

func (d *diskSpace) warn(free, nextSnapshot int64) {
	figures := []any{"free", free, "nextSnapshot", nextSnapshot, "minFreeDisk", d.opts.MinFreeDisk}
	switch level := d.level(); {
	case level == diskExhausted:
		d.warnings.Warn("the disk is nearly full, even for writes that do not grow the data", figures...)
	case level == diskRationed:
		d.warnings.Warn("the disk is nearly full, so writes are slowed", figures...)
	case level == diskShort:
		d.warnings.Warn("the disk is nearly full", figures...)
	case d.room() < 4*d.opts.MinFreeDisk:
		d.warnings.Warn("the disk is filling up", figures...)
	}
}

// wantsSnapshot reports whether one should be taken for the room that it may free.
func (d *diskSpace) wantsSnapshot(r diskReport) bool {
	if !r.changed || !d.isTight() || d.store.RetainSnapshots == 0 {
		return false
	}
	if r.gain >= d.margin()/2 && !d.lastFailed {
		return true
	}
	// The gain cannot be foreseen if the data compresses, or if the last snapshot did not fit.
	return d.level() >= diskShort && !d.opts.Clock().Before(d.retryAt)
}

func (d *diskSpace) beginSnapshot() {
	d.inSnapshot = true
	d.begunAt = d.logged.Load()
}

func (d *diskSpace) endSnapshot(took time.Duration, err error) {
	d.inSnapshot = false
	d.lastFailed = err != nil
	d.retryAt = d.opts.Clock().Add(max(minRetryWait, retryFactor*took))
	if err == nil {
		d.coveredAt = d.begunAt
	}
}

// checkSnapshotFits fails if the snapshot's next step could take the log's last room.
// That step may be the last, which writes the sessions and the window.
func (d *diskSpace) checkSnapshotFits() error {
	if !d.isTight() {
		return nil
	}
	free, err := d.store.FS.FreeBytes(d.store.DataDir)
	if err != nil {
		return err
	}
	var sessionBytes int64
	d.state.Lend(func(st *state.State) { _, sessionBytes = st.SnapshotBytes() })
	window := d.logged.Load() - d.begunAt
	if free-sessionBytes-window < d.floor()/4 {
		return fmt.Errorf("the disk has no room for it: %d bytes are free", free)
	}
	return nil
}
