package member

import (
	"cmp"
	"slices"
)

// maxRecords leaves room for servers that are about to join, and for some that have left.
const maxRecords = 2 * maxMembers

// Folder tells a server's data folder from any other that has run under its number.
type Folder struct {
	ID uint64 // random, or 0 until the server has first promised an epoch
	// Joined is the last zxid of the leader or candidate that the server last
	// joined. It only rises, so a copy that was made before then has a lower one.
	Joined int64
}

// Continues reports whether f is the folder that was recorded as earlier, and no older copy of it.
func (f Folder) Continues(earlier Folder) bool {
	return f.ID == earlier.ID && f.Joined >= earlier.Joined
}

// Record names the folder that holds a server's promises and acknowledgements.
type Record struct {
	Server uint64
	Folder
}

func (s Set) findRecord(server uint64) (int, bool) {
	return slices.BinarySearchFunc(s.Records, server, func(r Record, id uint64) int { return cmp.Compare(r.Server, id) })
}

// FolderOf returns the folder on record for a server, if there is one.
func (s Set) FolderOf(server uint64) (Folder, bool) {
	i, found := s.findRecord(server)
	if !found {
		return Folder{}, false
	}
	return s.Records[i].Folder, true
}

// WithRecord returns s with r in place of any earlier record of that server. If
// there are too many, it drops that of the non-member that joined longest ago.
func (s Set) WithRecord(r Record) Set {
	s.Records = slices.Clone(s.Records)
	if i, found := s.findRecord(r.Server); found {
		s.Records[i] = r
		return s
	}
	if len(s.Records) == maxRecords {
		i := s.oldestNonMember()
		s.Records = slices.Delete(s.Records, i, i+1)
	}
	i, _ := s.findRecord(r.Server)
	s.Records = slices.Insert(s.Records, i, r)
	return s
}

func (s Set) oldestNonMember() int {
	oldest := -1
	for i, r := range s.Records {
		_, isMember := s.Find(r.Server)
		if !isMember && (oldest < 0 || r.Joined < s.Records[oldest].Joined) {
			oldest = i
		}
	}
	return oldest
}
