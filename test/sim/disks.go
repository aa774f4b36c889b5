package sim

import (
	"path"
	"slices"
	"strings"

	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/vfs"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/txnlog"
)

// oldDisk is a disk that was replaced, or a copy of one, and may come back.
type oldDisk struct {
	fs          *vfs.Mem
	folder      member.Folder
	voters      []uint64
	displacedAt int64 // the committed record that tells it from the disk in use, or 0
}

// spoil takes some or all of a server's data, if the fault model allows: the
// other voters that still have theirs must be a quorum.
func (w *world) spoil(s *server, f fault) {
	if !w.maySpoil(s, f) {
		return
	}
	s.halt(true)
	s.listed = w.listing(s)
	s.witness = witness{spoiled: true, flipped: f == flipByte || f == flipLastBatch}
	switch f {
	case wipe:
		w.counts[wipes]++
		s.keepOldDisk()
		s.fs = vfs.NewMem()
	case returnDisk:
		w.counts[returnedDisks]++
		returning := s.oldDisk.fs
		s.keepOldDisk()
		s.fs = returning
	case seedAgain:
		w.counts[secondSeeds]++
		s.fs = vfs.NewMem()
		must(s.seed(importStart + 1 + w.rng.Int64N(importTxns)))
	case flipByte:
		s.flipAnyByte()
	case flipLastBatch:
		s.flipLastBatch()
	}
}

func (w *world) maySpoil(s *server, f fault) bool {
	// othersHave reports whether a quorum without s has its data, up to zxid at least.
	othersHave := func(zxid int64) bool {
		return w.model.members.HasQuorum(func(id uint64) bool {
			other := w.servers[id-1]
			return other != s && other.trusted && other.applied >= zxid
		})
	}
	if !w.membersSettled() || !othersHave(0) {
		return false
	}
	switch old := &s.oldDisk; f {
	case returnDisk:
		return old.displacedAt != 0 && othersHave(old.displacedAt) && slices.Equal(old.voters, w.model.members.Voters())
	case seedAgain:
		return w.imported && w.ledger.foundedBy != 0 && othersHave(w.ledger.foundedBy)
	case wipe:
		return true
	}
	// Two voters that lose the change which added a third wait for it only a while, as docs/guarantees.md says.
	return len(w.listing(s).Voters()) > 1 && othersHave(w.ledger.grewToThreeAt)
}

// keepOldDisk keeps a copy of the disk, as a power cut would leave it.
func (s *server) keepOldDisk() {
	w := s.w
	folders := s.folders()
	folders.FS = s.fs.Crash(w.newRand())
	promise, _, err := folders.Promise()
	if err == nil && w.membersSettled() && !s.flipped && s.lastVoters != nil {
		s.oldDisk = oldDisk{fs: folders.FS.(*vfs.Mem), folder: promise.Folder, voters: s.lastVoters}
	} else {
		s.oldDisk = oldDisk{}
	}
}

// noteRecords finds the old disks that a committed membership displaces.
func (w *world) noteRecords(members member.Set, zxid int64) {
	for _, s := range w.servers {
		old := &s.oldDisk
		recorded, found := members.FolderOf(s.id)
		if old.fs != nil && found && old.displacedAt == 0 && !old.folder.Continues(recorded) {
			old.displacedAt = zxid
			w.after(w.upTo(w.faultGap), func() { w.bringBackDisk(s) })
		}
	}
}

// bringBackDisk strikes soon after a disk may return, which chance alone rarely does.
func (w *world) bringBackDisk(s *server) {
	switch leader := w.leader(); {
	case w.healed || s.process == nil:
	case leader != nil && w.oneIn(2):
		w.forgetWrite(leader, s, returnDisk)
	default:
		w.inflict(returnDisk, s, s)
	}
}

func (s *server) flipAnyByte() {
	var files []string
	folders := s.folders()
	for _, dir := range slices.Compact([]string{folders.DataDir, folders.LogDir}) {
		names, _ := s.fs.List(dir)
		for _, name := range names {
			if strings.HasPrefix(name, "txnlog-0") || name == "promise" || strings.HasPrefix(name, "snapshot-") {
				files = append(files, path.Join(dir, name))
			}
		}
	}
	if len(files) == 0 {
		return
	}
	name := pick(s.w.rng, files...)
	data, err := vfs.ReadFile(s.fs, name)
	must(err)
	if len(data) > 0 {
		s.w.counts[flips]++
		s.flip(name, s.w.rng.Int64N(int64(len(data))))
	}
}

// flipLastBatch does the damage that looks like a torn write.
func (s *server) flipLastBatch() {
	const frameBytes = 32
	var name string
	var start, size int64
	_ = txnlog.Scan(s.fs, s.folders().LogDir, func(file string, offset int64, b txn.Batch) error {
		name = file
		start, size = offset, frameBytes+int64(len(b))
		return nil
	}) // an earlier flip may end the scan
	if name != "" {
		s.w.counts[lastBatchFlips]++
		s.flip(name, start+s.w.rng.Int64N(size))
	}
}

func (s *server) flip(name string, offset int64) {
	s.w.tracef("flipped byte %d of %s", offset, name)
	must(s.fs.FlipByte(name, offset))
}

// forgetWrite is the schedule that loses a write if a server that has forgotten it may vote. A voter
// is cut off while the leader and the victim commit. Then the leader dies, and the victim is spoiled.
func (w *world) forgetWrite(leader, victim *server, how fault) {
	if victim == leader || len(w.model.members.Voters()) != 3 {
		return
	}
	span := w.upTo(2 * w.thinkTime)
	for _, s := range w.servers {
		if s != leader && s != victim {
			w.imposeFor(span, &leader.cutTo[s.id])
		}
	}
	w.after(span-1, func() {
		if w.healed || leader.process == nil || victim.process == nil {
			return
		}
		w.impose(&leader.paused)
		leader.crash()
		w.spoil(victim, how)
	})
}
