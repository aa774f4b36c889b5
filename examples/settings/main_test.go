package main

import (
	"context"
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/paddock/paddock/examples/internal/demo"
	"github.com/paddock/paddock/internal/testkit/servertest"
)

// want is a regular expression for the whole output.
const want = `^pipelined: 500 settings published in \S+s, and read whole
one by one: 500 settings published in \S+s, and read whole
$`

func TestRun(t *testing.T) {
	var out strings.Builder
	brief := func(ctx context.Context, address string, out io.Writer) error { return run(ctx, address, out, 500) }
	if err := demo.Run(servertest.Context(t), &out, brief); err != nil {
		t.Fatal(err)
	}
	if !regexp.MustCompile(want).MatchString(out.String()) {
		t.Errorf("got:\n%s\nwant:\n%s", &out, want)
	}
}
