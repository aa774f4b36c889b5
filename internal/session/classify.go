package session

import (
	"slices"

	"github.com/paddock/paddock/wire"
)

// classify says what settles a request, and refuses what this connection may not ask.
func (c *Conn) classify(req *wire.Request) (kind entryKind, needsSync bool) {
	if req.Refusal == wire.OK && len(c.lane.opts.RequiredSchemes) > 0 && !c.mayAsk(req.Op) {
		req.Refusal = wire.ErrAuthRequired
		req.Hangup = true
	}
	switch {
	case req.Refusal != wire.OK:
		return controlEntry, false
	case req.Op.IsWrite() && c.isResend(req):
		return readEntry, false // its result is in the state
	case req.Op.IsWrite():
		kind = writeEntry
	case req.Op.IsRead() && c.isResend(req):
		req.Refusal = wire.ErrReadOvertaken
		return controlEntry, false
	case req.Op.IsRead() && req.Op != wire.OpAddWatch, req.Op == wire.OpSetWatches:
		kind = readEntry
	default:
		kind = controlEntry
	}
	needsSync = kind != writeEntry && c.needsSync(req)
	switch {
	case !c.readOnly || kind != writeEntry && !needsSync:
		return kind, needsSync
	case req.Op == wire.OpCloseSession:
		req.Hangup = true
	default:
		req.Refusal = wire.ErrReadOnly
	}
	return controlEntry, false
}

// needsSync reports whether req must wait for this server to catch up with the leader.
// A stream must if it starts after a later zxid than the lane has, which another server may have shown.
func (c *Conn) needsSync(req *wire.Request) bool {
	return req.Op == wire.OpSync || req.Flags&wire.FlagLinearizable != 0 ||
		req.Op == wire.OpOpenStream && req.Zxid > c.lane.received && !c.readOnly
}

// mayAsk reports whether a server that requires authentication serves op on this connection.
func (c *Conn) mayAsk(op wire.Op) bool {
	return isAuthentication(op) || op == wire.OpCloseSession || c.hasRequiredScheme()
}

func (c *Conn) hasRequiredScheme() bool {
	return slices.ContainsFunc(c.lane.opts.RequiredSchemes, c.caller.Who.Has)
}

// isResend reports whether req is from before the session's last applied write.
func (c *Conn) isResend(req *wire.Request) bool { return req.ID <= c.lastWriteID && req.ID > 0 }

// isFence reports whether what follows req depends on its outcome, or whether only the lane can settle it.
func isFence(req *wire.Request, kind entryKind) bool {
	return req.Hangup || isAuthentication(req.Op) || mustBeAlone(req.Op) || kind == readEntry && !req.Op.IsRead()
}

func isAuthentication(op wire.Op) bool { return op == wire.OpAuth || op == wire.OpSASL }

// mustBeAlone names the writes that may take several transactions, so that no read can be held for them.
func mustBeAlone(op wire.Op) bool { return op == wire.OpCloseSession || op == wire.OpReconfig }

// isListing names the reads whose cost has to be estimated first.
func isListing(op wire.Op) bool {
	return op == wire.OpGetChildren || op == wire.OpGetEphemerals || op == wire.OpMultiRead
}

// hasEffect reports whether req acts on the connection's watches or streams.
func hasEffect(req *wire.Request) bool {
	switch req.Op {
	case wire.OpExists, wire.OpGetData, wire.OpGetChildren, wire.OpChildrenPage:
		return req.Refusal == wire.OK && req.Flags&wire.FlagWatch != 0
	case wire.OpAddWatch, wire.OpSetWatches, wire.OpCheckWatches, wire.OpRemoveWatches,
		wire.OpOpenStream, wire.OpCloseStream:
		return req.Refusal == wire.OK
	}
	return false
}
