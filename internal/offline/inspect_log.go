package offline

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/paddock/paddock/internal/vfs"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/txnlog"
	"github.com/paddock/paddock/wire"
)

var errPastSegment = errors.New("past the segment")

// segmentView shows a folder as if it held only some segments, without the
// prefix that their names get when a server sets them aside.
type segmentView struct {
	vfs.FS
	prefix string
	names  []string
}

func (v segmentView) List(string) ([]string, error) { return v.names, nil }

func (v segmentView) Open(path string) (vfs.File, error) {
	return v.FS.Open(filepath.Join(filepath.Dir(path), v.prefix+filepath.Base(path)))
}

// segment inspects one file. The next one's header says where it must end.
func (i *inspection) segment(dir, name string) error {
	names, err := i.FS.List(dir)
	if err != nil {
		return err
	}
	view := segmentView{FS: i.FS, prefix: name[:strings.Index(name, segmentPrefix)]}
	for _, n := range names[max(0, slices.Index(names, name)):] {
		if len(n) == len(name) && strings.HasPrefix(n, view.prefix+segmentPrefix) && len(view.names) < 2 {
			view.names = append(view.names, n[len(view.prefix):])
		}
	}
	exists, err := txnlog.Exists(view, dir)
	if exists {
		i.files++
		i.log(view, dir, name[len(view.prefix):])
	}
	return err
}

// segmentSummary is what has been seen of one file.
type segmentSummary struct {
	file         string
	first, last  int64
	transactions int
}

// log inspects the segment named only, or all of them. Beside a running server a
// file may change as it is read, so a fault counts only if it is found twice.
func (i *inspection) log(fs vfs.FS, dir, only string) {
	const attempts = 5
	var s segmentSummary
	printSummary := func() {
		if s.transactions > 0 {
			i.Out.Info("segment",
				"file", s.file,
				"firstZxid", txn.Hex(s.first),
				"lastZxid", txn.Hex(s.last),
				"transactions", s.transactions)
		}
	}
	visit := func(file string, offset int64, b txn.Batch) error {
		switch {
		case only != "" && filepath.Base(file) != only:
			return errPastSegment
		case s.file != "" && b.Last() <= s.last:
			return nil
		case s.file == "" && i.snapshotZxid > 0 && b.Prev() > i.snapshotZxid:
			reason := fmt.Sprintf("the log starts after zxid %#x, but the newest sound snapshot ends at %#x",
				b.Prev(), i.snapshotZxid)
			i.fault(&txnlog.DamageError{File: file, Offset: offset, Reason: reason})
		}
		if file != s.file {
			printSummary()
			s = segmentSummary{file: file, first: b.First()}
		}
		if err := i.batch(b); err != nil {
			return &txnlog.DamageError{File: file, Offset: offset, Reason: err.Error()}
		}
		s.last = b.Last()
		s.transactions += b.Count()
		i.lastZxid = max(i.lastZxid, b.Last())
		return nil
	}
	var err error
	for range attempts {
		previous := err
		err = txnlog.Scan(fs, dir, visit)
		if errors.Is(err, errPastSegment) {
			err = nil
		}
		if err == nil || previous != nil && err.Error() == previous.Error() {
			break
		}
	}
	printSummary()
	if err != nil {
		i.fault(err)
	}
}

func (i *inspection) batch(b txn.Batch) error {
	var t txn.Txn
	cursor := b.Txns()
	for cursor.Next(&t) {
		if i.Transactions {
			i.printTxn(&t)
		}
	}
	return cursor.Err()
}

func (i *inspection) printTxn(t *txn.Txn) {
	fields := []any{"zxid", txn.Hex(t.Zxid), "time", t.Time, "session", txn.Hex(t.Session), "op", opText(t)}
	if t.Failure.Err != wire.OK {
		fields = append(fields, "failed", t.Failure.Err.Error(), "path", string(t.Failure.Path))
	}
	i.Out.Info("transaction", fields...)
	for _, c := range t.Changes {
		fields := append([]any{"zxid", txn.Hex(t.Zxid), "op", c.Op.String()}, lifetimeFields(c.Path, c.Lifetime, c.Owner)...)
		switch c.Op {
		case wire.OpCreate:
			i.withData("change", c.Data, append(fields, "acl", aclText(c.ACL))...)
		case wire.OpSetData:
			i.withData("change", c.Data, append(fields, "version", c.Version)...)
		case wire.OpSetACL:
			i.Out.Info("change", append(fields, "aversion", c.Version, "acl", aclText(c.ACL))...)
		case wire.OpRaiseCounter:
			i.Out.Info("change", append(fields, "counter", c.Version)...)
		case wire.OpDelete:
			i.Out.Info("change", fields...)
		}
	}
}

func opText(t *txn.Txn) string {
	switch t.Kind {
	case txn.OpenSession:
		return "openSession"
	case txn.AttachSession:
		return "attachSession"
	case txn.RefuseSession:
		return "refuseSession"
	case txn.ClosingSession, txn.CloseSession:
		return "closeSession"
	case txn.SetMembers:
		return "setMembers"
	}
	if t.Session == 0 {
		return "expireNode"
	}
	return t.Op.String()
}
