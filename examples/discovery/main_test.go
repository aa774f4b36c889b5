package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/paddock/paddock/internal/servertest"
)

// want is a regular expression for the whole output.
const want = `^\Q  the balancer sees []
web-1 starts
  the balancer sees [web-1:8000]
web-2 starts
  the balancer sees [web-1:8000 web-2:8000]
web-3 starts
  the balancer sees [web-1:8000 web-2:8000 web-3:8000]
web-1 shuts down
  the balancer sees [web-2:8000 web-3:8000]
web-2 crashes, and its session expires
  the balancer sees [web-3:8000]\E
$`

func TestRun(t *testing.T) {
	var out strings.Builder
	if err := run(servertest.Context(t), &out); err != nil {
		t.Fatal(err)
	}
	if !regexp.MustCompile(want).MatchString(out.String()) {
		t.Errorf("got:\n%s\nwant:\n%s", &out, want)
	}
}
