// Package dump copies subtrees out of and into Paddock or Apache ZooKeeper. A
// dump is lines of JSON: a header, the nodes with parents first, and a trailer.
// docs/undo.md defines the fields. Reading and loading hold a batch of nodes at a time.
package dump

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/wire"
)

const (
	formatName    = "paddock-dump"
	formatVersion = 1
	// maxTextBytes bounds what escapes can make of a line.
	maxTextBytes = 1 << 20
	// permLetters has the permissions in the order of their bits.
	permLetters = "rwcda"
)

// The kinds of node, beside the persistent one, which has no name.
const (
	Ephemeral = "ephemeral"
	container = "container"
	ttl       = "ttl"
)

// Header is the first line.
type Header struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
	Root    string `json:"root"`
	// These are set only if the dump is of one moment.
	Zxid string `json:"zxid,omitempty"`
	Time string `json:"time,omitempty"`
}

// NewHeader starts a dump of root.
func NewHeader(root string) Header {
	return Header{Format: formatName, Version: formatVersion, Root: root}
}

// Trailer is the last line. Without it, a dump is incomplete.
type Trailer struct {
	End   bool `json:"end"`
	Nodes *int `json:"nodes,omitempty"`
}

// Node is one line between them.
type Node struct {
	Path    string  `json:"path"`
	Text    *string `json:"data,omitempty"`
	Binary  []byte  `json:"dataBase64,omitzero"`
	ACL     []entry `json:"acl"`
	Kind    string  `json:"kind,omitempty"`
	TTL     int64   `json:"ttlMs,omitempty"`
	Owner   string  `json:"owner,omitempty"`
	Counter int32   `json:"counter,omitempty"`
}

type entry struct {
	Scheme string `json:"scheme"`
	ID     string `json:"id"`
	Perms  perms  `json:"perms"`
}

type perms client.Perm

func (p perms) MarshalText() (letters []byte, _ error) {
	for _, letter := range []byte("cdrwa") {
		if p&(1<<strings.IndexByte(permLetters, letter)) != 0 {
			letters = append(letters, letter)
		}
	}
	return letters, nil
}

func (p *perms) UnmarshalText(letters []byte) error {
	for _, letter := range letters {
		bit := strings.IndexByte(permLetters, letter)
		if bit < 0 {
			return fmt.Errorf("the permission %q is none of c, d, r, w and a", letter)
		}
		*p |= 1 << bit
	}
	return nil
}

// NewNode describes a persistent node. It may alias data.
func NewNode(path string, data []byte, acl []client.ACL) (Node, error) {
	n := Node{Path: path, Binary: data}
	if isText(data) {
		n.Text, n.Binary = new(string(data)), nil
	}
	for _, e := range acl {
		if !utf8.ValidString(e.Scheme) || !utf8.ValidString(e.ID) {
			return Node{}, fmt.Errorf("the ACL of %.200q is not UTF-8, so a dump cannot hold it", path)
		}
		n.ACL = append(n.ACL, entry{e.Scheme, e.ID, perms(e.Perms)})
	}
	return n, nil
}

func isText(data []byte) bool {
	isControl := func(b byte) bool { return b < utf8.RuneSelf && unicode.IsControl(rune(b)) && !unicode.IsSpace(rune(b)) }
	return data != nil && len(data) <= maxTextBytes && utf8.Valid(data) && !slices.ContainsFunc(data, isControl)
}

// data is nil for a node whose data is null.
func (n *Node) data() []byte {
	if n.Text != nil {
		return append([]byte{}, *n.Text...)
	}
	return n.Binary
}

func (n *Node) acl() []client.ACL {
	acl := make([]client.ACL, len(n.ACL))
	for i, e := range n.ACL {
		acl[i] = client.ACL{Scheme: e.Scheme, ID: e.ID, Perms: client.Perm(e.Perms)}
	}
	return acl
}

func (n *Node) check(root string) error {
	switch {
	case !wire.ValidPath([]byte(n.Path)):
		return fmt.Errorf("%.200q is not a path", n.Path)
	case !wire.IsWithin([]byte(n.Path), []byte(root)):
		return fmt.Errorf("%.200q is not within the dump's root, %.200q", n.Path, root)
	case n.Text != nil && n.Binary != nil:
		return errors.New("a node has both data and dataBase64")
	case len(n.ACL) == 0:
		return errors.New("a node has no acl")
	case !slices.Contains([]string{"", Ephemeral, container, ttl}, n.Kind):
		return fmt.Errorf("the kind %.40q is none of ephemeral, container and ttl", n.Kind)
	case (n.Kind == ttl) != (n.TTL != 0) || n.TTL < 0 || n.TTL > wire.MaxTTL:
		return fmt.Errorf("a node of the kind ttl, and no other, has a ttlMs from 1 to %d", wire.MaxTTL)
	case n.Counter < 0:
		return errors.New("a counter is negative")
	}
	return nil
}

// IsLeftOut reports whether a dump or an undo of root leaves path out. Both are the server's paths.
func IsLeftOut(path, root []byte) bool {
	return len(root) == 1 && wire.IsWithin(path, []byte("/zookeeper"))
}
