package zab

import (
	"encoding/binary"
	"errors"

	"github.com/paddock/paddock/internal/binread"
	"github.com/paddock/paddock/internal/ensemble/member"
)

// A message on the wire. Fields without a size are uvarints.
//
//	status: | kind 1 | role 1 | marks 1 | epoch, last, seeded, ensemble, attempt, target, successor |
//	        | known level, level, doubt, folder id, joined |    unless all of these are 0
//	others: | kind 1 | flag 1 | epoch, attempt, round, zxid, commit, offset, count, ends… | body |
//
// The body of an ackEpoch is empty, or begins with | static 1 | length | the listed member.Set |.
//
// Some fields of Message take the place of one that their kind does not use:
//
//	flag     Snapshot, Last, Fresh or Installed
//	round    Ticket
//	commit   JoinPoint
//	offset   Provisional, as 0 or 1

var errMalformed = errors.New("malformed peer message")

// flagField returns the field that travels as flag, or nil.
func (m *Message) flagField() *bool {
	switch m.Kind {
	case KindCatchUp:
		return &m.Snapshot
	case KindSnapshot:
		return &m.Last
	case KindAckEpoch:
		return &m.Fresh
	case KindAckSnapshot:
		return &m.Installed
	}
	return nil
}

// roundField returns the field that travels as round.
func (m *Message) roundField() *uint64 {
	if m.Kind == KindSyncRequest || m.Kind == KindSyncReply {
		return &m.Ticket
	}
	return &m.Round
}

// commitField returns the field that travels as commit.
func (m *Message) commitField() *int64 {
	if m.Kind == KindCatchUp {
		return &m.JoinPoint
	}
	return &m.Commit
}

// AppendHead appends all of m but its Body, which follows on the wire.
func (m *Message) AppendHead(b []byte) []byte {
	b = append(b, byte(m.Kind))
	if m.Kind == KindStatus {
		return m.Status.append(b)
	}
	flag := m.flagField()
	b = append(b, bit(flag != nil && *flag))
	offset := uint64(m.Offset)
	if m.Kind == KindAckEpoch {
		offset = uint64(bit(m.Provisional))
	}
	b = appendUvarints(b, uint64(m.Epoch), m.Attempt, *m.roundField())
	b = appendUvarints(b, uint64(m.Zxid), uint64(*m.commitField()), offset, uint64(len(m.Ends)))
	for _, end := range m.Ends {
		b = binary.AppendUvarint(b, uint64(end))
	}
	if l := m.Listing; l != nil {
		b = append(b, bit(l.Static))
		b = binread.AppendBytes(b, l.Set.Append(nil))
	}
	return b
}

// Decode reads a whole message. Body aliases b.
func (m *Message) Decode(b []byte) error {
	if len(b) == 0 || Kind(b[0]) >= kindCount {
		return errMalformed
	}
	*m = Message{Kind: Kind(b[0])}
	if m.Kind == KindStatus {
		return m.Status.decode(b[1:])
	}
	in := binread.New(b[1:])
	flag := in.Byte()
	if field := m.flagField(); field != nil {
		*field = flag != 0
	}
	m.Epoch = uint32(in.Uvarint())
	m.Attempt = in.Uvarint()
	*m.roundField() = in.Uvarint()
	m.Zxid = int64(in.Uvarint())
	*m.commitField() = int64(in.Uvarint())
	offset := int64(in.Uvarint())
	if m.Kind == KindAckEpoch {
		m.Provisional = offset != 0
	} else {
		m.Offset = offset
	}
	for range in.Count() {
		m.Ends = append(m.Ends, int64(in.Uvarint()))
	}
	if m.Kind == KindAckEpoch && in.Len() > 0 {
		m.Listing = readListing(&in)
	}
	m.Body = in.Take(in.Len())
	if in.Failed() || min(m.Zxid, m.Commit, m.JoinPoint, offset) < 0 {
		return errMalformed
	}
	return nil
}

func readListing(in *binread.Reader) *Listing {
	static := in.Byte() != 0
	set, err := member.Decode(in.Bytes())
	if err != nil || len(set.Voters()) == 0 {
		in.Fail()
	}
	return &Listing{Set: set, Static: static}
}

func (s *Status) append(b []byte) []byte {
	var marks byte
	for i, set := range s.marks() {
		marks |= bit(*set) << i
	}
	b = append(b, byte(s.Role), marks)
	b = appendUvarints(b, uint64(s.AcceptedEpoch), uint64(s.Last), uint64(s.Seeded))
	b = appendUvarints(b, s.Ensemble, s.Attempt, s.Target, s.Successor)
	if s.Extras == (Extras{}) {
		return b
	}
	b = appendUvarints(b, uint64(s.Known), uint64(s.Level), uint64(s.Doubt))
	return appendUvarints(b, s.Folder.ID, uint64(s.Folder.Joined))
}

// decode ignores trailing bytes, so that a later release can add fields.
func (s *Status) decode(b []byte) error {
	in := binread.New(b)
	s.Role = Role(in.Byte())
	marks := in.Byte()
	for i, set := range s.marks() {
		*set = marks>>i&1 != 0
	}
	s.AcceptedEpoch = uint32(in.Uvarint())
	s.Last = int64(in.Uvarint())
	s.Seeded = int64(in.Uvarint())
	s.Ensemble = in.Uvarint()
	s.Attempt = in.Uvarint()
	s.Target = in.Uvarint()
	s.Successor = in.Uvarint()
	if in.Len() > 0 {
		s.Known = member.Level(in.Uvarint())
		s.Level = member.Level(in.Uvarint())
		s.Doubt = uint32(in.Uvarint())
		s.Folder.ID = in.Uvarint()
		s.Folder.Joined = int64(in.Uvarint())
	}
	if in.Failed() || s.Role > Leading || s.Last < 0 {
		return errMalformed
	}
	return nil
}

func appendUvarints(b []byte, values ...uint64) []byte {
	for _, v := range values {
		b = binary.AppendUvarint(b, v)
	}
	return b
}

func bit(set bool) byte {
	if set {
		return 1
	}
	return 0
}
