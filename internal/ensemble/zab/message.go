package zab

import (
	"encoding/binary"
	"errors"

	"github.com/paddock/paddock/internal/binread"
)

// Kind says what a message is, and which of its fields matter.
type Kind uint8

const (
	// KindStatus is the heartbeat, the vote and the request to join: Status.
	KindStatus Kind = iota

	// From a leader. All carry the follower's Attempt and the leader's Epoch.

	// KindNewEpoch asks for a promise.
	KindNewEpoch
	// KindSync starts synchronisation: cut the log after Zxid, or with Flag await
	// a snapshot. The follower is up to date once it has applied Commit.
	KindSync
	// KindSnapshot is the piece at Offset, in Body; Flag marks the last.
	KindSnapshot
	// KindAppend carries a batch in Body, or none, with Commit and the sync Round.
	KindAppend
	// KindTrust lets a server that began empty count again.
	KindTrust
	// KindSynced answers the sync request numbered Round with Zxid.
	KindSynced
	// KindDismiss tells a server that the leader does not know its attempt.
	KindDismiss

	// From a follower.

	// KindAckEpoch promises the epoch, with Flag if for the first time. It gives
	// the last Zxid, the Commit point, and the Ends of the epochs between them.
	// Offset is 1 if the follower's state is provisional.
	KindAckEpoch
	// KindAckSnapshot asks for the piece at Offset, or with Flag says that Zxid is installed.
	KindAckSnapshot
	// KindAck says that the log is durable through Zxid, and echoes Round.
	KindAck
	// KindForward carries the layer above's Body.
	KindForward
	// KindSyncRequest asks for the sync numbered Round.
	KindSyncRequest
	kindCount
)

func (k Kind) toLeader() bool { return k >= KindAckEpoch }

func (k Kind) String() string {
	return [...]string{"status", "newEpoch", "sync", "snapshot", "append", "trust", "synced", "dismiss",
		"ackEpoch", "ackSnapshot", "ack", "forward", "syncRequest"}[k]
}

// Status is what every server keeps telling every peer.
type Status struct {
	Role          Role
	AcceptedEpoch uint32
	Last          int64
	Ensemble      uint64
	Seeded        int64 // the zxid of an import or a restore that no leader has adopted, or 0
	Attempt       uint64
	Target        uint64
	Successor     uint64 // whom a leader that resigned recommends
	HasTarget     bool
	HasSuccessor  bool
	Trusted       bool
	Willing       bool // its disk works and its rank is settled
	Electable     bool // it has two-way links to a quorum that it does not rank below
	HearsYou      bool
}

func (s *Status) marks() [6]*bool {
	return [...]*bool{&s.HasTarget, &s.HasSuccessor, &s.Trusted, &s.Willing, &s.Electable, &s.HearsYou}
}

// Message is one message between peers.
type Message struct {
	Kind                 Kind
	Flag                 bool
	Epoch                uint32
	Attempt, Round       uint64
	Zxid, Commit, Offset int64
	Ends                 []int64
	Status               Status
	Body                 []byte
}

// AppendHead appends all of m but its Body, which follows on the wire.
//
//	status: | kind 1 | role 1 | marks 1 | epoch, last, seeded, ensemble, attempt, target, successor |
//	others: | kind 1 | flag 1 | epoch, attempt, round, zxid, commit, offset, count, ends… | body |
func (m *Message) AppendHead(b []byte) []byte {
	if s := &m.Status; m.Kind == KindStatus {
		var marks byte
		for i, set := range s.marks() {
			marks |= bit(*set) << i
		}
		return appendUvarints(append(b, byte(m.Kind), byte(s.Role), marks),
			uint64(s.AcceptedEpoch), uint64(s.Last), uint64(s.Seeded), s.Ensemble, s.Attempt, s.Target, s.Successor)
	}
	b = appendUvarints(append(b, byte(m.Kind), bit(m.Flag)),
		uint64(m.Epoch), m.Attempt, m.Round, uint64(m.Zxid), uint64(m.Commit), uint64(m.Offset), uint64(len(m.Ends)))
	for _, end := range m.Ends {
		b = binary.AppendUvarint(b, uint64(end))
	}
	return b
}

// Decode reads a whole message. Body aliases b.
func (m *Message) Decode(b []byte) error {
	in := binread.New(b)
	*m = Message{Kind: Kind(in.Byte())}
	if s := &m.Status; m.Kind == KindStatus {
		s.Role = Role(in.Byte())
		marks := in.Byte()
		for i, set := range s.marks() {
			*set = marks>>i&1 != 0
		}
		s.AcceptedEpoch, s.Last, s.Seeded, s.Ensemble = uint32(in.Uvarint()), int64(in.Uvarint()), int64(in.Uvarint()), in.Uvarint()
		s.Attempt, s.Target, s.Successor = in.Uvarint(), in.Uvarint(), in.Uvarint()
	} else {
		m.Flag, m.Epoch, m.Attempt, m.Round = in.Byte() != 0, uint32(in.Uvarint()), in.Uvarint(), in.Uvarint()
		m.Zxid, m.Commit, m.Offset = int64(in.Uvarint()), int64(in.Uvarint()), int64(in.Uvarint())
		for n := in.Count(); n > 0; n-- {
			m.Ends = append(m.Ends, int64(in.Uvarint()))
		}
		m.Body = in.Take(in.Len())
	}
	if in.Failed() || m.Kind >= kindCount || m.Status.Role > Leading || m.Zxid|m.Commit|m.Offset|m.Status.Last < 0 {
		return errors.New("malformed peer message")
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
