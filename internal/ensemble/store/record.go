package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"

	"github.com/paddock/paddock/internal/ensemble/zab"
	"github.com/paddock/paddock/internal/vfs"
)

// The record is one small file, replaced atomically:
//
//	| "PDKP" | version 1 | accepted epoch 4 | trusted 1 | intent 1 | CRC-32 4 |    little-endian
const (
	recordName    = "promise"
	recordMagic   = "PDKP"
	recordVersion = 1
	recordBytes   = 15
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
	b := append([]byte(recordMagic), recordVersion)
	b = binary.LittleEndian.AppendUint32(b, r.AcceptedEpoch)
	b = append(b, trusted, byte(r.intent))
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
	case b[4] != recordVersion:
		return r, false, fmt.Errorf("%s has format version %d, which needs a later release", name, b[4])
	}
	r.AcceptedEpoch = binary.LittleEndian.Uint32(b[5:])
	r.Trusted = b[9] != 0
	r.intent = intent(b[10])
	return r, true, nil
}

// SavePromise makes p durable.
func (s *Store) SavePromise(p zab.Promise) error {
	if p == s.record.Promise {
		return nil
	}
	return s.saveRecord(record{Promise: p})
}
