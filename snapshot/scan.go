package snapshot

import (
	"github.com/paddock/paddock/internal/vfs"
	"github.com/paddock/paddock/internal/znode/tree"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

// NodeFunc takes one node. Its arguments are valid only during the call.
type NodeFunc func(path, data []byte, acl wire.ACLList, meta tree.Meta) error

// Scan passes on a file's nodes, parents first, and then the batches to replay
// over them. It holds one block at a time and starts no goroutine. It checks the
// checksums, but has no state of which to check the digest.
func Scan(fs vfs.FS, path string, node NodeFunc, batch func(txn.Batch) error) error {
	r, err := openReader(fs, path)
	if err != nil {
		return err
	}
	defer r.file.Close()
	r.ahead = false
	var stopped error // the caller's own, which says nothing about the file
	var nodePath []byte
	err = r.each(func(b *block) error {
		switch b.kind {
		case nodeBlock:
			for i := 0; i < len(b.nodes) && stopped == nil; i++ {
				n := &b.nodes[i]
				nodePath = append(nodePath[:n.shared], n.rest...)
				stopped = node(nodePath, n.Data, n.ACL, n.Meta)
			}
			return stopped
		case windowBlock:
			return eachBatch(b.plain, func(changes txn.Batch) error {
				stopped = batch(changes)
				return stopped
			})
		}
		return nil
	})
	if stopped != nil {
		return stopped
	}
	return err
}
