package zkdata

import (
	"bytes"
	"log/slog"
	"strings"
	"testing"

	"github.com/paddock/paddock/internal/testkit/fuzztest"
)

// checkRewrite checks that whatever loads can be written and loaded again.
func checkRewrite(t *testing.T, content files) {
	if loaded, err := tryLoad(t, content); err == nil {
		if again := load(t, files{"snapshot.0": snapshotOf(t, loaded.State)}); again.Tree.Len() != loaded.State.Tree.Len() {
			t.Errorf("got\n%s\nwant\n%s", describe(again), describe(loaded.State))
		}
	}
}

func FuzzSnapshot(f *testing.F) {
	suffixes := []string{"", gzipSuffix, snappySuffix}
	for i, suffix := range suffixes {
		f.Add(uint8(i), compress(f, suffix, snapshotOf(f, randomState(f, 1))))
	}
	f.Add(uint8(0), emptySnapshot(f))
	f.Add(uint8(0), snapshotOf(f, load(f, files{"snapshot.0": emptySnapshot(f), "log.1": logOf(1, sampleRecords()...)})))
	f.Add(uint8(0), []byte(encoder(snapshotMagic).int32(formatVersion).int64(0).int32(0).int32(0).int32(maxFieldBytes))) // a length with nothing behind it
	f.Fuzz(func(t *testing.T, format uint8, content []byte) {
		fuzztest.LimitAllocation(t, len(content))
		checkRewrite(t, files{"snapshot.0" + suffixes[format%3]: content})
		checkRewrite(t, files{"snapshot.0": sealed(bytes.Clone(content[:max(0, len(content)-13)]))})
	})
}

func FuzzLog(f *testing.F) {
	f.Add(logOf(1, sampleRecords()...))
	f.Fuzz(func(t *testing.T, content []byte) {
		fuzztest.LimitAllocation(t, len(content))
		checkRewrite(t, files{"snapshot.0": emptySnapshot(t), "log.1": content})
	})
}

// FuzzFolder varies the files' names and the epochs.
func FuzzFolder(f *testing.F) {
	f.Add("0", "1", "1", "2\n")
	f.Add("7fffffffffffffff", "7fffffffffffffff", "2147483647", "0")
	f.Add("0.gz", "-1", "", "2147483648")
	f.Fuzz(func(t *testing.T, snapshot, log, current, accepted string) {
		if strings.ContainsAny(snapshot+log, `/\`) {
			t.Skip("not a file's name")
		}
		fuzztest.LimitAllocation(t, len(snapshot)+len(log)+len(current)+len(accepted))
		checkRewrite(t, files{
			snapshotPrefix + snapshot: emptySnapshot(t), logPrefix + log: logOf(1, sampleRecords()...),
			"currentEpoch": []byte(current), "acceptedEpoch": []byte(accepted),
		})
	})
}

// FuzzRecord gets past the checksum.
func FuzzRecord(f *testing.F) {
	for _, r := range sampleRecords() {
		f.Add(r.kind, []byte(r.body))
	}
	f.Fuzz(func(t *testing.T, kind int32, body []byte) {
		fuzztest.LimitAllocation(t, len(body))
		l := newLoader(0)
		defer l.builder.Close()
		for i, r := range append(sampleRecords(), record{kind, body}) {
			if l.replay(payload(int64(i+1), r)) != nil {
				return
			}
		}
		if st, err := l.finish(l.zxid, slog.New(slog.DiscardHandler)); err == nil {
			defer st.Close()
			load(t, files{"snapshot.0": snapshotOf(t, st)})
		}
	})
}
