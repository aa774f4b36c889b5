package offline

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/paddock/paddock/internal/ensemble/store"
	"github.com/paddock/paddock/internal/vfs"
)

func TestInspectChecksThePromise(t *testing.T) {
	dir := t.TempDir()
	must(t, store.Folders{FS: vfs.OS{}, DataDir: dir, LogDir: dir}.Seed(stateAfter(t, 3), 7, quiet()))
	promise := filepath.Join(dir, "promise")
	var out strings.Builder
	inspector := Inspector{FS: vfs.OS{}, Out: slog.New(slog.NewTextHandler(&out, nil))}
	for _, path := range []string{dir, promise} {
		out.Reset()
		must(t, inspector.Inspect(path))
		if !strings.Contains(out.String(), "acceptedEpoch=7 trusted=true inDoubt=false level=0 folder=0x0\n") {
			t.Errorf("%s gives\n%s", path, &out)
		}
	}
	content, err := os.ReadFile(promise)
	must(t, err)
	content[6] ^= 1
	must(t, os.WriteFile(promise, content, 0o600))
	for _, path := range []string{dir, promise} {
		mustFail(t, inspector.Inspect(path), promise+" is damaged")
	}
}
