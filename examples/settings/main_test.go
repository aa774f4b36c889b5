package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/paddock/paddock/internal/servertest"
)

// want is a regular expression for the whole output.
const want = `^pipelined: 500 settings published in \S+s, and read whole
one by one: 500 settings published in \S+s, and read whole
$`

func TestRun(t *testing.T) {
	var out strings.Builder
	if err := run(servertest.Context(t), &out, 500); err != nil {
		t.Fatal(err)
	}
	if !regexp.MustCompile(want).MatchString(out.String()) {
		t.Errorf("got:\n%s\nwant:\n%s", &out, want)
	}
}
