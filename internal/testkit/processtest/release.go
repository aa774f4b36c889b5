package processtest

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// firstRelease is the oldest commit that an ensemble can be upgraded from.
const firstRelease = "12f8fae"

// BuildFirstRelease builds it from the repository's history, and returns the binary's path.
func BuildFirstRelease(t testing.TB) string {
	t.Helper()
	run := func(dir string, args ...string) string {
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Dir = dir
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%v, which needs a clone with its history: %v\n%s", args, err, out)
		}
		return strings.TrimSpace(string(out))
	}
	source := t.TempDir()
	archive := filepath.Join(source, "source.tar")
	binary := filepath.Join(source, "paddock")
	root := run(".", "git", "rev-parse", "--show-toplevel")
	run(root, "git", "archive", "-o", archive, firstRelease)
	run(source, "tar", "xf", archive)
	run(source, "go", "build", "-pgo=off", "-trimpath", "-o", binary, "./cmd/paddock")
	return binary
}
