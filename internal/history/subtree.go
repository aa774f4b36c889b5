package history

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/paddock/paddock/internal/binread"
	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/internal/znode/tree"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

// maxFrameBytes fits a node whose data and ACL came in two batches.
const maxFrameBytes = 2 * txn.MaxBatchBytes

// Subtree is a part of the tree as it was, and perhaps as it is. In both trees,
// only Root and what is below it mean anything, and Root may be missing.
type Subtree struct {
	Root    string
	Then    *tree.Tree
	At      Mark
	Now     *tree.Tree // nil unless the query asked for it
	NowZxid int64

	then, now *state.Builder
	reached   bool               // the stream has passed At
	counters  map[tree.Ref]int32 // of Then's nodes: the highest since
	scratch   txn.Txn
}

// ReceiveSubtree reads what SendSubtree wrote for q. The caller closes the result.
func ReceiveSubtree(r io.Reader, q SubtreeQuery) (*Subtree, error) {
	s := &Subtree{Root: q.Path, then: newBuilder(q.Path), counters: map[tree.Ref]int32{}}
	s.Then = s.then.State().Tree
	if q.ToPresent {
		s.now = newBuilder(q.Path)
		s.Now = s.now.State().Tree
	}
	if err := s.receive(bufio.NewReaderSize(r, 64<<10)); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// newBuilder makes up the ancestors of root, so that it has a parent throughout.
func newBuilder(root string) *state.Builder {
	b := state.NewBuilder()
	for end := 1; end < len(root); end++ {
		if root[end] == '/' {
			_ = b.PutNode([]byte(root[:end]), nil, nil, tree.Meta{}) // a bad path fails the nodes below it
		}
	}
	return b
}

// Close frees the trees.
func (s *Subtree) Close() {
	s.then.Close()
	if s.now != nil {
		s.now.Close()
	}
}

// HighestCounter returns the highest sequence counter that any node has had, from
// At to the present, at the path of this node of Then.
func (s *Subtree) HighestCounter(node tree.Ref) int32 {
	return max(s.Then.Meta(node).Counter, s.counters[node])
}

func (s *Subtree) receive(in *bufio.Reader) error {
	magic := make([]byte, len(subtreeMagic))
	if _, err := io.ReadFull(in, magic); err != nil {
		return cutShort(err)
	} else if string(magic) != subtreeMagic {
		return errMalformed
	}
	var body bytes.Buffer
	for {
		kind, err := readFrame(in, &body)
		if err == nil {
			err = s.take(kind, body.Bytes())
		}
		if err != nil || kind == endFrame {
			return err
		}
	}
}

// readFrame lets body grow as the bytes arrive, so that a damaged length costs nothing.
func readFrame(in *bufio.Reader, body *bytes.Buffer) (frameKind, error) {
	kind, err := in.ReadByte()
	if err != nil {
		return 0, cutShort(err)
	}
	size, err := binary.ReadUvarint(in)
	if err != nil {
		return 0, cutShort(err)
	} else if size > maxFrameBytes {
		return 0, errMalformed
	}
	body.Reset()
	if _, err := io.CopyN(body, in, int64(size)); err != nil {
		return 0, cutShort(err)
	}
	return frameKind(kind), nil
}

func (s *Subtree) take(kind frameKind, body []byte) error {
	in := binread.New(body)
	switch {
	case kind == aliveFrame:
	case kind == failureFrame:
		return errors.New(string(body))
	case kind == nodeFrame && !s.reached:
		return s.putNode(&in)
	case kind == changesFrame:
		batch, err := txn.ParseBatch(body)
		if err != nil {
			return err
		}
		return eachInBatch(batch, &s.scratch, s.replay)
	case kind == reachedFrame && !s.reached:
		s.reached = true
		s.At = Mark{in.Varint(), in.Varint()}
	case kind == endFrame && s.reached:
		s.NowZxid = in.Varint()
	default:
		in.Fail()
	}
	if in.Failed() {
		return errMalformed
	}
	return nil
}

func (s *Subtree) putNode(in *binread.Reader) error {
	path := in.Bytes()
	data := in.Nullable()
	acl := in.Bytes()
	m := tree.Meta{
		Czxid:    in.Varint(),
		Mzxid:    in.Varint(),
		Pzxid:    in.Varint(),
		Ctime:    in.Varint(),
		Mtime:    in.Varint(),
		Owner:    in.Varint(),
		Version:  int32(in.Varint()),
		Aversion: int32(in.Varint()),
		Counter:  int32(in.Varint()),
		Lifetime: txn.Lifetime(in.Varint()),
	}
	if in.Failed() {
		return errMalformed
	}
	if err := s.then.PutNode(path, data, acl, m); err != nil || s.now == nil {
		return err
	}
	return s.now.PutNode(path, data, acl, m)
}

func (s *Subtree) replay(t *txn.Txn) error {
	for i := range t.Changes {
		c := &t.Changes[i]
		if s.reached {
			s.noteCounter(c)
		} else {
			s.then.Replay(c, t.Zxid, t.Time)
		}
		if s.now != nil {
			s.now.Replay(c, t.Zxid, t.Time)
		}
	}
	return nil
}

func (s *Subtree) noteCounter(c *txn.Change) {
	path := c.Path
	switch c.Op {
	case wire.OpCreate:
		path, _ = wire.SplitPath(path)
	case wire.OpRaiseCounter:
	default:
		return
	}
	if node := s.Then.Find(path); node != 0 {
		s.counters[node] = max(s.counters[node], c.Version)
	}
}
