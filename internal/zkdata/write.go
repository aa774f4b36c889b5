package zkdata

import (
	"bufio"
	"encoding/binary"
	"hash/adler32"
	"io"

	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/wire"
)

// encoder appends ZooKeeper's fields.
type encoder []byte

func (e encoder) int32(v int32) encoder { return binary.BigEndian.AppendUint32(e, uint32(v)) }
func (e encoder) int64(v int64) encoder { return binary.BigEndian.AppendUint64(e, uint64(v)) }

func (e encoder) text(s string) encoder { return append(e.int32(int32(len(s))), s...) }

func (e encoder) buffer(b []byte) encoder {
	if b == nil {
		return e.int32(-1)
	}
	return append(e.int32(int32(len(b))), b...)
}

// WriteSnapshot writes st as an uncompressed snapshot. Named by SnapshotName,
// that file alone is a whole data folder. The membership is left out.
func WriteSnapshot(w io.Writer, st *state.State) error {
	sum := adler32.New()
	out := bufio.NewWriterSize(io.MultiWriter(w, sum), 256<<10)
	var e encoder
	emit := func(fields encoder) {
		_, _ = out.Write(fields) // the error sticks, for Flush
		e = fields[:0]
	}
	emit(encoder(snapshotMagic).int32(formatVersion).int64(-1).int32(int32(st.SessionCount())))
	for _, session := range st.Sessions() {
		emit(e.int64(session.ID).int32(session.Timeout))
	}

	keys := map[string]int64{"": openACLKey}
	var acls []wire.ACLList
	for _, r := range st.Tree.Walk([]byte("/"), nil) {
		if acl := st.Tree.ACL(r); keys[string(acl)] == 0 {
			acls = append(acls, acl)
			keys[string(acl)] = int64(len(acls))
		}
	}
	emit(e.int32(int32(len(acls))))
	for _, acl := range acls {
		emit(append(e.int64(keys[string(acl)]), acl...))
	}

	for path, r := range st.Tree.Walk([]byte("/"), nil) {
		data := st.Data(r)
		m := st.Tree.Meta(r)
		switch string(path) {
		case "/":
			path = path[:0]
		case configPath:
			data = []byte{}
		}
		emit(e.buffer(path).buffer(data).int64(keys[string(st.Tree.ACL(r))]).
			int64(m.Czxid).int64(m.Mzxid).int64(m.Ctime).int64(m.Mtime).
			int32(m.Version).int32(m.Counter).int32(m.Aversion).int64(storedOwner(&m)).int64(m.Pzxid))
	}
	emit(e.text("/"))
	if err := out.Flush(); err != nil {
		return err
	}
	emit(e.int64(int64(sum.Sum32())).text("/"))
	return out.Flush()
}
