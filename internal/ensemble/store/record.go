package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"

	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/ensemble/zab"
	"github.com/paddock/paddock/internal/vfs"
)

// The record is one small file, replaced atomically:
//
//	| "PDKP" | version 1 | accepted epoch 4 | trusted 1 | intent 1 | extras? | CRC-32 4 |    little-endian
//	extras: | doubt 4 | folder id 8 | joined 8 |
//
// The version is one more than the folder's feature level, so that a build refuses
// a folder of a level that it does not know. A build of the base level skips the extras.
const (
	recordName  = "promise"
	recordMagic = "PDKP"
	recordBytes = 15
	extrasBytes = 20
)

// intent names a change of several files that has begun and must be finished.
type intent uint8

const (
	steady       intent = iota
	installing          // the incoming snapshot replaces all else
	settingAside        // the files are damaged, and the server starts empty
	seeding             // an import or a restore is filling the folders
)

type record struct {
	zab.Promise
	intent intent
}

var errDamagedRecord = errors.New("damaged")

func (s *Store) saveRecord(r record) error {
	var trusted byte
	if r.Trusted {
		trusted = 1
	}
	b := append([]byte(recordMagic), byte(r.Level)+1)
	b = binary.LittleEndian.AppendUint32(b, r.AcceptedEpoch)
	b = append(b, trusted, byte(r.intent))
	if r.Doubt != 0 || r.Folder != (member.Folder{}) {
		b = binary.LittleEndian.AppendUint32(b, r.Doubt)
		b = binary.LittleEndian.AppendUint64(b, r.Folder.ID)
		b = binary.LittleEndian.AppendUint64(b, uint64(r.Folder.Joined))
	}
	b = binary.LittleEndian.AppendUint32(b, crc32.ChecksumIEEE(b))
	s.record = r
	return vfs.WriteAtomic(s.FS, s.path(recordName), b)
}

func (f Folders) loadRecord() (r record, found bool, err error) {
	name := f.path(recordName)
	b, err := vfs.ReadFile(f.FS, name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return r, false, nil
	case err != nil:
		return r, false, err
	case len(b) < recordBytes || string(b[:4]) != recordMagic ||
		crc32.ChecksumIEEE(b[:len(b)-4]) != binary.LittleEndian.Uint32(b[len(b)-4:]):
		return r, false, fmt.Errorf("%s is %w at offset 0: its checksum does not match", name, errDamagedRecord)
	case member.Level(b[4]-1) > member.NewestLevel:
		return r, false, fmt.Errorf("%s has format version %d, which needs a later release", name, b[4])
	}
	r.AcceptedEpoch = binary.LittleEndian.Uint32(b[5:])
	r.Trusted = b[9] != 0
	r.intent = intent(b[10])
	r.Level = member.Level(b[4] - 1)
	if len(b) >= recordBytes+extrasBytes {
		r.Doubt = binary.LittleEndian.Uint32(b[11:])
		r.Folder.ID = binary.LittleEndian.Uint64(b[15:])
		r.Folder.Joined = int64(binary.LittleEndian.Uint64(b[23:]))
	}
	return r, true, nil
}

// saveDoubt records that the log may have lost a batch that this server acknowledged.
func (s *Store) saveDoubt() error {
	r := s.record
	if !r.Trusted || r.Doubt == r.AcceptedEpoch {
		return nil
	}
	r.Doubt = r.AcceptedEpoch
	return s.saveRecord(r)
}

// SavePromise makes p durable.
func (s *Store) SavePromise(p zab.Promise) error {
	if p == s.record.Promise {
		return nil
	}
	return s.saveRecord(record{Promise: p})
}
