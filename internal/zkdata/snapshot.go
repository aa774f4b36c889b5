package zkdata

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"hash/adler32"
	"io"
	"math"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/paddock/paddock/internal/znode/tree"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

// A snapshot is
//
//	| header | sessions | ACL table | nodes | "/" | seal | digest, seal | last zxid, seal |
//
// where each of the last two parts may be absent. A seal is the Adler-32 of all
// before it, and "/". Nodes come parents first, and the root's path is empty.
const (
	snapshotMagic = "ZKSN"
	openACLKey    = -1
	lastZxidBytes = 21

	// A node's stored owner also tells containers and TTL nodes apart.
	containerOwner = math.MinInt64
	ttlOwner       = -1 << 56
	ttlMask        = 1<<40 - 1
)

// invalidPathText follows a path that only ZooKeeper 3.4 and older could have created.
const invalidPathText = "is not a valid path: delete that node in ZooKeeper, and have it write a new snapshot"

// lifetimeOf reads an owner that is no known session. The id of one that began on server
// 128 or 255, in the first hours of its host's clock, would pass for a TTL.
func lifetimeOf(stored int64) (lifetime txn.Lifetime, owner int64) {
	switch {
	case stored == 0:
		return txn.Persistent, 0
	case stored == containerOwner:
		return txn.Container, 0
	case stored&^ttlMask == ttlOwner, stored&^ttlMask == containerOwner: // the second is ZooKeeper 3.5.3's form
		return txn.TTL, stored & ttlMask
	}
	return txn.Ephemeral, stored
}

func storedOwner(m *tree.Meta) int64 {
	switch m.Lifetime {
	case txn.Container:
		return containerOwner
	case txn.TTL:
		return ttlOwner | m.Owner
	}
	return m.Owner
}

// compression returns the suffix that decides how ZooKeeper reads a snapshot.
func compression(path string) string { return strings.ToLower(filepath.Ext(path)) }

// mayBeFinished is a quick test that a plain snapshot ends as a finished one does.
func mayBeFinished(path string, file *io.SectionReader) bool {
	if suffix := compression(path); suffix == gzipSuffix || suffix == snappySuffix {
		return true
	}
	want := encoder{}.text("/")
	end := make([]byte, len(want))
	n, _ := file.ReadAt(end, max(0, file.Size()-int64(len(end)))) // a short read does not match
	return bytes.Equal(end[:n], want)
}

func (l *loader) readSnapshot(path string, source io.Reader) (err error) {
	switch compression(path) {
	case gzipSuffix:
		source, err = gzip.NewReader(source)
	case snappySuffix:
		source, err = newSnappyReader(source)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errCutShort
	}
	if err != nil {
		return &DamageError{path, 0, err.Error()}
	}
	d := &decoder{stream: bufio.NewReaderSize(source, 64<<10), sum: adler32.New()}
	d.fileHeader(snapshotMagic)
	for n := d.count(); n > 0 && d.err == nil; n-- {
		l.openSession(d.int64(), d.int32())
	}
	acls := map[int64]wire.ACLList{openACLKey: nil}
	for n := d.count(); n > 0 && d.err == nil; n-- {
		key := d.int64()
		acls[key] = d.acl()
	}
	l.readNodes(d, acls)
	d.seal()
	l.readTrailers(d)
	if d.err != nil {
		return &DamageError{path, d.offset, d.err.Error()}
	}
	return nil
}

func (l *loader) readNodes(d *decoder, acls map[int64]wire.ACLList) {
	var path []byte
	copied := []byte{}
	for d.err == nil {
		start := d.offset
		path = append(path[:0], d.buffer()...)
		if string(path) == "/" {
			return
		} else if len(path) == 0 {
			path = append(path, '/')
		}
		data := d.buffer()
		if data != nil {
			copied = append(copied[:0], data...)
			data = copied
		}
		acl, listed := acls[d.int64()]
		m := tree.Meta{
			Czxid: d.int64(), Mzxid: d.int64(), Ctime: d.int64(), Mtime: d.int64(),
			Version: d.int32(), Counter: d.int32(), Aversion: d.int32(),
		}
		owner := d.int64()
		m.Lifetime, m.Owner = lifetimeOf(owner)
		if m.Lifetime == txn.TTL && l.builder.State().Session(owner) != nil {
			m.Lifetime, m.Owner = txn.Ephemeral, owner
		}
		m.Pzxid = d.int64()
		if d.err != nil {
			return
		}
		if !listed {
			// The table is written before the nodes, so the log normally supplies this ACL.
			acl = wire.EncodeACL([]wire.ACL{{Scheme: "world", ID: "anyone"}})
			l.lackingACL[string(path)] = struct{}{}
		}
		d.err = l.builder.PutNode(path, data, acl, m)
		if d.err != nil {
			d.offset = start
		}
		if d.err != nil && !wire.ValidPath(path) {
			d.err = fmt.Errorf("%.200q %s", path, invalidPathText)
		}
	}
}

// readTrailers tells the optional parts apart by the bytes that are left.
func (l *loader) readTrailers(d *decoder) {
	if d.left() > lastZxidBytes {
		l.snapshotEnd = d.int64()
		if digestVersion := d.int32(); digestVersion < 2 {
			d.buffer()
		} else {
			d.int64()
		}
		d.seal()
	}
	if d.left() > 0 {
		d.int64()
		d.seal()
	}
	if d.left() > 0 {
		d.fail("stray bytes follow the last checksum")
	}
}

// left counts the stream's remaining bytes, up to more than any trailer takes.
func (d *decoder) left() int {
	rest, err := d.stream.Peek(128)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = errCutShort
	}
	if err != nil && !errors.Is(err, io.EOF) {
		d.fail("%w", err)
	}
	return len(rest)
}

func (d *decoder) seal() {
	want := int64(d.sum.Sum32())
	start := d.offset
	if got := d.int64(); d.err == nil && got != want {
		d.offset = start
		d.fail("the checksum of the bytes before this offset does not match")
	}
	if d.text() != "/" {
		d.fail("a checksum lacks its end mark")
	}
}
