package history

import (
	"encoding/binary"
	"errors"
	"io"

	"github.com/paddock/paddock/internal/binread"
	"github.com/paddock/paddock/internal/znode/tree"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/snapshot"
	"github.com/paddock/paddock/wire"
)

// A subtree travels as its nodes in a snapshot, and the changes to replay over
// them. Numbers are varints, and other fields follow their length.
//
//	stream:  | "PADDPAST1" | node… | changes… | reached | changes… | end |
//	frame:   | kind 1 | length | body |
//	node:    | path | data | acl | czxid | mzxid | pzxid | ctime | mtime | owner | version | aversion | counter | kind |
//	changes: | a batch of one transaction |
//	reached: | zxid | time |
//	end:     | zxid |
//
// An alive frame may come anywhere, and a failure, with its text, in place of the rest.
const subtreeMagic = "PADDPAST1"

type frameKind byte

const (
	aliveFrame frameKind = iota
	nodeFrame
	changesFrame
	reachedFrame
	endFrame
	failureFrame
)

// SubtreeQuery names a subtree at a point.
type SubtreeQuery struct {
	Path string
	At   Point
	// ToPresent goes on from At, so that the receiver has the present subtree too.
	ToPresent bool
}

type subtreeSender struct {
	*sender
	root []byte
	body []byte
}

// SendSubtree writes what ReceiveSubtree needs. start is StartFor's answer for q.At.
func (a *Archive) SendSubtree(w io.Writer, q SubtreeQuery, start Start) error {
	s := subtreeSender{sender: newSender(w, []byte{byte(aliveFrame), 0}), root: []byte(q.Path)}
	_, _ = s.WriteString(subtreeMagic) // a failure sticks, and Flush reports it
	a.past.LetGo(start.Zxid)
	err := s.sendSnapshot(a, start)
	if err == nil {
		err = s.sendLog(a, q, start.Mark)
	}
	if err != nil {
		_ = s.send(failureFrame, []byte(err.Error()))
	}
	return errors.Join(err, s.Flush())
}

func (s *subtreeSender) sendSnapshot(a *Archive, start Start) error {
	if start.file == "" {
		return nil
	}
	var t txn.Txn
	sendBatch := func(b txn.Batch) error { return eachInBatch(b, &t, s.sendChanges) }
	return explain(snapshot.Scan(a.past.FS, start.file, s.sendNode, sendBatch))
}

func (s *subtreeSender) sendLog(a *Archive, q SubtreeQuery, last Mark) error {
	reached := false
	reach := func() error {
		reached = true
		return s.sendNumbers(reachedFrame, last.Zxid, last.Time)
	}
	err := a.eachTxn(last.Zxid, func(t *txn.Txn) error {
		if !reached && !q.At.includes(t.Zxid, t.Time) {
			if !q.ToPresent {
				return errEnough
			}
			if err := reach(); err != nil {
				return err
			}
		}
		last = Mark{t.Zxid, t.Time}
		return s.sendChanges(t)
	})
	if err == nil && !reached {
		err = reach()
	}
	if err != nil {
		return err
	}
	return s.sendNumbers(endFrame, last.Zxid)
}

func (s *subtreeSender) sendNode(path, data []byte, acl wire.ACLList, m tree.Meta) error {
	if err := s.pace(len(path) + len(data)); err != nil || !wire.IsWithin(path, s.root) {
		return err
	}
	b := binread.AppendBytes(s.body[:0], path)
	b = binread.AppendNullable(b, data)
	b = binread.AppendBytes(b, acl)
	s.body = appendNumbers(b, m.Czxid, m.Mzxid, m.Pzxid, m.Ctime, m.Mtime, m.Owner,
		int64(m.Version), int64(m.Aversion), int64(m.Counter), int64(m.Lifetime))
	return s.send(nodeFrame, s.body)
}

// sendChanges leaves out all that a transaction says of its session.
func (s *subtreeSender) sendChanges(t *txn.Txn) error {
	size := keepWithin(t, s.root, false)
	if err := s.pace(size); err != nil || len(t.Changes) == 0 {
		return err
	}
	s.body = (&txn.Txn{Changes: t.Changes}).Append(s.body[:0])
	header := txn.Header{Prev: t.Zxid - 1, First: t.Zxid, Time: t.Time, Count: 1}
	return s.send(changesFrame, txn.NewBatch(header, s.body))
}

func (s *subtreeSender) sendNumbers(kind frameKind, numbers ...int64) error {
	return s.send(kind, appendNumbers(nil, numbers...))
}

func appendNumbers(b []byte, numbers ...int64) []byte {
	for _, n := range numbers {
		b = binary.AppendVarint(b, n)
	}
	return b
}

func (s *subtreeSender) send(kind frameKind, body []byte) error {
	head := append(s.AvailableBuffer(), byte(kind))
	_, _ = s.Write(binary.AppendUvarint(head, uint64(len(body)))) // a failure sticks
	_, err := s.Write(body)
	return err
}
