package sim

import (
	"crypto/sha1"
	"encoding/base64"
	"strconv"
	"strings"

	"github.com/paddock/paddock/internal/znode/acl"
	"github.com/paddock/paddock/wire"
)

// user is a digest identity. Each client has its own, and at times borrows another's.
type user uint8

const (
	plainUsers      = 3
	superUser  user = plainUsers
)

func (u user) credential() []byte { return []byte(strconv.Itoa(int(u)) + ":secret") }

// digest is the user's id in an ACL. Its first byte is the user's number.
func (u user) digest() string {
	sum := sha1.Sum(u.credential())
	return strconv.Itoa(int(u)) + ":" + base64.StdEncoding.EncodeToString(sum[:])
}

// users is the set of identities that a connection holds.
type users uint8

func (who users) with(u user) users { return who | 1<<u }

func (who users) has(u user) bool { return who&(1<<u) != 0 }

// may is the model's own reading of an ACL: whether it grants any of the permissions.
func (who users) may(anyOf wire.Perm, list wire.ACLList) bool {
	if list == nil || who.has(superUser) {
		return true
	}
	for entry := range list.All() {
		named := string(entry.Scheme) == "world" || who.has(user(entry.ID[0]-'0'))
		if named && entry.Perms&anyOf != 0 {
			return true
		}
	}
	return false
}

// redacted is an ACL as a reader without ADMIN sees it.
func redacted(list wire.ACLList) wire.ACLList {
	entries := list.Decode()
	for i, entry := range entries {
		if name, _, isDigest := strings.Cut(entry.ID, ":"); isDigest {
			entries[i].ID = name + ":x"
		}
	}
	return wire.EncodeACL(entries)
}

func worldEntry(perms wire.Perm) wire.ACL {
	return wire.ACL{Perms: perms, Scheme: "world", ID: "anyone"}
}

func (u user) entry(perms wire.Perm) wire.ACL {
	return wire.ACL{Perms: perms, Scheme: "digest", ID: u.digest()}
}

func (w *world) aclPolicy() acl.Policy {
	return acl.Policy{Skip: w.skipACL, SuperDigest: superUser.digest()}
}

// initialUsers is what a new connection holds. A server that skips ACLs treats everyone as the super user.
func (w *world) initialUsers() users {
	if w.skipACL {
		return users(0).with(superUser)
	}
	return 0
}

func (w *world) anyUser() user { return user(w.rng.IntN(plainUsers)) }

// restrictedACL gives one user everything, and may give another user and the world a part.
func (w *world) restrictedACL() wire.ACLList {
	somePerms := func() wire.Perm { return wire.Perm(1 + w.rng.IntN(int(wire.PermAll))) }
	owner := w.anyUser()
	entries := []wire.ACL{owner.entry(wire.PermAll)}
	if other := w.anyUser(); other != owner {
		entries = append(entries, other.entry(somePerms()))
	}
	if !w.oneIn(3) {
		entries = append(entries, worldEntry(somePerms()))
	}
	return wire.EncodeACL(entries)
}

// authRequest belongs to one connection, and is never resent.
func authRequest(u user) *op {
	return &op{Request: wire.Request{Op: wire.OpAuth, Scheme: []byte("digest"), Data: u.credential()}, user: u}
}
