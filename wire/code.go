package wire

import "strconv"

// Code is the outcome of a request. Every value but OK is an error.
type Code int32

// Codes that ZooKeeper defines.
const (
	OK                         Code = 0
	ErrSystem                  Code = -1
	ErrRuntimeInconsistency    Code = -2
	ErrMarshalling             Code = -5
	ErrUnimplemented           Code = -6
	ErrBadArguments            Code = -8
	ErrNewConfigNoQuorum       Code = -13
	ErrReconfigInProgress      Code = -14
	ErrNoNode                  Code = -101
	ErrNoAuth                  Code = -102
	ErrBadVersion              Code = -103
	ErrNoChildrenForEphemerals Code = -108
	ErrNodeExists              Code = -110
	ErrNotEmpty                Code = -111
	ErrSessionExpired          Code = -112
	ErrInvalidACL              Code = -114
	ErrAuthFailed              Code = -115
	ErrSessionMoved            Code = -118
	ErrReadOnly                Code = -119
	ErrNoWatcher               Code = -121
	ErrReconfigDisabled        Code = -123
	ErrAuthRequired            Code = -124
	ErrQuotaExceeded           Code = -125
	ErrThrottled               Code = -127
)

// Codes of the native protocol. ZooKeeper's clients get the nearest of their own.
const (
	ErrTooLarge      Code = -200 - iota // a request or its reply is past a limit of size
	ErrLimitReached                     // a limit of number, such as that of watches
	ErrNoSpace                          // the server is short of disk or memory
	ErrReadOvertaken                    // a read was resent after a later write had applied
	ErrResultLost                       // a resent write had applied, but its result is no longer kept
	ErrHistoryLost                      // the log no longer reaches back to where a stream must go on
	ErrFenced                           // the node of an OpCheckCreated is gone or has been replaced
)

var codeTexts = map[Code]string{
	OK:                         "ok",
	ErrSystem:                  "system error",
	ErrRuntimeInconsistency:    "not tried: an earlier operation failed",
	ErrMarshalling:             "malformed request",
	ErrUnimplemented:           "operation not implemented",
	ErrBadArguments:            "bad arguments",
	ErrNewConfigNoQuorum:       "the new membership has no synchronised quorum",
	ErrReconfigInProgress:      "another membership change is in progress",
	ErrNoNode:                  "node does not exist",
	ErrNoAuth:                  "permission denied",
	ErrBadVersion:              "version does not match",
	ErrNoChildrenForEphemerals: "an ephemeral node cannot have children",
	ErrNodeExists:              "node already exists",
	ErrNotEmpty:                "node has children",
	ErrSessionExpired:          "session expired",
	ErrInvalidACL:              "invalid ACL",
	ErrAuthFailed:              "authentication failed",
	ErrSessionMoved:            "session moved to another server",
	ErrReadOnly:                "server is read-only",
	ErrNoWatcher:               "no such watch",
	ErrReconfigDisabled:        "reconfig is disabled",
	ErrAuthRequired:            "authentication required",
	ErrQuotaExceeded:           "quota exceeded",
	ErrThrottled:               "throttled",
	ErrTooLarge:                "request or result is too large",
	ErrLimitReached:            "a limit is reached",
	ErrNoSpace:                 "server is short of disk or memory",
	ErrReadOvertaken:           "read not repeated: a later write of the session is already applied",
	ErrResultLost:              "write was processed, but its result is no longer kept",
	ErrHistoryLost:             "stream fell behind the history that the server keeps",
	ErrFenced:                  "fencing token is no longer held",
}

// Error says what the code means.
func (c Code) Error() string {
	if text, ok := codeTexts[c]; ok {
		return text
	}
	return "error code " + strconv.Itoa(int(c))
}

func (c Code) forZooKeeper() Code {
	switch {
	case c == ErrTooLarge:
		return ErrMarshalling
	case c == ErrLimitReached || c == ErrNoSpace:
		return ErrQuotaExceeded
	case c < ErrTooLarge:
		return ErrSystem
	}
	return c
}
