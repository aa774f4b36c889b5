package wire

import (
	"bytes"
	"encoding/hex"
	"errors"
	"strings"
	"testing"
)

func unhex(t testing.TB, text string) []byte {
	t.Helper()
	b, err := hex.DecodeString(strings.Join(strings.Fields(text), ""))
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func framed(t testing.TB, text string) []byte { return closeFrame(unhex(t, "00000000"+text), 0) }

// Pieces of ZooKeeper's encoding.
const (
	hexPath     = " 00000002 2f61 " // "/a"
	hexNull     = " ffffffff "
	hexOpenACL  = " 00000001 0000001f 00000005 776f726c64 00000006 616e796f6e65 "
	hexCreate   = hexPath + hexNull + hexOpenACL
	hexMultiEnd = " ffffffff 01 ffffffff "
	hexHeader   = " 00000001 0000000000000009 " // xid 1, zxid 9
	hexStat     = ` 0000000000000001 0000000000000002 0000000000000003 0000000000000004 00000005 00000006 00000007
		0000000000000008 00000009 0000000a 000000000000000b `
)

func TestZooKeeperRequests(t *testing.T) {
	a := []byte("/a")
	unknown := Request{Refusal: ErrUnimplemented, Hangup: true}
	for name, test := range map[string]struct {
		content string
		want    Request
	}{
		"create2 wants a Stat":             {"0000000f" + hexCreate + "00000000", Request{Op: OpCreate, Flags: FlagStat, Path: a}},
		"TTL create":                       {"00000015" + hexCreate + "00000005 00000000000003e8", Request{Op: OpCreate, Flags: FlagStat, Path: a, Mode: PersistentTTL, TTL: 1000}},
		"container flag on a plain create": {"00000001" + hexCreate + "00000004", Request{Op: OpCreate, Path: a}},
		"container opcode with flag 0":     {"00000013" + hexCreate + "00000000", Request{Op: OpCreate, Flags: FlagStat, Path: a, Mode: Container}},
		"container flag in a multi":        {"0000000e 00000001 00 ffffffff" + hexCreate + "00000004" + hexMultiEnd, Request{Op: OpMulti, Ops: []Request{{Op: OpCreate, Flags: FlagStat, Path: a, Mode: Container}}}},
		"watch flag in a multiRead":        {"00000016 00000008 00 ffffffff" + hexPath + "01" + hexMultiEnd, Request{Op: OpMultiRead, Ops: []Request{{Op: OpGetChildren, Path: a}}}},
		"getACL in a multi":                {"0000000e 00000006 00 ffffffff" + hexPath + hexMultiEnd, Request{Op: OpMulti, Refusal: ErrMarshalling}},
		"read in a multi":                  {"0000000e 00000004 00 ffffffff" + hexPath + "00" + hexMultiEnd, Request{Op: OpMulti, Refusal: ErrMarshalling}},
		"empty multi":                      {"0000000e" + hexMultiEnd, Request{Op: OpMulti}},
		"recursive addWatch":               {"0000006a" + hexPath + "00000001", Request{Op: OpAddWatch, Path: a, WatchKind: WatchRecursive}},
		"unknown watch type":               {"00000012" + hexPath + "00000006", Request{Op: OpRemoveWatches, Path: a, WatchKind: 6, Refusal: ErrMarshalling}},
		"null list in setWatches":          {"00000065 0000000000000000" + hexNull + "00000000 00000000", Request{Op: OpSetWatches, Refusal: ErrMarshalling}},
		"null path in getData":             {"00000004" + hexNull + "00", Request{Op: OpGetData, Flags: FlagStat, Refusal: ErrMarshalling}},
		"null path in sync":                {"00000009" + hexNull, Request{Op: OpSync}},
		"bytes after the last field":       {"00000009" + hexPath + "abcdef", Request{Op: OpSync, Path: a}},
		"short body":                       {"00000002" + hexPath, Request{Op: OpDelete, Path: a, Refusal: ErrMarshalling}},
		"closeSession":                     {"fffffff5", Request{Op: OpCloseSession}},
		"check outside a multi":            {"0000000d" + hexPath + "00000000", unknown},
		"deleteContainer":                  {"00000014" + hexPath, unknown},
		"createSession":                    {"fffffff6", unknown},
		"opcode 0":                         {"00000000", unknown},
		"opcode 260":                       {"00000104" + hexPath + "00", unknown},
	} {
		t.Run(name, func(t *testing.T) {
			input := append(framed(t, "00000001"+test.content), framed(t, "fffffffe 0000000b")...)
			got, err := decodeRequests(&ServerCodec{MaxRequestBytes: testRequestLimit}, input, len(input))
			test.want.ID = 1
			same(t, got, []Request{test.want, {ID: -2, Op: OpPing}}, err)
		})
	}
}

func TestZooKeeperReplies(t *testing.T) {
	a := []byte("/a")
	stat := Stat{Czxid: 1, Mzxid: 2, Ctime: 3, Mtime: 4, Version: 5, Cversion: 6, Aversion: 7, EphemeralOwner: 8, DataLength: 9, NumChildren: 10, Pzxid: 11}
	for name, test := range map[string]struct {
		reply Reply
		want  string
	}{
		"create2":           {Reply{Op: OpCreate, Path: a, HasStat: true, Stat: stat}, hexHeader + "00000000" + hexPath + hexStat},
		"addWatch":          {Reply{Op: OpAddWatch}, hexHeader + "00000000 00000000"},
		"no children":       {Reply{Op: OpGetChildren}, hexHeader + "00000000 00000000"},
		"error has no body": {Reply{Op: OpGetData, Err: ErrNoNode, Path: a}, hexHeader + "ffffff9b"},
		"native error":      {Reply{Op: OpCreate, Err: ErrNoSpace}, hexHeader + "ffffff83"},
		"unknown opcode":    {Reply{Err: ErrUnimplemented}, "00000001 ffffffffffffffff fffffffa"},
		"ping":              {Reply{Op: OpPing}, "fffffffe 0000000000000009 00000000"},
		"failed SASL":       {Reply{Op: OpSASL, Err: ErrAuthFailed}, "00000001 0000000000000000 ffffff8d" + hexNull},
		"notification":      {Reply{Op: OpNotification, Event: NodeDeleted, Path: a}, "ffffffff 0000000000000009 00000000 00000002 00000003" + hexPath},
		"multiRead with a missing node": {
			Reply{Op: OpMultiRead, Results: []Reply{{Op: OpGetData, Err: ErrNoNode}, {Op: OpGetData, Data: a, HasStat: true, Stat: stat}}},
			hexHeader + "00000000 ffffffff 00 ffffff9b ffffff9b 00000004 00 00000000" + hexPath + hexStat + hexMultiEnd,
		},
		"multi with a stale check": {
			Reply{Op: OpMulti, Err: ErrBadVersion, Index: 1, Count: 3},
			hexHeader + "00000000 ffffffff 00 00000000 00000000 ffffffff 00 ffffff99 ffffff99 ffffffff 00 fffffffe fffffffe" + hexMultiEnd,
		},
	} {
		test.reply.ID, test.reply.Zxid = 1, 9
		if got, want := encodeReplies(ZooKeeper, test.reply), framed(t, test.want); !bytes.Equal(got, want) {
			t.Errorf("%s:\n got %x\nwant %x", name, got, want)
		}
	}
}

func TestZooKeeperFrameLimit(t *testing.T) {
	ping := framed(t, "fffffffe 0000000b")
	got, err := decodeRequests(&ServerCodec{MaxRequestBytes: 8}, ping, 1)
	same(t, got, []Request{{ID: -2, Op: OpPing}}, err)
	_, err = decodeRequests(&ServerCodec{MaxRequestBytes: 7}, ping[:lengthBytes], 1)
	if !errors.Is(err, ErrProtocol) || !strings.Contains(err.Error(), "limit of 7") {
		t.Fatalf("got %v", err)
	}
}

func TestValidPath(t *testing.T) {
	for _, path := range []string{"/", "/a", "/a/b c", "/.a", "/...", "/é", "/\ud7ff", "/\uf900", "/\uffef"} {
		if !ValidPath([]byte(path)) {
			t.Errorf("%q was refused", path)
		}
	}
	for _, path := range []string{"", "a", "/a/", "//", "/a//b", "/.", "/a/..", "/./a", "/\x00", "/\x7f", "/\u009f", "/\ue000", "/\ufff0", "/😀", "/\xff"} {
		if ValidPath([]byte(path)) {
			t.Errorf("%q was accepted", path)
		}
	}
}
