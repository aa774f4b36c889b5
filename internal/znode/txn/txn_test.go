package txn

import (
	"bytes"
	"reflect"
	"slices"
	"testing"

	"github.com/paddock/paddock/internal/testkit/fuzztest"
	"github.com/paddock/paddock/wire"
)

func samples() []Txn {
	path, acl := []byte("/a"), wire.EncodeACL([]wire.ACL{{Perms: wire.PermRead, Scheme: "ip", ID: "::1"}})
	txns := []Txn{
		{Kind: OpenSession, Session: -5, Token: 1 << 63, Timeout: 4000, Secret: SecretOf([]byte("password"))},
		{Kind: RefuseSession, Token: 3, Failure: Failure{Err: wire.ErrBadVersion}},
		{Op: wire.OpMulti, Session: 9, Generation: 2, Seq: 300, RequestID: 70, Acked: 12, Changes: []Change{
			{Op: wire.OpCreate, WantStat: true, Lifetime: TTL, Owner: wire.MaxTTL, Version: 4, Path: path, Data: []byte{}, ACL: acl, ParentACL: acl},
			{Op: wire.OpSetData, Version: -1, Path: path},
			{Op: wire.OpSetData, Path: path, Data: []byte("value")},
			{Op: wire.OpSetACL, Version: 1, Path: path, ACL: acl},
			{Op: wire.OpRaiseCounter, Version: 7, Path: path, ACL: acl},
			{Op: wire.OpCheck},
			{Op: wire.OpDelete, Path: path, ParentACL: acl},
		}},
		{Op: wire.OpMulti, Failure: Failure{wire.ErrBadVersion, 1, 2, 3, path}},
		{Kind: SetMembers, Members: []byte("members")},
	}
	for i := range txns {
		txns[i].Zxid, txns[i].Time = 11+int64(i), 99
	}
	return txns
}

func encode(txns ...Txn) Batch {
	var b []byte
	for i := range txns {
		b = txns[i].Append(b)
	}
	return NewBatch(Header{Prev: 10, First: 11, Commit: 8, Time: 99, Count: len(txns)}, b)
}

func decode(b []byte) (txns []Txn, err error) {
	batch, err := ParseBatch(b)
	if err != nil {
		return nil, err
	}
	cursor := batch.Txns()
	for t := (Txn{}); cursor.Next(&t); t = (Txn{}) {
		txns = append(txns, t)
	}
	return txns, cursor.Err()
}

func TestRoundTrip(t *testing.T) {
	b := encode(samples()...)
	if got, err := decode(b); err != nil || !reflect.DeepEqual(got, samples()) {
		t.Errorf("got %+v, %v", got, err)
	}
	if b.Prev() != 10 || b.Last() != 15 || b.Commit() != 8 || b.SetsMembers() || !NewBatch(Header{Members: true}, nil).SetsMembers() {
		t.Errorf("the header reads wrongly: %x", b[:HeaderBytes])
	}
	for _, c := range samples()[2].Changes {
		if size := len(c.append(nil)); size > c.MaxBytes() {
			t.Errorf("%+v takes %d bytes, over its bound of %d", c, size, c.MaxBytes())
		}
	}
}

func TestMalformedBatchesAreRefused(t *testing.T) {
	whole := encode(samples()...)
	bad := [][]byte{
		append(slices.Clone(whole), 0),
		encode(Txn{Kind: kindCount}),
		encode(Txn{Changes: []Change{{Op: wire.OpGetData, Path: []byte("/a")}}}),
		encode(Txn{Changes: []Change{{Op: wire.OpDelete, Path: []byte("a")}}}),
		encode(Txn{Changes: []Change{{Op: wire.OpCreate, Path: []byte("/a"), Lifetime: TTL + 1}}}),
	}
	for size := range whole {
		bad = append(bad, whole[:size])
	}
	for _, b := range bad {
		if _, err := decode(b); err == nil {
			t.Errorf("%x was accepted", b)
		}
	}
}

func TestHeaderRules(t *testing.T) {
	for header, valid := range map[Header]bool{
		{Prev: 5, First: 6, Count: 1}:                               true,
		{Prev: 5, First: FirstZxid(3), Count: 2}:                    true,
		{Prev: 5, First: 7, Count: 1}:                               false,
		{Prev: 5, First: 6}:                                         false,
		{Prev: -1, Count: 1, Commit: -1}:                            false,
		{Prev: 5, First: 6, Count: 1, Commit: 6}:                    false,
		{Prev: FirstZxid(3), First: FirstZxid(2), Count: 1}:         false,
		{Prev: FirstZxid(1) - 2, First: FirstZxid(1) - 1, Count: 2}: false,
	} {
		if _, err := ParseBatch(NewBatch(header, nil)); (err == nil) != valid {
			t.Errorf("%+v gave %v", header, err)
		}
	}
}

func FuzzCursor(f *testing.F) {
	f.Add([]byte(encode(samples()...)))
	f.Add([]byte(encode(samples()[:4]...))) // without the membership, which Check wants alone
	f.Fuzz(func(t *testing.T, input []byte) {
		fuzztest.LimitAllocation(t, len(input))
		txns, err := decode(input)
		if batch, headerErr := ParseBatch(input); headerErr == nil && batch.Check(new(Txn)) == nil && err != nil {
			t.Fatalf("Check accepts a batch that cannot be decoded: %v", err)
		}
		if err != nil {
			return
		}
		if len(txns) != Batch(input).Count() {
			t.Fatalf("%d transactions in a batch of %d", len(txns), Batch(input).Count())
		}
		once := encode(txns...)
		if again, err := decode(once); err != nil || !bytes.Equal(encode(again...), once) {
			t.Errorf("what was decoded does not survive encoding: %v", err)
		}
	})
}
