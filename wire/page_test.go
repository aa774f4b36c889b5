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
	want := map[string][]byte{}
	for _, v := range pageVectors() {
		want[v.name] = v.encode()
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
