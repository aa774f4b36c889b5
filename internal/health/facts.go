// Package health says whether a server and its ensemble are well.
//
// Members tell one another of themselves in a [Notice]. From those a server
// puts together its [Facts], and [Judge] turns them into the verdicts that the
// page, the probes, the metrics and `paddock status` all show. Members that
// hear the same leader have the same facts, and so the same verdict on the ensemble.
//
// The package does no I/O and reads no clock. Nothing in it bears on replication.
package health

import "encoding/json"

// Role is what a member is doing.
type Role string

// The roles. Only the first four take writes.
const (
	Standalone   Role = "standalone"
	Leader       Role = "leader"
	Follower     Role = "follower"
	Observer     Role = "observer"
	CatchingUp   Role = "catching up" // it has a leader, and lacks some of that one's history
	Looking      Role = "looking"     // it has no leader
	ReadOnly     Role = "read-only"   // likewise, but it serves read-only clients
	Disconnected Role = "disconnected"
)

func (r Role) leads() bool { return r == Standalone || r == Leader }

func (r Role) takesWrites() bool { return r.leads() || r == Follower || r == Observer }

// Ports is what a server knows of its listeners, and its replica does not.
type Ports struct {
	// Admin is the URL of the admin port, with the host that it is bound to, or empty.
	Admin              string `json:"admin,omitempty"`
	CertificateExpired bool   `json:"certificateExpired,omitempty"`
	RenewalRefused     bool   `json:"renewalRefused,omitempty"`
}

// Condition is what a member knows of itself.
type Condition struct {
	Role     Role   `json:"role"`
	Obstacle string `json:"obstacle,omitempty"` // why it has no leader
	Blocked  bool   `json:"blocked,omitempty"`  // only an operator can remove the obstacle
	Stopping bool   `json:"stopping,omitempty"`
	Stuck    bool   `json:"stuck,omitempty"` // its Core or a lane takes no steps

	DiskSlow       bool `json:"diskSlow,omitempty"`
	DiskStalled    bool `json:"diskStalled,omitempty"`
	ShortOfDisk    bool `json:"shortOfDisk,omitempty"`
	ShortOfMemory  bool `json:"shortOfMemory,omitempty"`
	SnapshotFailed bool `json:"snapshotFailed,omitempty"` // the latest one
	Ports
}

// UnknownLag is the Lag of a member that no leader has measured.
const UnknownLag = -1

// Member is a member's condition, and what others know of it.
type Member struct {
	ID    uint64 `json:"id,string"` // as text, since it may not fit JavaScript's numbers
	Voter bool   `json:"voter"`
	Condition

	Available bool  `json:"available"` // it counts in a quorum, or would if it were a voter
	Lag       int64 `json:"lag"`       // transactions of the leader's log that it has not acknowledged
	Behind    bool  `json:"behind,omitempty"`
	Differs   bool  `json:"differs,omitempty"` // its state is not the leader's
	// ShortOfSpace is for the first release, which does not say whether of disk or of memory.
	ShortOfSpace bool `json:"shortOfSpace,omitempty"`
}

// IsShort reports whether the member is short of disk or memory.
func (m *Member) IsShort() bool { return m.ShortOfDisk || m.ShortOfMemory || m.ShortOfSpace }

// ShortOf names what a member that IsShort lacks.
func (m *Member) ShortOf() string {
	switch {
	case m.ShortOfDisk && m.ShortOfMemory:
		return "disk and memory"
	case m.ShortOfDisk:
		return "disk"
	case m.ShortOfMemory:
		return "memory"
	}
	return "disk or memory"
}

// Roster is the ensemble as one server sees it, which is best as its leader does.
type Roster struct {
	Members       []Member `json:"members"`
	WritesRefused bool     `json:"writesRefused,omitempty"` // those that grow the data
}

// Quorum returns how many voters there are, how many are available, and how many are needed.
func (r *Roster) Quorum() (voters, available, needed int) {
	for i := range r.Members {
		if m := &r.Members[i]; m.Voter {
			voters++
			if m.Available {
				available++
			}
		}
	}
	return voters, available, voters/2 + 1
}

// Facts are all that a verdict rests on.
type Facts struct {
	// Self is among the members too, unless it is yet to be added or has been removed.
	Self  Member `json:"self"`
	Alone bool   `json:"alone,omitempty"` // it is a standalone server
	Empty bool   `json:"empty,omitempty"` // it has no data, so the membership is only that of its file
	Roster
}

// WithSelf returns the facts with the server's own condition replaced.
func (f Facts) WithSelf(own Condition) Facts {
	f.Self.Condition = own
	members := make([]Member, len(f.Members))
	for i, m := range f.Members {
		if m.ID == f.Self.ID {
			m = f.Self
		}
		members[i] = m
	}
	f.Members = members
	return f
}

// Notice is what a server tells its peers. It travels as JSON, so a later release can add fields.
type Notice struct {
	Condition Condition `json:"condition"`
	Roster    *Roster   `json:"roster,omitempty"` // from a leader
}

// Encode returns the notice's bytes.
func (n *Notice) Encode() []byte {
	encoded, _ := json.Marshal(n) // no field can fail
	return encoded
}

// DecodeNotice reads what Encode wrote.
func DecodeNotice(encoded []byte) (n Notice, ok bool) {
	if json.Unmarshal(encoded, &n) != nil || n.Condition.Role == "" {
		return Notice{}, false
	}
	return n, true
}
