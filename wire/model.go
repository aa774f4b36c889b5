package wire

// Limits of both protocols.
const (
	// MaxMultiOps bounds the operations in one multi or multiRead.
	MaxMultiOps = 65536
	// MaxReplyBytes bounds the data and names in one reply.
	MaxReplyBytes = 64 << 20
	// MaxPageItems bounds the Limit of a page; a Limit of 0 means this.
	MaxPageItems = 10000
	// MaxTTL is the longest life of a TTL node, in milliseconds.
	MaxTTL = 1<<40 - 1
	// AnyVersion matches every version of a node.
	AnyVersion = -1
)

// Flags modify a request.
type Flags uint8

// Request flags.
const (
	FlagWatch        Flags = 1 << iota // leave a one-shot watch
	FlagStat                           // the reply carries a Stat
	FlagLinearizable                   // as if a sync came first; native only
	FlagRecursive                      // a stream covers the whole subtree
	knownFlags       = 1<<iota - 1
)

// CreateMode says how long a node lives and whether its name gets a suffix.
type CreateMode int32

// Create modes, numbered as in ZooKeeper.
const (
	Persistent CreateMode = iota
	Ephemeral
	PersistentSequential
	EphemeralSequential
	Container
	PersistentTTL
	PersistentSequentialTTL
)

// Valid reports whether m is one of the modes above.
func (m CreateMode) Valid() bool { return m >= Persistent && m <= PersistentSequentialTTL }

// IsEphemeral reports whether the node dies with its session.
func (m CreateMode) IsEphemeral() bool { return m == Ephemeral || m == EphemeralSequential }

// IsSequential reports whether the server appends a number to the name.
func (m CreateMode) IsSequential() bool {
	return m == PersistentSequential || m == EphemeralSequential || m == PersistentSequentialTTL
}

// HasTTL reports whether the node goes once it is idle and childless.
func (m CreateMode) HasTTL() bool { return m == PersistentTTL || m == PersistentSequentialTTL }

// WatchKind names a kind of watch.
type WatchKind uint8

// Watch kinds. The first five are numbered as in ZooKeeper's removeWatches.
const (
	WatchChildren WatchKind = iota + 1
	WatchData
	WatchAny // only to check or remove
	WatchPersistent
	WatchRecursive
	WatchExists // only to restore: a data watch that was set on a missing node
)

// Watch is one watch to restore after a reconnect.
type Watch struct {
	Kind WatchKind
	Path []byte
}

// EventType says what happened to a node.
type EventType uint8

// Event types, numbered as in ZooKeeper.
const (
	NodeCreated EventType = iota + 1
	NodeDeleted
	NodeDataChanged
	NodeChildrenChanged
)

// What a new ACL means for the client of a stream with [FeatureStreamACLs].
const (
	NodeHidden EventType = iota + 5 // the client may not read the node, whether or not it could before
	NodeShown                       // the client may read it
)

// String names the type of event.
func (e EventType) String() string {
	switch e {
	case NodeCreated:
		return "created"
	case NodeDeleted:
		return "deleted"
	case NodeDataChanged:
		return "changed"
	case NodeChildrenChanged:
		return "children"
	case NodeHidden:
		return "hidden"
	case NodeShown:
		return "shown"
	}
	return "none"
}

// Stat is a node's metadata. Times are Unix milliseconds.
type Stat struct {
	Czxid, Mzxid, Pzxid         int64
	Ctime, Mtime                int64
	EphemeralOwner              int64
	Version, Cversion, Aversion int32
	DataLength, NumChildren     int32
}

// MembershipChange is the body of a reconfig. A non-nil Members replaces the
// membership; otherwise Leaving and then Joining apply.
type MembershipChange struct {
	Joining, Leaving, Members []byte
	FromVersion               int64 // -1 matches any
}

// Request is one operation. Only the fields of its Op are meaningful.
type Request struct {
	// ID is the xid. Native ids rise through a session; 0 marks a request that
	// belongs to one connection and is never resent.
	ID        int64
	Op        Op
	Flags     Flags
	WatchKind WatchKind
	// Hangup and Refusal are set by a server's decoder: the request is answered
	// with that error, and with Hangup the connection then closes.
	Hangup  bool
	Refusal Code

	Path    []byte
	Data    []byte // nil and empty differ; also a credential or a SASL token
	ACL     ACLList
	Version int32
	Mode    CreateMode
	TTL     int64 // milliseconds
	Zxid    int64
	Limit   uint32
	Stream  uint32 // chosen by the client, unique on its connection
	Cursor  []byte
	Scheme  []byte
	Members *MembershipChange
	Watches []Watch
	Ops     []Request
}

func (r *Request) reset() {
	ops, watches := r.Ops[:0], r.Watches[:0]
	*r = Request{}
	r.Ops, r.Watches = ops, watches
}

// WindowCost is what the request takes from a native window's bytes. It is at
// least the size of its result, which lets a server keep every unacknowledged one.
func (r *Request) WindowCost() int {
	const resultOverhead = 128
	cost := resultOverhead + len(r.Path) + len(r.Data) + len(r.ACL)
	for i := range r.Ops {
		cost += r.Ops[i].WindowCost()
	}
	return cost
}

// Entry is a node in a tree page, or a change in a stream event. A change has
// only Version, Mzxid and Mtime in its Stat.
type Entry struct {
	Event EventType // 0 in a tree page
	Path  []byte
	Data  []byte
	Stat  Stat
}

// Reply answers a request, or is an event that the server sends unasked.
//
// A failed reply has only Err, Path, Index and Version; a failed multi also has
// its number of operations in Count, and a failed stream its Stream. A stream
// event holds the changes of the transaction at Zxid, or none when it only
// marks that the stream is complete up to there.
type Reply struct {
	ID      int64
	Zxid    int64
	Op      Op
	Event   EventType
	HasStat bool
	More    bool // another page follows
	Err     Code
	Index   int32 // the operation that failed a multi, else -1
	Version int32 // the actual version, with ErrBadVersion
	Count   int32
	Stream  uint32

	Path       []byte // in a tree page, the cursor for the next
	Data       []byte
	ACL        ACLList
	Stat       Stat
	Names      [][]byte
	Identities []Identity
	Entries    []Entry
	Results    []Reply
}

// keptResultNames bounds the room for names that Reset leaves each result. It is
// small because a multiRead can have thousands of results, each a wide listing.
const keptResultNames = 64

// Reset empties r for a reply to op, keeping its slices' room.
func (r *Reply) Reset(op Op) {
	for i := range r.Results {
		if cap(r.Results[i].Names) > keptResultNames {
			r.Results[i].Names = nil
		}
	}
	names := r.Names[:0]
	entries := r.Entries[:0]
	results := r.Results[:0]
	*r = Reply{}
	r.Op = op
	r.Index = -1
	r.Names = names
	r.Entries = entries
	r.Results = results
}

// AddResult appends an empty result for op and returns it.
func (r *Reply) AddResult(op Op) *Reply {
	result := grow(&r.Results)
	result.Reset(op)
	return result
}

// grow lengthens *s by one element, which may hold an earlier value.
func grow[T Request | Reply](s *[]T) *T {
	if len(*s) < cap(*s) {
		*s = (*s)[:len(*s)+1]
	} else {
		*s = append(*s, *new(T))
	}
	return &(*s)[len(*s)-1]
}
