package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/paddock/paddock/examples/internal/demo"
	"github.com/paddock/paddock/internal/testkit/servertest"
)

// want is a regular expression for the whole output.
const want = `^A holds the lock with token \d+
A writes: Paddock accepts, the disk accepts
A pauses just before another write, and its session expires
B holds the lock with token \d+
B writes: Paddock accepts, the disk accepts
A wakes up
A writes: Paddock refuses, the disk refuses
the report is by B in Paddock, and by B on the disk
$`

func TestRun(t *testing.T) {
	var out strings.Builder
	if err := demo.Run(servertest.Context(t), &out, run); err != nil {
		t.Fatal(err)
	}
	if !regexp.MustCompile(want).MatchString(out.String()) {
		t.Errorf("got:\n%s\nwant:\n%s", &out, want)
	}
}
