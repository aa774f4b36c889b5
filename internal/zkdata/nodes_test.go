package zkdata

import (
	"encoding/binary"
	"hash/adler32"
	"testing"

	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

// snapshotWithNode holds the sessions, and /n with an owner and an ACL.
func snapshotWithNode(owner int64, acl encoder, sessions ...int64) []byte {
	e := encoder(snapshotMagic).int32(formatVersion).int64(-1).int32(int32(len(sessions)))
	for _, id := range sessions {
		e = e.int64(id).int32(4000)
	}
	e = append(e.int32(1).int64(7), acl...).text("/n").text("").int64(7)
	return sealed(append(e, make([]byte, 44)...).int64(owner).int64(0).text("/"))
}

func logOfSession(session int64, r record) []byte {
	p := payload(1, r)
	binary.BigEndian.PutUint64(p, uint64(session))
	return append(encoder(logOf(1)).int64(int64(adler32.Checksum(p))).buffer(p), endOfRecord)
}

func TestEmptyACLIsOpen(t *testing.T) {
	none := encoder{}.int32(0)
	for name, content := range map[string]files{
		"snapshot": {"snapshot.0": snapshotWithNode(0, none)},
		"create":   {"snapshot.0": emptySnapshot(t), "log.1": logOf(1, record{typeCreate, append(encoder{}.text("/n").text("").int32(0), 0)})},
		"setACL":   {"snapshot.0": snapshotWithNode(0, acl(1)), "log.1": logOf(1, record{typeSetACL, encoder{}.text("/n").int32(0).int32(1)})},
	} {
		st := load(t, content)
		got := st.Tree.ACL(st.Tree.Find([]byte("/n"))).Decode()
		if len(got) != 1 || got[0] != (wire.ACL{Perms: wire.PermAll, Scheme: "world", ID: "anyone"}) {
			t.Errorf("%s: the ACL is %v", name, got)
		}
	}
}

func TestSessionThatLooksLikeATTL(t *testing.T) {
	const ttl = 3_600_000 << 16
	for _, id := range []int64{containerOwner | ttl, ttlOwner | ttl} {
		unlisted := snapshotWithNode(id, acl(31))
		for name, c := range map[string]struct {
			files    files
			lifetime txn.Lifetime
			owner    int64
		}{
			"in the table":           {files{"snapshot.0": snapshotWithNode(id, acl(31), id)}, txn.Ephemeral, id},
			"opened after the table": {files{"snapshot.0": unlisted, "log.1": logOfSession(id, sampleRecords()[0])}, txn.Ephemeral, id},
			"no session":             {files{"snapshot.0": unlisted}, txn.TTL, ttl},
		} {
			st := load(t, c.files)
			if m := st.Tree.Meta(st.Tree.Find([]byte("/n"))); m.Lifetime != c.lifetime || m.Owner != c.owner {
				t.Errorf("%#x, %s: got %+v", uint64(id), name, m)
			}
		}
		closed := load(t, files{"snapshot.0": unlisted, "log.1": logOfSession(id, record{kind: typeCloseSession})})
		if closed.Tree.Find([]byte("/n")) != 0 {
			t.Errorf("%#x: the node outlives a session that closed before the table was copied", uint64(id))
		}
	}
}
