package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/paddock/paddock/cmd/paddock/internal/shell"
	"github.com/paddock/paddock/internal/testkit/fuzztest"
)

func FuzzMultiOperation(f *testing.F) {
	f.Add("create /a data -s --ttl 5s --acl world:anyone:r")
	f.Add("set /a data -v 3")
	f.Add("rm --version=2 -- /a")
	f.Add("check a")
	f.Add("get /a")
	f.Fuzz(func(t *testing.T, line string) {
		fuzztest.LimitAllocation(t, len(line))
		words := strings.Split(line, " ")
		if addOperation(&shell.Transaction{}, words) != nil {
			return
		}
		if !slices.Contains([]string{"create", "set", "rm", "delete", "check"}, words[0]) {
			t.Fatalf("took %q for an operation", words[0])
		}
		if !slices.ContainsFunc(words, func(word string) bool { return strings.HasPrefix(word, "/") }) {
			t.Fatal("took an operation that has no path")
		}
	})
}
