package wire

import "strconv"

// Op names an operation. The values are the native protocol's opcodes.
type Op uint8

// Operations that both protocols have.
const (
	OpInvalid Op = iota
	OpCreate
	OpDelete
	OpExists
	OpGetData
	OpSetData
	OpGetACL
	OpSetACL
	OpGetChildren
	OpSync
	OpPing
	OpCheck // only inside a multi
	OpMulti
	OpMultiRead
	OpReconfig
	OpCheckWatches
	OpRemoveWatches
	OpAddWatch
	OpSetWatches
	OpAuth
	OpSASL
	OpGetEphemerals
	OpCountDescendants
	OpWhoAmI
	OpCloseSession
	OpNotification // sent by the server unasked
)

// Operations of the native protocol alone.
const (
	OpCheckAbsent  Op = iota + 32 // in a multi: Path does not exist
	OpCheckCreated                // in a multi: Path exists and was created at Zxid
	OpDeleteTree                  // Path and all below it, if that is at most Limit nodes
	OpChildrenPage                // up to Limit names after Cursor
	OpTreePage                    // up to Limit nodes of a subtree, parents first, after the path in Cursor
	OpOpenStream                  // changes after Zxid (-1: from now), as OpStreamEvent
	OpCloseStream
	OpStreamEvent  // sent by the server unasked
	OpRaiseCounter // in a multi: the next sequential child of Path gets at least the number Version
	opCount
)

// field is one part of a request or a reply. Both protocols write an
// operation's fields in the order of these constants.
type field uint32

const (
	fieldPath field = 1 << iota
	fieldScheme
	fieldData
	fieldACL
	fieldVersion
	fieldMode
	fieldWatchKind
	fieldZxid
	fieldLimit
	fieldCursor
	fieldStream
	fieldWatches
	fieldMembers
	fieldOps
	fieldNames
	fieldCount
	fieldIdentities
	fieldEntries
	fieldEvent
	fieldMore
)

type trait uint8

const (
	traitWrite         trait = 1 << iota // goes through the log
	traitRead                            // answered from the tree
	traitInMulti                         // legal inside a multi
	traitInNativeMulti                   // legal inside a multi of the native protocol alone
	traitInRead                          // legal inside a multiRead
	traitNested                          // never a request by itself
	traitWatch                           // has ZooKeeper's watch flag
	traitAlwaysStat                      // ZooKeeper's reply always has a Stat
)

// Combinations that several operations share.
const (
	pageFields   = fieldPath | fieldLimit | fieldCursor
	writeInMulti = traitWrite | traitInMulti
	setACLTraits = traitWrite | traitInNativeMulti | traitAlwaysStat
)

type opSpec struct {
	name           string
	request, reply field
	traits         trait
	zkCode         int32 // 0: ZooKeeper has no such request
}

var opSpecs = [opCount]opSpec{
	OpCreate:           {"create", fieldPath | fieldData | fieldACL | fieldMode, fieldPath, writeInMulti, zkCreate},
	OpDelete:           {"delete", fieldPath | fieldVersion, 0, writeInMulti, 2},
	OpExists:           {"exists", fieldPath, 0, traitRead | traitWatch | traitAlwaysStat, 3},
	OpGetData:          {"getData", fieldPath, fieldData, traitRead | traitInRead | traitWatch | traitAlwaysStat, 4},
	OpSetData:          {"setData", fieldPath | fieldData | fieldVersion, 0, writeInMulti | traitAlwaysStat, 5},
	OpGetACL:           {"getACL", fieldPath, fieldACL, traitRead | traitAlwaysStat, 6},
	OpSetACL:           {"setACL", fieldPath | fieldACL | fieldVersion, 0, setACLTraits, 7},
	OpGetChildren:      {"getChildren", fieldPath, fieldNames, traitRead | traitInRead | traitWatch, 8},
	OpSync:             {"sync", fieldPath, fieldPath, 0, 9},
	OpPing:             {"ping", 0, 0, 0, 11},
	OpCheck:            {"check", fieldPath | fieldVersion, 0, traitInMulti | traitNested, 13},
	OpMulti:            {"multi", fieldOps, fieldOps, traitWrite, 14},
	OpMultiRead:        {"multiRead", fieldOps, fieldOps, traitRead, 22},
	OpReconfig:         {"reconfig", fieldMembers, fieldData, traitWrite | traitAlwaysStat, 16},
	OpCheckWatches:     {"checkWatches", fieldPath | fieldWatchKind, 0, 0, 17},
	OpRemoveWatches:    {"removeWatches", fieldPath | fieldWatchKind, 0, 0, 18},
	OpAddWatch:         {"addWatch", fieldPath | fieldWatchKind, 0, traitRead, 106},
	OpSetWatches:       {"setWatches", fieldZxid | fieldWatches, 0, 0, zkSetWatches},
	OpAuth:             {"auth", fieldScheme | fieldData, 0, 0, 100},
	OpSASL:             {"sasl", fieldData, fieldData, 0, 102},
	OpGetEphemerals:    {"getEphemerals", fieldPath, fieldNames, traitRead, 103},
	OpCountDescendants: {"getAllChildrenNumber", fieldPath, fieldCount, traitRead, 104},
	OpWhoAmI:           {"whoAmI", 0, fieldIdentities, 0, 107},
	OpCloseSession:     {"closeSession", 0, 0, traitWrite, -11},
	OpNotification:     {"notification", 0, fieldPath | fieldEvent, traitNested, 0},
	OpCheckAbsent:      {"checkAbsent", fieldPath, 0, traitInMulti | traitNested, 0},
	OpCheckCreated:     {"checkCreated", fieldPath | fieldZxid, 0, traitInMulti | traitNested, 0},
	OpDeleteTree:       {"deleteTree", fieldPath | fieldVersion | fieldLimit, fieldCount, traitWrite, 0},
	OpChildrenPage:     {"childrenPage", pageFields, fieldNames | fieldMore, traitRead, 0},
	OpTreePage:         {"treePage", pageFields, fieldPath | fieldEntries | fieldMore, traitRead, 0},
	OpOpenStream:       {"openStream", fieldPath | fieldZxid | fieldStream, 0, 0, 0},
	OpCloseStream:      {"closeStream", fieldStream, 0, 0, 0},
	OpStreamEvent:      {"streamEvent", 0, fieldStream | fieldEntries, traitNested, 0},
	OpRaiseCounter:     {"raiseCounter", fieldPath | fieldVersion, 0, traitInMulti | traitNested, 0},
}

func (op Op) spec() *opSpec {
	if op >= opCount {
		op = OpInvalid
	}
	return &opSpecs[op]
}

func (op Op) has(t trait) bool { return op.spec().traits&t != 0 }

func (op Op) known() bool { return op.spec().name != "" }

// IsWrite reports whether the operation is ordered by the leader and logged.
func (op Op) IsWrite() bool { return op.has(traitWrite) }

// IsRead reports whether the operation's result depends on the tree's state.
func (op Op) IsRead() bool { return op.has(traitRead) }

// InZooKeeper reports whether ZooKeeper's protocol can express the operation.
func (op Op) InZooKeeper() bool { return op.spec().zkCode != 0 }

// allows reports whether inner may stand inside op.
func (op Op) allows(inner Op) bool {
	return op == OpMulti && inner.has(traitInMulti) || op == OpMultiRead && inner.has(traitInRead)
}

// allowsNatively is allows for the native protocol.
func (op Op) allowsNatively(inner Op) bool {
	return op.allows(inner) || op == OpMulti && inner.has(traitInNativeMulti)
}

// String names the operation.
func (op Op) String() string {
	if !op.known() {
		return "op(" + strconv.Itoa(int(op)) + ")"
	}
	return op.spec().name
}
