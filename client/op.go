package client

import (
	"fmt"
	"time"

	"github.com/paddock/paddock/wire"
)

// Op is an operation for [Client.Multi] or [Client.MultiRead].
type Op struct {
	request     wire.Request // resolve fills in its paths
	path        string
	innerPaths  []string
	pathless    bool // the request needs no path from resolve
	repeatable  bool
	mayBeAbsent bool // ErrNoNode is an answer, not a failure
	watcher     *Watcher
	invalid     string // what is wrong with the arguments
}

// CallOption modifies one operation.
type CallOption func(*Op)

// WithoutStat leaves the result's Stat out, which shortens native replies.
func WithoutStat() CallOption { return func(o *Op) { o.request.Flags &^= wire.FlagStat } }

// Linearizable makes a read see every write that finished before it began.
func Linearizable() CallOption { return func(o *Op) { o.request.Flags |= wire.FlagLinearizable } }

// Repeatable repeats an Async read that would fail with [ErrReadOvertaken]. It may
// then see writes that this client made after it. A blocking read is always repeated.
func Repeatable() CallOption { return func(o *Op) { o.repeatable = true } }

// Ephemeral creates a node that goes when the session ends.
func Ephemeral() CallOption { return withLifetime(wire.Ephemeral, 0) }

// Container creates a node that goes after its last child.
func Container() CallOption { return withLifetime(wire.Container, 0) }

// TTL creates a node that goes once it is childless and unchanged for ttl.
func TTL(ttl time.Duration) CallOption { return withLifetime(wire.PersistentTTL, ttl.Milliseconds()) }

// Sequential creates a node whose name ends in a rising ten-digit number.
func Sequential() CallOption {
	return func(o *Op) { o.setMode(o.request.Mode, true) }
}

// WithACL creates a node with this ACL instead of one that is open to all.
func WithACL(acl ...ACL) CallOption { return func(o *Op) { o.request.ACL = wire.EncodeACL(acl) } }

func withLifetime(mode wire.CreateMode, ttl int64) CallOption {
	return func(o *Op) {
		if was := o.request.Mode; was != wire.Persistent && was != wire.PersistentSequential {
			o.invalid = "a node is only one of ephemeral, container and TTL"
		}
		o.request.TTL = ttl
		o.setMode(mode, o.request.Mode.IsSequential())
	}
}

func (o *Op) setMode(mode wire.CreateMode, sequential bool) {
	if sequential {
		switch mode {
		case wire.Persistent:
			mode = wire.PersistentSequential
		case wire.Ephemeral:
			mode = wire.EphemeralSequential
		case wire.PersistentTTL:
			mode = wire.PersistentSequentialTTL
		case wire.Container:
			o.invalid = "a container cannot be sequential"
		}
	}
	o.request.Mode = mode
}

func newOp(path string, request wire.Request, options []CallOption) Op {
	o := Op{request: request, path: path}
	for _, option := range options {
		option(&o)
	}
	if r := &o.request; r.Op != wire.OpCreate && r.Op != wire.OpSetACL && (r.Mode != wire.Persistent || r.ACL != nil) {
		o.invalid = "only a create takes a mode or an ACL"
	}
	return o
}

// CreateOp creates a node.
func CreateOp(path string, data []byte, options ...CallOption) Op {
	return newOp(path, wire.Request{Op: wire.OpCreate, Flags: wire.FlagStat, Data: data}, options)
}

// SetOp replaces a node's data.
func SetOp(path string, data []byte, version int32, options ...CallOption) Op {
	return newOp(path, wire.Request{Op: wire.OpSetData, Flags: wire.FlagStat, Data: data, Version: version}, options)
}

// DeleteOp deletes a childless node.
func DeleteOp(path string, version int32) Op {
	return Op{path: path, request: wire.Request{Op: wire.OpDelete, Version: version}}
}

// CheckOp requires that a node exists at a version.
func CheckOp(path string, version int32) Op {
	return Op{path: path, request: wire.Request{Op: wire.OpCheck, Version: version}}
}

// CheckAbsentOp requires that a node does not exist. It needs the native protocol.
func CheckAbsentOp(path string) Op {
	return Op{path: path, request: wire.Request{Op: wire.OpCheckAbsent}}
}

// CheckCreatedOp fails with [ErrFenced] unless the node exists and has this
// Czxid, which makes a lock node's Czxid a fencing token. It needs the native protocol.
func CheckCreatedOp(path string, czxid int64) Op {
	return Op{path: path, request: wire.Request{Op: wire.OpCheckCreated, Zxid: czxid}}
}

// SetACLOp replaces a node's ACL if its Aversion is this version, or with
// [AnyVersion]. It needs the native protocol, and feature level 1.
func SetACLOp(path string, acl []ACL, version int32) Op {
	request := wire.Request{Op: wire.OpSetACL, Flags: wire.FlagStat, ACL: wire.EncodeACL(acl), Version: version}
	return Op{path: path, request: request}
}

// RaiseCounterOp makes a node's next sequential child get at least this number.
// It needs the native protocol, feature level 1, and permission to create children.
func RaiseCounterOp(path string, counter int32) Op {
	return Op{path: path, request: wire.Request{Op: wire.OpRaiseCounter, Version: counter}}
}

// GetOp reads a node's data.
func GetOp(path string, options ...CallOption) Op {
	return newOp(path, wire.Request{Op: wire.OpGetData, Flags: wire.FlagStat}, options)
}

// ChildrenOp lists a node's children.
func ChildrenOp(path string, options ...CallOption) Op {
	return newOp(path, wire.Request{Op: wire.OpGetChildren}, options)
}

// ignoreChroot sends o's path as it is.
func (o *Op) ignoreChroot() {
	o.request.Path = []byte(o.path)
	o.pathless = true
}

// resolve checks o and gives its request the server's paths.
func (c *Client) resolve(o *Op) error {
	if o.invalid != "" {
		return opError(o.request.Op, o.path, fmt.Errorf("%w: %s", ErrBadArguments, o.invalid))
	}
	for i, path := range o.innerPaths {
		if err := c.setPath(&o.request.Ops[i], path); err != nil {
			e := opError(o.request.Op, path, err)
			e.Index = i
			return e
		}
	}
	if !o.pathless {
		if err := c.setPath(&o.request, o.path); err != nil {
			return opError(o.request.Op, o.path, err)
		}
	}
	return nil
}

func (c *Client) setPath(request *wire.Request, path string) error {
	full := make([]byte, 0, len(c.chroot)+len(path)+1)
	full = append(full, c.chroot...)
	full = append(full, path...)
	name := full[len(c.chroot):]
	if request.Mode.IsSequential() {
		name = append(name, '0')
	} else if path == "/" && c.chroot != "" {
		full = full[:len(c.chroot)]
	}
	if !wire.ValidPath(name) {
		return fmt.Errorf("%w: not a valid absolute path", ErrBadArguments)
	}
	request.Path = full
	return nil
}
