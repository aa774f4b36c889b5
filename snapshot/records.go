package snapshot

import (
	"bytes"
	"encoding/binary"
	"errors"

	"github.com/paddock/paddock/internal/binread"
	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/internal/znode/tree"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

var errMalformed = errors.New("malformed record")

const markNewACL = 0x80

// nodeCodec is the previous node of a block, against which the next is coded.
type nodeCodec struct {
	path         []byte
	acl          wire.ACLList
	czxid, ctime int64
}

func (c *nodeCodec) append(b, path []byte, t *tree.Tree, r tree.Ref) []byte {
	shared := 0
	for limit := min(len(path), len(c.path)); shared < limit && path[shared] == c.path[shared]; {
		shared++
	}
	b = binary.AppendUvarint(b, uint64(shared))
	b = binread.AppendBytes(b, path[shared:])
	c.path = append(c.path[:shared], path[shared:]...)

	m := t.Meta(r)
	if acl := t.ACL(r); bytes.Equal(acl, c.acl) {
		b = append(b, byte(m.Lifetime))
	} else {
		b = append(b, byte(m.Lifetime)|markNewACL)
		b = binread.AppendBytes(b, acl)
		c.acl = acl
	}
	b = binread.AppendNullable(b, t.Data(r))
	for _, v := range [...]int64{
		m.Czxid - c.czxid, m.Mzxid - m.Czxid, m.Pzxid - m.Czxid, m.Ctime - c.ctime, m.Mtime - m.Ctime,
		m.Owner, int64(m.Version), int64(m.Aversion), int64(m.Counter),
	} {
		b = binary.AppendVarint(b, v)
	}
	c.czxid, c.ctime = m.Czxid, m.Ctime
	return b
}

// nodeRecord is a decoded node. Its path is the previous one's first shared bytes, and then rest.
type nodeRecord struct {
	state.Record
	shared int
	rest   []byte
}

// decodeNodes appends a block's nodes to records, checked. They alias plain.
func decodeNodes(records []nodeRecord, plain []byte) ([]nodeRecord, error) {
	var c nodeCodec
	for in := binread.New(plain); in.Len() > 0; {
		records = append(records, nodeRecord{})
		r := &records[len(records)-1]
		if !c.decode(&in, r) {
			return records, errMalformed
		}
		if err := r.Check(c.path); err != nil {
			return records, err
		}
	}
	return records, nil
}

func (c *nodeCodec) decode(in *binread.Reader, r *nodeRecord) (ok bool) {
	shared := in.Uvarint()
	if shared > uint64(len(c.path)) {
		return false
	}
	r.shared = int(shared)
	r.rest = in.Bytes()
	c.path = append(c.path[:shared], r.rest...)
	marks := in.Byte()
	if marks&markNewACL != 0 {
		c.acl = in.Bytes()
	}
	r.ACL = c.acl
	r.Data = in.Nullable()
	m := &r.Meta
	m.Lifetime = txn.Lifetime(marks &^ markNewACL)
	c.czxid += in.Varint()
	m.Czxid = c.czxid
	m.Mzxid = c.czxid + in.Varint()
	m.Pzxid = c.czxid + in.Varint()
	c.ctime += in.Varint()
	m.Ctime = c.ctime
	m.Mtime = c.ctime + in.Varint()
	m.Owner = in.Varint()
	m.Version = int32(in.Varint())
	m.Aversion = int32(in.Varint())
	m.Counter = int32(in.Varint())
	return !in.Failed()
}

func loadNodes(b *state.Builder, records []nodeRecord) error {
	var path []byte
	for i := range records {
		r := &records[i]
		path = append(path[:r.shared], r.rest...)
		if err := b.PutRecord(path, &r.Record); err != nil {
			return err
		}
	}
	return nil
}

func appendSession(b []byte, s *state.Session) []byte {
	var closing byte
	if s.Closing {
		closing = 1
	}
	b = binary.AppendVarint(b, s.ID)
	b = binary.AppendVarint(b, int64(s.Timeout))
	b = append(b, s.Secret[:]...)
	b = binary.AppendUvarint(b, uint64(s.Generation))
	b = binary.AppendUvarint(b, s.Seq)
	b = binary.AppendVarint(b, s.LastWriteID)
	b = append(b, closing)
	for id, body := range s.Results() {
		b = binary.AppendVarint(b, id)
		b = binread.AppendBytes(b, body)
	}
	return append(b, 0) // no request has id 0, so it ends the results
}

func loadSessions(b *state.Builder, plain []byte) error {
	in := binread.New(plain)
	for in.Len() > 0 {
		id := in.Varint()
		timeout := int32(in.Varint())
		var secret txn.Secret
		copy(secret[:], in.Take(len(secret)))
		s := b.PutSession(id, timeout, secret)
		s.Generation = uint32(in.Uvarint())
		s.Seq = in.Uvarint()
		s.LastWriteID = in.Varint()
		s.Closing = in.Byte() != 0
		for request := in.Varint(); request != 0; request = in.Varint() {
			b.PutResult(s, request, in.Bytes())
		}
	}
	if in.Failed() {
		return errMalformed
	}
	return nil
}

// trailer is the content of the end block.
type trailer struct {
	zxid    int64
	digest  uint64
	nodes   int64
	members member.Set
}

func (t trailer) append(b []byte) []byte {
	b = binary.AppendVarint(b, t.zxid)
	b = binary.LittleEndian.AppendUint64(b, t.digest)
	b = binary.AppendVarint(b, t.nodes)
	return binread.AppendBytes(b, t.members.Append(nil))
}

func parseTrailer(plain []byte) (t trailer, err error) {
	in := binread.New(plain)
	t.zxid = in.Varint()
	t.digest = in.Fixed64()
	t.nodes = in.Varint()
	members := in.Bytes()
	if in.Failed() || in.Len() > 0 || t.zxid < 0 {
		return t, errMalformed
	}
	t.members, err = member.Decode(members)
	return t, err
}
