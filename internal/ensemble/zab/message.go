package zab

import (
	"fmt"

	"github.com/paddock/paddock/internal/ensemble/member"
)

// Kind says what a message is, and which of its fields matter.
type Kind uint8

const (
	// KindStatus is the heartbeat, the vote and the request to join: Status.
	KindStatus Kind = iota

	// From a leader. All carry the follower's Attempt and the leader's Epoch.

	// KindNewEpoch asks for a promise. Zxid becomes the Joined of the follower's folder.
	KindNewEpoch
	// KindCatchUp starts the catch-up: cut the log after Zxid, or with Snapshot
	// await one. The follower is up to date once it has applied JoinPoint. A Zxid
	// below its commit point says that the leader's history contradicts its own.
	KindCatchUp
	// KindSnapshot is the piece at Offset, in Body, and may be the Last.
	KindSnapshot
	// KindAppend carries a batch in Body, or none, with Commit and the newest Round.
	KindAppend
	// KindTrust lets a server that began empty count again.
	KindTrust
	// KindSyncReply answers the KindSyncRequest for Ticket with Zxid.
	KindSyncReply
	// KindDismiss tells a server that the leader does not know its attempt.
	KindDismiss

	// From a follower.

	// KindAckEpoch promises the epoch, and is Fresh if it is the first to. It
	// gives the last Zxid, the Commit point, the Ends of the epochs between them,
	// and whether the follower's state is Provisional. It ends with the follower's
	// Listing, which a server of member.LevelBase neither sends nor reads.
	KindAckEpoch
	// KindAckSnapshot asks for the piece at Offset, or says that the snapshot at Zxid is Installed.
	KindAckSnapshot
	// KindAck says that the log is durable through Zxid, and echoes Round.
	KindAck
	// KindForward carries a Body that only the caller understands.
	KindForward
	// KindSyncRequest asks the leader to confirm the client syncs up to Ticket.
	KindSyncRequest

	// KindDistrust tells a follower that its folder is not the one on record. It needs member.LevelFolders.
	KindDistrust
	// KindNotice goes from any server to any other. Only the callers understand its Body. It needs member.LevelFolders.
	KindNotice
	kindCount
)

func (k Kind) toLeader() bool { return k >= KindAckEpoch && k <= KindSyncRequest }

func (k Kind) String() string {
	return [...]string{"status", "newEpoch", "catchUp", "snapshot", "append", "trust", "syncReply", "dismiss",
		"ackEpoch", "ackSnapshot", "ack", "forward", "syncRequest", "distrust", "notice"}[k]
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

	Extras
}

// Extras are the part of a Status that a server of member.LevelBase neither sends nor reads.
type Extras struct {
	Known  member.Level // the highest that its build knows
	Level  member.Level // that of its log
	Doubt  uint32
	Folder member.Folder
}

// blank reports whether the server has neither data nor a promise.
func (s *Status) blank() bool { return s.AcceptedEpoch == 0 && s.Last == 0 }

// marks lists the bits of the marks byte, lowest first.
func (s *Status) marks() [6]*bool {
	return [...]*bool{&s.HasTarget, &s.HasSuccessor, &s.Trusted, &s.Willing, &s.Electable, &s.HearsYou}
}

// Message is one message between peers. Its Kind says which fields matter.
type Message struct {
	Kind Kind

	Snapshot    bool
	Last        bool
	Fresh       bool
	Installed   bool
	Provisional bool

	Epoch     uint32
	Attempt   uint64
	Round     uint64
	Ticket    uint64
	Zxid      int64
	Commit    int64
	JoinPoint int64
	Offset    int64
	Ends      []int64
	Listing   *Listing
	Status    Status
	Body      []byte
}

// Describe returns the kind and the fields that are set, for traces. format prints a zxid.
func (m *Message) Describe(format func(zxid int64) string) string {
	if m.Kind == KindStatus {
		return fmt.Sprintf("status %+v", m.Status)
	}
	text := fmt.Sprintf("%v epoch=%d", m.Kind, m.Epoch)
	add := func(set bool, field string) {
		if set {
			text += " " + field
		}
	}
	add(m.Zxid != 0, "zxid="+format(m.Zxid))
	add(m.Commit != 0, "commit="+format(m.Commit))
	add(m.JoinPoint != 0, "joinPoint="+format(m.JoinPoint))
	for _, end := range m.Ends {
		add(true, "end="+format(end))
	}
	add(m.Round != 0, fmt.Sprint("round=", m.Round))
	add(m.Ticket != 0, fmt.Sprint("ticket=", m.Ticket))
	add(m.Offset != 0, fmt.Sprint("offset=", m.Offset))
	add(len(m.Body) > 0, fmt.Sprint("bytes=", len(m.Body)))
	add(m.Snapshot, "snapshot")
	add(m.Last, "last")
	add(m.Fresh, "fresh")
	add(m.Installed, "installed")
	add(m.Provisional, "provisional")
	return text
}
