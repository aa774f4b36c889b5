package client

import (
	"bytes"
	"crypto/sha1"
	"encoding/base64"
	"slices"

	"github.com/paddock/paddock/wire"
)

// Types shared with the protocol.
type (
	Stat     = wire.Stat
	ACL      = wire.ACL
	Perm     = wire.Perm
	Identity = wire.Identity
)

// AnyVersion matches every version of a node.
const AnyVersion = wire.AnyVersion

// Permissions.
const (
	PermRead   = wire.PermRead
	PermWrite  = wire.PermWrite
	PermCreate = wire.PermCreate
	PermDelete = wire.PermDelete
	PermAdmin  = wire.PermAdmin
	PermAll    = wire.PermAll
)

// Node is what an operation found out about a node. Each says which fields it fills.
type Node struct {
	Path     string
	Data     []byte
	Children []string // in name order
	ACL      []ACL
	Stat     Stat
}

// WorldACL grants perms to everyone.
func WorldACL(perms Perm) ACL { return ACL{Perms: perms, Scheme: "world", ID: "anyone"} }

// CreatorACL grants perms to the identities that the caller has proved.
func CreatorACL(perms Perm) ACL { return ACL{Perms: perms, Scheme: "auth"} }

// DigestACL grants perms to clients that give the same values to [WithDigest].
func DigestACL(perms Perm, user, password string) ACL {
	sum := sha1.Sum([]byte(user + ":" + password))
	return ACL{Perms: perms, Scheme: "digest", ID: user + ":" + base64.StdEncoding.EncodeToString(sum[:])}
}

// node copies a reply to a request for path.
func (c *Client) node(path string, r *wire.Reply) Node {
	n := Node{Path: path, Data: bytes.Clone(r.Data), Children: sortedNames(r), Stat: r.Stat}
	switch r.Op {
	case wire.OpCreate:
		n.Path = c.clientPath(r.Path)
	case wire.OpGetACL:
		n.ACL = r.ACL.Decode()
	}
	return n
}

func sortedNames(r *wire.Reply) []string {
	if len(r.Names) == 0 {
		return nil
	}
	names := make([]string, len(r.Names))
	for i, name := range r.Names {
		names[i] = string(name)
	}
	slices.Sort(names)
	return names
}
