package member

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// The binary form, big-endian:
//
//	set:    ensemble u64 | version i64 | count u16 | count members
//	        and above LevelBase: level u16 | count u16 | count records
//	member: id u64 | observer u8 | quorum, election, client port u16 each |
//	        host length u8 | client host length u8 | host | client host
//	record: server u64 | folder id u64 | joined i64
const (
	setHeaderBytes    = 18
	memberHeaderBytes = 17
	levelHeaderBytes  = 4
	recordBytes       = 24
)

var errCutShort = errors.New("encoded membership is cut short")

// Append appends the binary form of s to dst.
func (s Set) Append(dst []byte) []byte {
	dst = binary.BigEndian.AppendUint64(dst, s.Ensemble)
	dst = binary.BigEndian.AppendUint64(dst, uint64(s.Version))
	dst = binary.BigEndian.AppendUint16(dst, uint16(len(s.Members)))
	for _, m := range s.Members {
		if len(m.Host) > maxHostBytes || len(m.ClientHost) > maxHostBytes {
			panic("member: host name too long to encode")
		}
		var observer byte
		if m.Observer {
			observer = 1
		}
		dst = binary.BigEndian.AppendUint64(dst, m.ID)
		dst = append(dst, observer)
		for _, port := range [...]int{m.QuorumPort, m.ElectionPort, m.ClientPort} {
			dst = binary.BigEndian.AppendUint16(dst, uint16(port))
		}
		dst = append(dst, byte(len(m.Host)), byte(len(m.ClientHost)))
		dst = append(dst, m.Host...)
		dst = append(dst, m.ClientHost...)
	}
	if s.Level == LevelBase {
		return dst
	}
	dst = binary.BigEndian.AppendUint16(dst, uint16(s.Level))
	dst = binary.BigEndian.AppendUint16(dst, uint16(len(s.Records)))
	for _, r := range s.Records {
		dst = binary.BigEndian.AppendUint64(dst, r.Server)
		dst = binary.BigEndian.AppendUint64(dst, r.ID)
		dst = binary.BigEndian.AppendUint64(dst, uint64(r.Joined))
	}
	return dst
}

// Decode reads exactly what Append wrote. The result does not alias data.
func Decode(data []byte) (Set, error) {
	if len(data) < setHeaderBytes {
		return Set{}, errCutShort
	}
	s := Set{Ensemble: binary.BigEndian.Uint64(data), Version: int64(binary.BigEndian.Uint64(data[8:]))}
	count := int(binary.BigEndian.Uint16(data[16:]))
	data = data[setHeaderBytes:]
	for i := range count {
		if len(data) < memberHeaderBytes {
			return Set{}, errCutShort
		}
		hostEnd := memberHeaderBytes + int(data[15])
		end := hostEnd + int(data[16])
		if len(data) < end {
			return Set{}, errCutShort
		}
		m := Member{
			ID:           binary.BigEndian.Uint64(data),
			Observer:     data[8] == 1,
			QuorumPort:   int(binary.BigEndian.Uint16(data[9:])),
			ElectionPort: int(binary.BigEndian.Uint16(data[11:])),
			ClientPort:   int(binary.BigEndian.Uint16(data[13:])),
			Host:         string(data[memberHeaderBytes:hostEnd]),
			ClientHost:   string(data[hostEnd:end]),
		}
		if data[8] > 1 {
			return Set{}, fmt.Errorf("encoded membership gives server %d the unknown role %d", m.ID, data[8])
		}
		if i > 0 && m.ID <= s.Members[i-1].ID {
			return Set{}, fmt.Errorf("encoded membership has server %d out of order", m.ID)
		}
		s.Members = append(s.Members, m)
		data = data[end:]
	}
	if len(data) == 0 {
		return s, nil
	}
	if err := s.decodeLevel(data); err != nil {
		return Set{}, err
	}
	return s, nil
}

// decodeLevel reads the level and the records.
func (s *Set) decodeLevel(data []byte) error {
	if len(data) < levelHeaderBytes {
		return errCutShort
	}
	s.Level = Level(binary.BigEndian.Uint16(data))
	count := int(binary.BigEndian.Uint16(data[2:]))
	data = data[levelHeaderBytes:]
	switch {
	case s.Level > NewestLevel:
		return fmt.Errorf("the membership is of feature level %d, which needs a later release", s.Level)
	case s.Level == LevelBase || count > maxRecords || len(data) != count*recordBytes:
		return fmt.Errorf("encoded membership is followed by %d stray bytes", levelHeaderBytes+len(data))
	}
	for ; len(data) > 0; data = data[recordBytes:] {
		r := Record{Server: binary.BigEndian.Uint64(data)}
		r.ID = binary.BigEndian.Uint64(data[8:])
		r.Joined = int64(binary.BigEndian.Uint64(data[16:]))
		if n := len(s.Records); n > 0 && r.Server <= s.Records[n-1].Server {
			return fmt.Errorf("encoded membership has the record of server %d out of order", r.Server)
		}
		s.Records = append(s.Records, r)
	}
	return nil
}
