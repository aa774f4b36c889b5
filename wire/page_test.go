package wire

import (
	"bytes"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
)

func protocolPage(t *testing.T) string {
	page, err := os.ReadFile("../docs/protocol.md")
	if err != nil {
		t.Fatal(err)
	}
	return string(page)
}

// TestPageExamples checks each block that opens with "```hex NAME".
func TestPageExamples(t *testing.T) {
	path := []byte("/a")
	want := map[string][]byte{
		"hello": AppendHello(nil, &Hello{Protocol: Native, Timeout: 10_000, Password: make([]byte, PasswordBytes), Version: 1, Features: FeatureExactlyOnce}),
		"welcome": AppendWelcome(nil, &Welcome{
			Protocol: Native, Timeout: 10_000, Session: 0x0100000000000001, Password: [PasswordBytes]byte([]byte("0123456789abcdef")),
			Version: 1, Features: FeatureExactlyOnce, MaxRequestBytes: 1<<20 - 1, WindowRequests: WindowRequests, WindowBytes: WindowBytes,
		}),
		"requests": encodeRequests(Native, 0,
			Request{ID: 1, Op: OpCreate, Path: path, Data: []byte("hi")},
			Request{ID: 2, Op: OpGetData, Flags: FlagWatch | FlagStat, Path: path}),
		"replies": encodeReplies(Native,
			Reply{ID: 1, Zxid: 5, Op: OpCreate, Path: path},
			Reply{ID: 2, Zxid: 5, Op: OpGetData, Data: []byte("hi"), HasStat: true, Stat: Stat{Czxid: 5, Mzxid: 5, Pzxid: 5, Ctime: 1000, Mtime: 1000, DataLength: 2}}),
		"multi": encodeRequests(Native, 2, Request{ID: 3, Op: OpMulti, Ops: []Request{
			{Op: OpCheckAbsent, Path: []byte("/b")}, {Op: OpSetData, Path: path, Version: 0},
		}}),
		"failure": encodeReplies(Native,
			Reply{Op: OpNotification, Zxid: 6, Event: NodeDataChanged, Path: path},
			Reply{ID: 3, Zxid: 7, Op: OpMulti, Err: ErrBadVersion, Path: path, Index: 1, Version: 1}),
		"open-stream": encodeRequests(Native, 3, Request{ID: 4, Op: OpOpenStream, Flags: FlagRecursive, Path: path, Zxid: 5, Stream: 1}),
		"stream": encodeReplies(Native,
			Reply{ID: 4, Zxid: 7, Op: OpOpenStream},
			Reply{Zxid: 6, Op: OpStreamEvent, Stream: 1, Entries: []Entry{{NodeDataChanged, path, []byte("yo"), Stat{Mzxid: 6, Mtime: 2000, Version: 1}}}},
			Reply{Zxid: 7, Op: OpStreamEvent, Stream: 1}),
	}
	blocks := regexp.MustCompile("(?s)```hex (\\S+)\n(.*?)```").FindAllStringSubmatch(protocolPage(t), -1)
	if len(blocks) != len(want) {
		t.Fatalf("the page has %d examples, and the test %d", len(blocks), len(want))
	}
	comments := regexp.MustCompile("#.*")
	for _, block := range blocks {
		if shown := unhex(t, comments.ReplaceAllString(block[2], "")); !bytes.Equal(shown, want[block[1]]) {
			t.Errorf("%s:\n page % x\ncodec % x", block[1], shown, want[block[1]])
		}
	}
}

func TestPageTables(t *testing.T) {
	page := protocolPage(t)
	names := []string{
		"path", "scheme", "data", "acl", "version", "mode, ttl", "kind", "zxid", "limit", "cursor",
		"stream", "watches", "members", "ops", "names", "count", "identities", "entries", "event", "more",
	}
	cell := func(fields field) string {
		var present []string
		for i, name := range names {
			if fields&(1<<i) != 0 {
				present = append(present, name)
			}
		}
		return strings.Join(present, ", ")
	}
	for op := range opCount {
		row := fmt.Sprintf("| %d | %v | %s | %s |", op, op, cell(op.spec().request), cell(op.spec().reply))
		row = strings.ReplaceAll(row, "  ", " ")
		if op.known() && !strings.Contains(page, row) {
			t.Errorf("the page lacks the row %s", row)
		}
	}
	for code, text := range codeTexts {
		if row := fmt.Sprintf("| %d | %s |", code, text); code != OK && !strings.Contains(page, row) {
			t.Errorf("the page lacks the row %s", row)
		}
	}
}
