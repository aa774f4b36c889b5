package write

import (
	"bytes"
	"math"
	"strconv"

	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

// The checks of each operation are in ZooKeeper's order, since the first failure decides the error.

const (
	sequenceDigits = 10
	// An ACL up to this size can be set however short space is, to lock a node down or to clear it away.
	smallACLBytes = 256
	// Data up to this size can be set on a nearly full disk, since a refusal would take about as much of the log.
	smallDataBytes = 256
	// A parent is worth a warning at this many children, or this many ever created.
	wideParent     = 1 << 20
	counterWarning = math.MaxInt32 / 10 * 9
)

func (p *Planner) allows(n *node, perm wire.Perm) bool { return p.rules.ACL.Allows(n.acl, p.who, perm) }

func wantsStat(req *wire.Request) bool { return req.Flags&wire.FlagStat != 0 }

// hasParent is the only check of a path that precedes the search for its parent.
func hasParent(path []byte) bool {
	return bytes.IndexByte(path, '/') >= 0 && bytes.IndexByte(path, 0) < 0
}

func (p *Planner) checkMode(req *wire.Request) wire.Code {
	switch {
	case !req.Mode.Valid():
		return wire.ErrBadArguments
	case req.Mode.HasTTL() && p.rules.TTLDisabled:
		return wire.ErrUnimplemented
	case req.Mode.HasTTL() != (req.TTL > 0) || req.TTL > wire.MaxTTL || !hasParent(req.Path):
		return wire.ErrBadArguments
	}
	return wire.OK
}

func (p *Planner) create(req *wire.Request) wire.Code {
	if err := p.checkMode(req); err != wire.OK {
		return err
	}
	list, err := p.rules.ACL.FixUp(req.ACL, p.who)
	if err != wire.OK {
		return err
	}
	path := req.Path
	parentPath, _ := wire.SplitPath(path)
	parent := p.pending.get(parentPath)
	switch {
	case !parent.exists:
		return wire.ErrNoNode
	case !p.allows(&parent, wire.PermCreate):
		return wire.ErrNoAuth
	case req.Mode.IsSequential() && parent.counter == math.MaxInt32:
		return wire.ErrLimitReached
	case req.Mode.IsSequential():
		path = p.sequentialPath(path, parent.counter)
	}
	switch {
	case !wire.ValidPath(path):
		return wire.ErrBadArguments
	case len(path) > 2*maxPathDepth && bytes.Count(path, []byte("/")) > maxPathDepth:
		return p.pastLimit(wire.ErrBadArguments, "depth of a path", maxPathDepth)
	}
	created := p.pending.get(path)
	switch {
	case created.exists:
		return wire.ErrNodeExists
	case parent.lifetime == txn.Ephemeral:
		return wire.ErrNoChildrenForEphemerals
	}
	if err := p.checkGrowth(path, 1, len(req.Data)); err != wire.OK {
		return err
	}

	created.exists = true
	created.acl = bytes.Clone(list)
	created.czxid, created.mtime = p.zxid, p.Now
	created.dataLen = int32(len(req.Data))
	switch {
	case req.Mode.IsEphemeral():
		created.lifetime, created.owner = txn.Ephemeral, p.Txn.Session
		p.ephemerals.add(created.owner, path, created.czxid)
	case req.Mode == wire.Container:
		created.lifetime = txn.Container
	case req.Mode.HasTTL():
		created.lifetime, created.owner = txn.TTL, req.TTL
	}
	parent.children++
	parent.counter += min(1, math.MaxInt32-parent.counter)
	p.warnOfParent(parentPath, &parent)
	p.pending.put(parentPath, &parent)
	p.pending.put(path, &created)
	p.add(txn.Change{
		Op: wire.OpCreate, WantStat: wantsStat(req), Path: path, Data: req.Data,
		ACL: created.acl, ParentACL: parent.acl,
		Lifetime: created.lifetime, Owner: created.owner, Version: parent.counter,
	})
	return wire.OK
}

func (p *Planner) sequentialPath(prefix []byte, counter int32) []byte {
	var digits [sequenceDigits + 1]byte
	number := strconv.AppendInt(digits[:0], int64(counter), 10)
	start := len(p.names)
	p.names = append(p.names, prefix...)
	p.names = append(p.names, "0000000000"[min(len(number), sequenceDigits):]...)
	p.names = append(p.names, number...)
	return p.names[start:]
}

func (p *Planner) warnOfParent(path []byte, parent *node) {
	if parent.children%wideParent == 0 {
		p.log.Warn("a parent is very wide: listing it whole is slow", "path", string(path), "children", parent.children)
	}
	if parent.counter >= counterWarning {
		const message = "a sequence counter is near its end: re-create the parent"
		p.log.Warn(message, "path", string(path), "counter", parent.counter)
	}
}

func (p *Planner) delete(req *wire.Request) wire.Code {
	target, err := p.checkDelete(req.Path, req.Version)
	switch {
	case err != wire.OK:
		return err
	case target.children > 0:
		return wire.ErrNotEmpty
	}
	p.remove(req.Path, &target)
	return wire.OK
}

func (p *Planner) checkDelete(path []byte, version int32) (node, wire.Code) {
	if !hasParent(path) || state.IsReserved(path) {
		return node{}, wire.ErrBadArguments
	}
	parentPath, _ := wire.SplitPath(path)
	parent, target := p.pending.get(parentPath), p.pending.get(path)
	switch {
	case parent.exists && !p.allows(&parent, wire.PermDelete):
		return target, wire.ErrNoAuth
	case !target.exists:
		return target, wire.ErrNoNode
	}
	return target, p.checkVersion(version, target.version)
}

// remove deletes a childless node, with no checks.
func (p *Planner) remove(path []byte, target *node) {
	parentPath, _ := wire.SplitPath(path)
	parent := p.pending.get(parentPath)
	parent.children--
	if p.rules.EnforceQuota {
		p.countUsage(path, usage{-1, -int64(target.dataLen)})
	}
	p.pending.put(parentPath, &parent)
	p.pending.put(path, &node{hash: target.hash})
	p.add(txn.Change{Op: wire.OpDelete, Path: path, ACL: target.acl, ParentACL: parent.acl})
}

func (p *Planner) checkVersion(expected, actual int32) wire.Code {
	if expected != wire.AnyVersion && expected != actual {
		p.Txn.Failure.Version = actual
		return wire.ErrBadVersion
	}
	return wire.OK
}

// existing reads the node at path into n, which must be zero, and checks that the caller has perm on it.
func (p *Planner) existing(path []byte, perm wire.Perm, n *node) wire.Code {
	p.pending.read(path, n)
	switch {
	case n.exists && p.allows(n, perm):
		return wire.OK
	case n.exists:
		return wire.ErrNoAuth
	case wire.ValidPath(path):
		return wire.ErrNoNode
	}
	return wire.ErrBadArguments
}

func (p *Planner) setData(req *wire.Request) wire.Code {
	var n node
	err := p.existing(req.Path, wire.PermWrite, &n)
	if err == wire.OK {
		err = p.checkGrowth(req.Path, 0, len(req.Data)-int(n.dataLen))
	}
	if err == wire.OK && p.OutOfDisk && len(req.Data) > smallDataBytes {
		err = wire.ErrNoSpace
	}
	if err == wire.OK {
		err = p.checkVersion(req.Version, n.version)
	}
	if err != wire.OK {
		return err
	}
	n.version = nextVersion(n.version)
	n.dataLen = int32(len(req.Data))
	n.mtime = p.Now
	p.pending.put(req.Path, &n)
	change := p.Txn.AddChange() // in place: copying a literal stalls the processor
	change.Op = wire.OpSetData
	change.Path = req.Path
	change.WantStat = wantsStat(req)
	change.Data = req.Data
	change.ACL = n.acl
	change.Version = n.version
	p.txnBytes += change.MaxBytes()
	return wire.OK
}

// nextVersion skips the value that would match any version once the counter has wrapped.
func nextVersion(v int32) int32 {
	if v+1 == wire.AnyVersion {
		return 0
	}
	return v + 1
}

func (p *Planner) setACL(req *wire.Request) wire.Code {
	if !wire.ValidPath(req.Path) {
		return wire.ErrBadArguments
	}
	list, err := p.rules.ACL.FixUp(req.ACL, p.who)
	if err != wire.OK {
		return err
	}
	var n node
	err = p.existing(req.Path, wire.PermAdmin, &n)
	if err == wire.OK {
		err = p.checkVersion(req.Version, n.aversion)
	}
	if err == wire.OK && p.ShortOfSpace && len(list) > smallACLBytes {
		err = wire.ErrNoSpace
	}
	if err != wire.OK {
		return err
	}
	n.aversion = nextVersion(n.aversion)
	n.acl = bytes.Clone(list)
	p.pending.put(req.Path, &n)
	p.add(txn.Change{Op: wire.OpSetACL, WantStat: wantsStat(req), Path: req.Path, ACL: n.acl, Version: n.aversion})
	return wire.OK
}

func (p *Planner) check(req *wire.Request) wire.Code {
	var n node
	err := p.existing(req.Path, wire.PermRead, &n)
	switch {
	case req.Op == wire.OpCheckAbsent && n.exists:
		err = wire.ErrNodeExists
	case req.Op == wire.OpCheckAbsent && err == wire.ErrNoNode:
		err = wire.OK
	case req.Op == wire.OpCheckCreated && (err == wire.ErrNoNode || err == wire.OK && n.czxid != req.Zxid):
		err = wire.ErrFenced
	case req.Op == wire.OpCheck && err == wire.OK:
		err = p.checkVersion(req.Version, n.version)
	}
	if err == wire.OK {
		p.add(txn.Change{Op: req.Op})
	}
	return err
}

// checkGrowth refuses more nodes or bytes than the disk, the memory or a quota has room for.
func (p *Planner) checkGrowth(path []byte, nodes, size int) wire.Code {
	if p.ShortOfSpace && (nodes > 0 || size > 0) {
		return wire.ErrNoSpace
	}
	if !p.rules.EnforceQuota {
		return wire.OK
	}
	return p.chargeQuota(path, usage{int64(nodes), int64(size)})
}
