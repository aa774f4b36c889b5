package zkdata

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/paddock/paddock/internal/znode/tree"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

type files = map[string][]byte

func TestSnapshotRoundTrip(t *testing.T) {
	digest := func(e encoder) encoder { return sealed(e.int64(1).int32(2).int64(99)) }
	lastZxid := func(e encoder) encoder { return sealed(e.int64(1)) }
	for seed := range uint64(10) {
		st := randomState(t, seed)
		plain := slices.Clip(snapshotOf(t, st))
		for i, content := range []encoder{plain, digest(plain), lastZxid(plain), lastZxid(digest(plain)), sealed(encoder(plain).int64(1).int32(1).text("ab"))} {
			for _, suffix := range []string{"", gzipSuffix, snappySuffix} {
				got := load(t, files{SnapshotName(st.Zxid) + suffix: compress(t, suffix, content)})
				if got.Zxid != st.Zxid || describe(got) != describe(st) {
					t.Fatalf("seed %d, ending %d, %q: got\n%s\nwant\n%s", seed, i, suffix, describe(got), describe(st))
				}
			}
		}
	}
}

func TestReplay(t *testing.T) {
	st := load(t, files{"snapshot.0": emptySnapshot(t), "log.1": logOf(1, sampleRecords()...)})
	for path, want := range map[string]tree.Meta{
		"/":      {Counter: 5, Pzxid: 18},
		"/a":     {Czxid: 9, Mzxid: 9, Pzxid: 11, Ctime: 1009, Mtime: 1009, Counter: 2, Lifetime: txn.Container},
		"/a/ttl": {Czxid: 10, Mzxid: 10, Pzxid: 10, Ctime: 1010, Mtime: 1010, Owner: 5000, Lifetime: txn.TTL},
		"/a/x":   {Czxid: 11, Mzxid: 11, Pzxid: 11, Ctime: 1011, Mtime: 1011, Version: 1, Aversion: 1},
		"/e":     {Czxid: 16, Mzxid: 16, Pzxid: 16, Ctime: 1016, Mtime: 1016, Owner: testSession, Lifetime: txn.Ephemeral},
	} {
		if r := st.Tree.Find([]byte(path)); r == 0 || st.Tree.Meta(r) != want {
			t.Errorf("%s is not %+v in\n%s", path, want, describe(st))
		}
	}
	password := Password(testSession)
	if s := st.Session(testSession); s == nil || s.Timeout != 6000 || s.Secret != txn.SecretOf(password[:]) {
		t.Errorf("the session is %+v", s)
	}
	if config := st.Data(st.Tree.Find([]byte(configPath))); st.Tree.Len() != 8 || len(config) > 0 || st.Zxid != 19 {
		t.Errorf("%d nodes at zxid %d, with the membership %q", st.Tree.Len(), st.Zxid, config)
	}
}

func TestSnapshotAheadOfItsName(t *testing.T) {
	records := sampleRecords()
	whole := logOf(1, records...)
	want := describe(load(t, files{"snapshot.0": emptySnapshot(t), "log.1": whole}))
	for end := range len(records) + 1 {
		content := snapshotOf(t, load(t, files{"snapshot.0": emptySnapshot(t), "log.1": logOf(1, records[:end]...)}))
		for start := range int64(end + 1) {
			if got := describe(load(t, files{SnapshotName(start): content, "log.1": whole})); got != want {
				t.Fatalf("named %d and holding %d: got\n%s\nwant\n%s", start, end, got, want)
			}
		}
	}
}

func TestOldRecords(t *testing.T) {
	for _, closing := range []encoder{nil, encoder{}.int32(2).int64(-1), encoder{}.int32(-1)} {
		st := load(t, files{"snapshot.0": emptySnapshot(t), "log.1": logOf(1, sampleRecords()[0], create(typeCreate, "/e", 31, 1), record{typeCloseSession, closing})})
		if root := st.Tree.Meta(tree.Root); st.Tree.Len() != 4 || st.SessionCount() != 0 || root.Counter != 1 || root.Pzxid != 3 {
			t.Errorf("closing with %x leaves\n%s", closing, describe(st))
		}
	}
}

func TestOrphanedEphemeralGoes(t *testing.T) {
	if st := load(t, files{"snapshot.0": emptySnapshot(t), "log.1": logOf(1, ephemeral("/e", 1))}); st.EphemeralCount() != 0 {
		t.Error(describe(st))
	}
}

func TestUnlistedACL(t *testing.T) {
	e := encoder(snapshotMagic).int32(formatVersion).int64(-1).int32(0).int32(0).text("/a").text("").int64(7)
	content := sealed(append(e, make([]byte, 60)...).text("/"))
	for want, log := range map[wire.Perm][]byte{0: logOf(1), wire.PermAll: logOf(1, persistent("/a", 1))} {
		var logged bytes.Buffer
		loaded, err := folder(t, files{"snapshot.0": content, "log.1": log}).Load(slog.New(slog.NewTextHandler(&logged, nil)))
		must(t, err)
		got := loaded.State.Tree.ACL(loaded.State.Tree.Find([]byte("/a"))).Decode()
		loaded.State.Close()
		if got[0].Perms != want || strings.Contains(logged.String(), "/a") != (want == 0) {
			t.Errorf("the ACL is %v, want %v; logged %q", got, want, &logged)
		}
	}
}

func TestEveryDamagedSnapshotIsRefused(t *testing.T) {
	plain := snapshotOf(t, load(t, files{"snapshot.0": emptySnapshot(t), "log.1": logOf(1, sampleRecords()...)}))
	for _, suffix := range []string{"", gzipSuffix, snappySuffix} {
		content := compress(t, suffix, plain)
		name := "snapshot.13" + suffix
		for i := range content {
			flipped := bytes.Clone(content)
			flipped[i] ^= 0x40
			for _, bad := range [][]byte{content[:i], flipped} {
				loaded, err := tryLoad(t, files{name: bad})
				var damage *DamageError
				if err == nil && suffix != "" && bytes.Equal(snapshotOf(t, loaded.State), plain) {
					continue // a byte of the wrapping that means nothing
				}
				if !errors.As(err, &damage) || !strings.HasSuffix(damage.File, name) {
					t.Fatalf("%s, byte %d of %d: %v", name, i, len(bad), err)
				}
			}
		}
	}
}

func TestTornTailAndDamagedLog(t *testing.T) {
	records := sampleRecords()[:4]
	padding := make([]byte, 300)
	start := len(logOf(1, records[0]))
	end := len(logOf(1, records[:2]...))
	whole := logOf(1, records...)
	for i := start; i < end; i++ {
		for _, torn := range [][]byte{whole[:i], slices.Concat(whole[:i], padding)} {
			if st := load(t, files{"snapshot.0": emptySnapshot(t), "log.1": torn}); st.Zxid != 1 {
				t.Fatalf("torn at %d: zxid %d", i, st.Zxid)
			}
		}
		for _, value := range []byte{0, whole[i] ^ 0x10} {
			bad := slices.Concat(whole, padding)
			bad[i] = value
			if value == whole[i] {
				continue
			}
			_, err := tryLoad(t, files{"snapshot.0": emptySnapshot(t), "log.1": bad})
			if want := fmt.Sprintf("log.1 is damaged at offset %d", start); err == nil || !strings.Contains(err.Error(), want) {
				t.Fatalf("byte %d set to %d: %v", i, value, err)
			}
		}
	}
}

func TestChoiceOfFiles(t *testing.T) {
	empty := emptySnapshot(t)
	r := sampleRecords()
	broken := logOf(1, r[:4]...)
	broken[len(logOf(1, r[:2]...))-1] = 0
	malformed := sampleRecords()[12]
	for name, c := range map[string]struct {
		files    files
		zxid     int64
		accepted uint32
		err      string
	}{
		"names sort as numbers":                        {files{"snapshot.0": empty, "log.1": logOf(1, r[:8]...), "log.9": logOf(9, r[8:15]...), "log.10": logOf(16, r[15:]...), "log.14": nil}, 19, 0, ""},
		"old logs are not read":                        {files{"snapshot.5": empty, "log.1": []byte("not a log, and long enough"), "log.6": logOf(6, r[0])}, 6, 0, ""},
		"fallback":                                     {files{"snapshot.0": empty, "snapshot.3": empty[:50], "log.1": logOf(1, r[:4]...)}, 4, 0, ""},
		"fallback that loses":                          {files{"snapshot.0": empty, "snapshot.9": empty[:50], "log.1": logOf(1, r[:4]...)}, 0, 0, "snapshot.9 is damaged at offset"},
		"gap":                                          {files{"snapshot.0": empty, "log.1": logOf(1, r[0]), "log.3": logOf(3, r[1])}, 0, 0, "log.3 is damaged at offset 16: zxid 0x3 follows 0x1"},
		"gap in a new epoch":                           {files{"snapshot.0": empty, "log.200000002": logOf(2<<32|2, r[1])}, 0, 0, "transactions are missing"},
		"new epoch":                                    {files{"snapshot.0": empty, "log.200000001": logOf(2<<32|1, r[1])}, 2<<32 | 1, 2, ""},
		"epoch without a write":                        {files{"snapshot.100000005": empty, "currentEpoch": []byte("3"), "acceptedEpoch": []byte("4\n")}, 3 << 32, 4, ""},
		"epoch that is no number":                      {files{"snapshot.0": empty, "currentEpoch": []byte("x")}, 0, 0, "currentEpoch is damaged"},
		"epoch with a second line":                     {files{"snapshot.0": empty, "currentEpoch": []byte("3\r\nx")}, 3 << 32, 3, ""},
		"malformed request":                            {files{"snapshot.0": empty, "log.1": logOf(1, r[:2]...), "log.2": logOf(2, malformed, r[2])}, 3, 0, ""},
		"malformed request opens an epoch":             {files{"snapshot.0": empty, "log.200000000": logOf(2<<32, malformed, r[1])}, 2<<32 | 1, 2, ""},
		"broken end that the next log replaces":        {files{"snapshot.0": empty, "log.1": broken, "log.2": logOf(2, r[1:3]...)}, 3, 0, ""},
		"broken end before a new epoch":                {files{"snapshot.0": empty, "log.1": broken, "log.200000001": logOf(2<<32|1, r[1])}, 0, 0, "others follow it"},
		"member killed in a snapshot ahead of its log": {files{"snapshot.0": empty, "snapshot.100000009": empty[:50], "log.100000001": logOf(1<<32|1, r[0]), "currentEpoch": []byte("1")}, 1<<32 | 1, 1, ""},
		"unfinished temporary snapshot":                {files{"snapshot.0": empty, "snapshot.9.tmp": empty[:50]}, 0, 0, ""},
		"finished temporary snapshot":                  {files{"snapshot.0": empty, "snapshot.9.tmp": empty}, 9, 0, ""},
		"suffix in capitals":                           {files{"snapshot.9.GZ": compress(t, gzipSuffix, empty)}, 9, 0, ""},
		"repaired log":                                 {files{"snapshot.0": empty, "log.1.fixed": logOf(1, r[:4]...)}, 4, 0, ""},
		"copies beside a log":                          {files{"snapshot.0": empty, "log.1": logOf(1, r[:4]...), "log.1.bak": logOf(1, r[0]), "log.1.gz": []byte("not a log, and long enough")}, 4, 0, ""},
		"path that 3.4 allowed":                        {files{"snapshot.0": empty, "log.1": logOf(1, persistent("/\x7f", 1))}, 0, 0, "delete that node in ZooKeeper"},
		"no snapshot":                                  {files{"log.1": logOf(1, r[0])}, 0, 0, "holds no snapshot"},
		"unknown type":                                 {files{"snapshot.0": empty, "log.1": logOf(1, record{kind: 99})}, 0, 0, "type 99 is unknown"},
	} {
		loaded, err := tryLoad(t, c.files)
		if (err == nil) != (c.err == "") || err != nil && !strings.Contains(err.Error(), c.err) {
			t.Errorf("%s: got the error %v, want %q", name, err, c.err)
		} else if err == nil && (loaded.State.Zxid != c.zxid || loaded.AcceptedEpoch != c.accepted) {
			t.Errorf("%s: zxid %#x, accepted epoch %d", name, loaded.State.Zxid, loaded.AcceptedEpoch)
		}
	}
}

func TestWrittenSince(t *testing.T) {
	fingerprint := func(content files) Fingerprint {
		p, err := folder(t, content).Fingerprint()
		must(t, err)
		return p
	}
	old := fingerprint(files{"snapshot.0": nil, "log.1": {1}, "log.5": {2}, "currentEpoch": []byte("1")})
	for _, c := range []struct {
		files files
		want  string
	}{
		{files{}, ""},
		{files{"snapshot.0": nil, "log.1": {1}}, ""},
		{files{"snapshot.7": nil, "log.5": {2}}, ""},
		{files{"log.5": {2}, "log.9.bak": nil, "snapshot.9.bak": nil}, ""},
		{files{"log.5": {2, 3}}, "log.5"},
		{files{"log.5": {2}, "log.8": nil}, "log.8"},
		{files{"snapshot.8": nil}, "snapshot.8"},
		{files{"snapshot.0": nil, "currentEpoch": []byte("2")}, "currentEpoch"},
	} {
		if got := strings.TrimPrefix(fingerprint(c.files).WrittenSince(old, 7), "version-2/"); got != c.want {
			t.Errorf("%v: got %q, want %q", c.files, got, c.want)
		}
	}
}
