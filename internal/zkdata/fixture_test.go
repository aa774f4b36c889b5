package zkdata

import (
	"bytes"
	"fmt"
	"hash/adler32"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"

	"github.com/paddock/paddock/internal/testkit/statetest"
	"github.com/paddock/paddock/internal/vfs"
	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/wire"
)

const testSession = 0x100000000000001

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// folder returns a ZooKeeper folder that holds files, by name.
func folder(t testing.TB, files map[string][]byte) Folders {
	f := Folders{FS: vfs.NewMem(), DataDir: "/zk", LogDir: "/zk"}
	must(t, f.FS.MkdirAll("/zk/version-2"))
	for name, content := range files {
		must(t, vfs.WriteAtomic(f.FS, "/zk/version-2/"+name, content))
	}
	return f
}

func tryLoad(t testing.TB, files map[string][]byte) (Loaded, error) {
	loaded, err := folder(t, files).Load(slog.New(slog.DiscardHandler))
	if err == nil {
		t.Cleanup(loaded.State.Close)
	}
	return loaded, err
}

func load(t testing.TB, files map[string][]byte) *state.State {
	t.Helper()
	loaded, err := tryLoad(t, files)
	must(t, err)
	return loaded.State
}

func randomState(t testing.TB, seed uint64) *state.State {
	st, history := state.New(), statetest.NewHistory(seed)
	t.Cleanup(st.Close)
	for range 100 {
		must(t, st.ApplyBatch(history.Next()))
	}
	return st
}

func snapshotOf(t testing.TB, st *state.State) []byte {
	var b bytes.Buffer
	must(t, WriteSnapshot(&b, st))
	return b.Bytes()
}

func emptySnapshot(t testing.TB) []byte {
	st := state.New()
	defer st.Close()
	return snapshotOf(t, st)
}

func sealed(e encoder) encoder { return e.int64(int64(adler32.Checksum(e))).text("/") }

func compress(t testing.TB, suffix string, plain []byte) []byte {
	switch suffix {
	case gzipSuffix:
		var b bytes.Buffer
		w := gzip.NewWriter(&b)
		_, err := w.Write(plain)
		must(t, err)
		must(t, w.Close())
		return b.Bytes()
	case snappySuffix:
		e := encoder(snappyMagic).int32(1).int32(1)
		for block := range slices.Chunk(plain, 100) {
			e = e.buffer(s2.EncodeSnappy(nil, block))
		}
		return e
	}
	return plain
}

// describe lists all that a snapshot can hold.
func describe(st *state.State) string {
	var b strings.Builder
	for _, s := range st.Sessions() {
		fmt.Fprintln(&b, s.ID, s.Timeout)
	}
	for path, r := range st.Tree.Walk([]byte("/"), nil) {
		data := st.Data(r)
		if string(path) == configPath {
			data = nil
		}
		fmt.Fprintf(&b, "%s %#v %v %+v\n", path, data, st.Tree.ACL(r).Decode(), st.Tree.Meta(r))
	}
	return b.String()
}

type record struct {
	kind int32
	body encoder
}

func acl(perms int32) encoder { return encoder{}.int32(1).int32(perms).text("world").text("anyone") }

func create(kind int32, path string, perms int32, rest ...byte) record {
	return record{kind, slices.Concat(encoder{}.text(path).text("new"), acl(perms), rest)}
}

func persistent(path string, counter int32) record {
	return create(typeCreate, path, int32(wire.PermAll), encoder{0}.int32(counter)...)
}

func ephemeral(path string, counter int32) record {
	return create(typeCreate2, path, 1, encoder{1}.int32(counter)...)
}

func remove(path string) record { return record{typeDelete, encoder{}.text(path)} }

func set(path, data string, version int32) record {
	return record{typeSetData, encoder{}.text(path).text(data).int32(version)}
}

func multi(entries ...record) record {
	e := encoder{}.int32(int32(len(entries)))
	for _, entry := range entries {
		e = e.int32(entry.kind).buffer(entry.body)
	}
	return record{typeMulti, e}
}

func payload(zxid int64, r record) []byte {
	return append(encoder{}.int64(testSession).int32(1).int64(zxid).int64(1000+zxid).int32(r.kind), r.body...)
}

// logOf gives the records zxids from first on, and no padding.
func logOf(first int64, records ...record) []byte {
	e := encoder(logMagic).int32(formatVersion).int64(0)
	for i, r := range records {
		p := payload(first+int64(i), r)
		e = append(e.int64(int64(adler32.Checksum(p))).buffer(p), endOfRecord)
	}
	return e
}

// sampleRecords uses every type of record, and makes and removes the same names again.
func sampleRecords() []record {
	return []record{
		{typeCreateSession, encoder{}.int32(4000)},
		persistent("/a", 1),
		persistent("/a/x", 1),
		set("/a", "one", 1),
		remove("/a/x"),
		remove("/a"),
		ephemeral("/a", 2),
		{typeCloseSession, encoder{}.int32(1).text("/a").int32(2).int64(7)},
		create(typeCreateContainer, "/a", 31, encoder{}.int32(3)...),
		create(typeCreateTTL, "/a/ttl", 31, encoder{}.int32(1).int64(5000)...),
		multi(persistent("/a/x", 2), record{typeCheck, encoder{}.text("/a").int32(0)}, set("/a/x", "two", 1)),
		multi(remove("/a/x"), record{typeError, encoder{}.int32(-101)}),
		{typeError, encoder{}.int32(-110)},
		{typeSetACL, append(encoder{}.text("/a/x"), acl(3).int32(1)...)},
		{typeCreateSession, encoder{}.int32(6000)},
		ephemeral("/e", 4),
		persistent("/gone", 5),
		{typeDeleteContainer, encoder{}.text("/gone")},
		{typeReconfig, encoder{}.text(configPath).text("server.1=a:1:2").int32(-1)},
	}
}
